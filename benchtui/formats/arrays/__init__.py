"""Files of plain arrays: `.npy`, `.npz`, `.safetensors` and `.pt`."""
