"""The benchmark: one module or folder per suite."""
