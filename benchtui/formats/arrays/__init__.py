"""Files of plain arrays: NumPy's, PyTorch's, safetensors, ONNX tensors, lists of numbers and raw bytes."""
