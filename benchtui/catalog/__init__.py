"""Hands changed paths to their formats, and holds what is known now, in columns."""
