"""The tensors of a snapshot as rows: their names, their order and their statistics."""
