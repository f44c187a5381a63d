"""Rewrites that only make a model faster."""
