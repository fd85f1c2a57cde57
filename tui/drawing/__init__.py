"""Data as lines of toned text, for a screen to show."""
