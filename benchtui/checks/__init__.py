"""The present state of the checks, as a list, a matrix or JUnit XML."""
