"""Models that embed, rank or classify a text."""
