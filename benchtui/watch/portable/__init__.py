"""The watcher itself. It also runs on the far side of a link, so it keeps to the standard library of Python 3.6."""
