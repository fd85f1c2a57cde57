"""Writers of synthetic runs in the real file formats, for the demo, the benchmarks and the tests."""
