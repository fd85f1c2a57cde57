"""The application: command line, commands and screens."""
