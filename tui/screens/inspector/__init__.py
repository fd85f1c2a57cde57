"""The screen for the values of one tensor, or of two and their difference."""
