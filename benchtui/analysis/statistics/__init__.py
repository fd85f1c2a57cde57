"""Whether a difference between two sets of measurements is real."""
