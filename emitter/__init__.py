"""From partitioned IR to a .pte file."""

from .container import Emitted, emit, emit_parts

__all__ = ["Emitted", "emit", "emit_parts"]
