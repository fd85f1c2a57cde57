"""Baselines and verdicts: what changed between runs."""
