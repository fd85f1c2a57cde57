"""The test suite of AMD ROCm Performance Primitives (RPP), and the rocprof statistics that it collects."""
