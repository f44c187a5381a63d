"""Ops that the dialect lacks, written in other torch ops."""

from . import decompositions, fourier  # noqa: F401  (they fill the table)
