"""Where two runs' tensors diverge."""
