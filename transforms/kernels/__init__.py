"""Generating kernels: fusing tensor ops, scheduling them, and writing their loops."""
