"""The watcher. It also runs on remote hosts, so it uses only the standard library of Python 3.6."""
