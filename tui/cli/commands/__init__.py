"""A module for each command, with `run(arguments)`, which returns the exit status."""
