"""Google Benchmark's JSON and CSV."""
