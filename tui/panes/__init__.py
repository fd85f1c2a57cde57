"""The table and the log, with their keys, which the screens are made of."""
