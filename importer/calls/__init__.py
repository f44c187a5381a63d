"""One call of a torch op, as IR."""
