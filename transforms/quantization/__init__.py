"""Quantizing a float model as a plan says: rounded weights, with quantize and dequantize ops around its layers."""
