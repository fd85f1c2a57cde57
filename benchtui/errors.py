"""What the user must put right before there is any answer."""

import logging

# A program that calls `load` sees our tracebacks only if it sets logging up.
logging.getLogger("benchtui").addHandler(logging.NullHandler())


class UsageError(Exception):
    """One line on why there is no answer. A command ends with status 2."""
