"""The screens that open over the main one. They own keys and lay out widgets, and read no file themselves."""
