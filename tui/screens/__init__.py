"""Screens own keys and lay out widgets. They read snapshots, never files."""
