"""What ends a command with status 2."""


class UsageError(Exception):
    """One line on why there is no answer."""
