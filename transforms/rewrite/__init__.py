"""Patterns, and the driver that applies them."""
