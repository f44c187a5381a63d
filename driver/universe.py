"""The plugin that stock xdsl-opt finds through the `xdsl.universe` entry point. Everything loads on first use."""

from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any

from xdsl.universe import Universe

from ..transforms.registry import PASSES, pass_class


def _lazy(module: str, name: str) -> Callable[[], Any]:
    return lambda: getattr(import_module(module, __package__), name)


UNIVERSE = Universe(
    all_dialects={
        "aten": _lazy("..dialects.aten", "Aten"),
        "gen": _lazy("..dialects.gen", "Gen"),
        "prim": _lazy("..dialects.prim", "Prim"),
        "xnnpack": _lazy("..dialects.xnnpack", "Xnnpack"),
    },
    all_passes={name: partial(pass_class, name) for name in PASSES},
    all_frontends={"pt2": _lazy(".formats", "Pt2Frontend")},
    all_targets={"pte": _lazy(".formats", "PteTarget")},
)
