"""From quantize and dequantize ops, and f16 weights, to nodes that compute in integers or in f16."""
