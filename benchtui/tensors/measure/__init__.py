"""Statistics and pictures of one tensor."""
