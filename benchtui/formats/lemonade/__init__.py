"""lemonade: the build folders of its cache, and the output of `lemonade bench`."""
