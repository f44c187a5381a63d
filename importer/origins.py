"""The user's module and source line behind an fx node."""

import os
import re
from functools import lru_cache

import torch
from torch.fx import Node

from ..ir.locations import Origin

_FRAME = re.compile(r'File "([^\n]*)", line (\d+)')
_TORCH = os.path.dirname(torch.__file__) + os.sep


def origin_of(node: Node) -> Origin:
    modules = node.meta.get("nn_module_stack") or {}
    path = next(reversed(modules.values()))[0] if modules else ""
    return Origin(node.name, path, *_users_frame(node.meta.get("stack_trace") or ""))


@lru_cache(maxsize=4096)
def _users_frame(trace: str) -> tuple[str, int]:
    """The innermost frame outside torch, or the innermost of all for a model made of torch's layers alone."""
    frames = [(file, int(line)) for file, line in _FRAME.findall(trace)]
    # A .pt2 may come from another installation, whose torch lies elsewhere.
    files = [each for each in frames if not each[0].startswith((_TORCH, "<"))]
    outside = [each for each in files if "-packages/torch/" not in each[0].replace("\\", "/")]
    return (outside or frames or [("", 0)])[-1]
