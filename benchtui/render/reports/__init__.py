"""A module for each answer, which makes its table and its `Report`."""
