"""Number types, device layouts, statistics and differences. Values are read in windows, never whole."""
