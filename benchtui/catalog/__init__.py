"""Dispatches changed files to their formats, and stores the results in columns."""
