"""The phase that decides: it may compile and run trials, and leaves a quantization plan and measured times."""
