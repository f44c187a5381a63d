"""Composite ops, written in the core ops that XNNPACK or a kernel can run."""
