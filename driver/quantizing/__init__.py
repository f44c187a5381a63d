"""Quantizing for a user: what was asked for, how much error it costs, and the search for a plan within a bound."""
