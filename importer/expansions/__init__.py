"""Ops that the dialect lacks, written in other torch ops."""
