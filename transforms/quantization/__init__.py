"""Quantized models: from quantize and dequantize ops to integer nodes."""
