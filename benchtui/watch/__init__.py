"""Walks the roots and says which paths changed. It knows no format."""
