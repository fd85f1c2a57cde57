"""Filtering, sorting and grouping frames, and turning the outcome into cells and exports."""
