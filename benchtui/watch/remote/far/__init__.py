"""The agent that runs on the remote host. It has only the standard library of Python 3.6."""
