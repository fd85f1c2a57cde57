"""The dumps that msprobe takes of PyTorch and MindSpore models."""
