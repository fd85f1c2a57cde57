"""Tables as columns of arrays, and the series in them. It knows nothing of files or of how rows are drawn."""
