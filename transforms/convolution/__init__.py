"""Algorithms for convolutions, and the cost model that chooses among them."""
