"""Pairing rows with their baselines, and the answer of `compare`."""
