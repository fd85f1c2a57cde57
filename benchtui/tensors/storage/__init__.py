"""Tensors as files store them: number types, layouts, and reads by window."""
