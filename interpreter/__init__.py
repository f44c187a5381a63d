"""Runs IR at any stage on torch, so that a pass can be checked by running its input and its output."""

from .machine import Machine, interpret

__all__ = ["Machine", "interpret"]
