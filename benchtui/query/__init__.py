"""Which rows of a frame are wanted, and in what order and groups."""
