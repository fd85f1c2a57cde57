"""Renders data as lines of styled text."""
