"""What changed along each series, since when, and with which version."""
