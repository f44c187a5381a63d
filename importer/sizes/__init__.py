"""Sizes and other numbers that are known only at run time, and what export took for granted about them."""
