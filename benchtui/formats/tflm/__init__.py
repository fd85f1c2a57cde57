"""TensorFlow Lite Micro: what its benchmarks, profiler and allocator print."""
