"""From partitioned IR to a .pte file."""

from .container import emit

__all__ = ["emit"]
