"""Textual widgets that know nothing of benchmarks."""
