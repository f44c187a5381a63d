"""What is learnt from sample inputs before a model is quantized: ranges, and scales that even out channels."""
