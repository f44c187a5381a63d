"""From partitioned IR to a .pte file."""

from .container import emit, emit_apart

__all__ = ["emit", "emit_apart"]
