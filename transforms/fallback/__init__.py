"""What stays outside XNNPACK and falls back to the runtime's kernels."""
