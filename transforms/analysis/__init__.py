"""Questions about the IR that patterns of several passes ask. Nothing here rewrites."""
