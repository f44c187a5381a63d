"""Compile PyTorch models to ExecuTorch .pte files that run on XNNPACK.

The names below are imported when first used, so that the xdsl-opt plugin starts without torch.
"""

# The subpackages lie beside this folder in the source tree, and inside it only once installed.
# pyright: reportMissingImports=false

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .base.errors import CompileError, MismatchError
    from .driver.api import compile, import_model
    from .driver.options import CompileOptions
    from .driver.result import CompileResult
    from .ir.text import save_ir
    from .runtime.answers import Predictor, run
    from .runtime.evaluation import evaluate
    from .runtime.generation import generate
    from .runtime.generation.chat import Chat
    from .runtime.model import Model, load
    from .targets.backends import Backend, register_backend
    from .transforms.quantization.plans import QuantizationPlan

    __version__: str

_HOMES = {
    "Backend": "targets.backends",
    "Chat": "runtime.generation.chat",
    "CompileError": "base.errors",
    "CompileOptions": "driver.options",
    "CompileResult": "driver.result",
    "MismatchError": "base.errors",
    "Model": "runtime.model",
    "Predictor": "runtime.answers",
    "QuantizationPlan": "transforms.quantization.plans",
    "compile": "driver.api",
    "evaluate": "runtime.evaluation",
    "generate": "runtime.generation",
    "import_model": "driver.api",
    "load": "runtime.model",
    "register_backend": "targets.backends",
    "run": "runtime.answers",
    "save_ir": "ir.text",
}

__all__ = [
    "Backend",
    "Chat",
    "CompileError",
    "CompileOptions",
    "CompileResult",
    "MismatchError",
    "Model",
    "Predictor",
    "QuantizationPlan",
    "compile",
    "evaluate",
    "generate",
    "import_model",
    "load",
    "register_backend",
    "run",
    "save_ir",
]


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("xdsl-xnnpack")
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_HOMES[name]}", __name__), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
