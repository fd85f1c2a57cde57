"""What runs on the other machine. It has the standard library of Python 3.6, and nothing else."""
