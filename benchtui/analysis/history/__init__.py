"""Steps, drifts and unusual runs in each series."""
