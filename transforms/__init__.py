"""Rewrite patterns, the passes that apply them, and the pipeline."""
