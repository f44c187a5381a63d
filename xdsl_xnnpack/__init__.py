"""Compile PyTorch models to ExecuTorch .pte files that run on XNNPACK.

The names below are imported when first used, so that the xdsl-opt plugin starts without torch.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .dialects.errors import CompileError
    from .driver.api import CompileResult, compile
    from .driver.runtime import Model, load

_HOMES = {
    "CompileError": "dialects.errors",
    "CompileResult": "driver.api",
    "Model": "driver.runtime",
    "compile": "driver.api",
    "load": "driver.runtime",
}

__all__ = ["CompileError", "CompileResult", "Model", "compile", "load"]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_HOMES[name]}", __name__), name)


def __dir__() -> list[str]:
    return __all__
