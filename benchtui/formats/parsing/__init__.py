"""One parser for each syntax, which all formats share."""
