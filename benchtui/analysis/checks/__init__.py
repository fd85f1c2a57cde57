"""The present state of the checks, and how it came to be."""
