"""What a compiled model runs where, why, and how fast: the summary, `explain`, its page and `profile`."""
