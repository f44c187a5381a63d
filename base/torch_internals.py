"""Every private name of torch that the compiler uses, for want of a public one.

Each is imported when it is first asked for. So running a file does not wait for the exporter, and a release that moves
a name breaks only what needs it, with an error that names both.
"""

from __future__ import annotations

from collections.abc import Sequence
from importlib.metadata import version
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from .errors import CompileError

if TYPE_CHECKING:  # the same names as in HOMES, with their types
    import torch
    from torch._C import DispatchKey, DispatchKeySet
    from torch._C import _dispatch_has_kernel_for_dispatch_key as has_kernel_for_dispatch_key
    from torch._C import _ExcludeDispatchKeyGuard as ExcludeDispatchKeyGuard
    from torch._decomp import decomposition_table
    from torch._dispatch.python import enable_python_dispatcher
    from torch._export.serde import schema as serde_schema
    from torch._export.serde.serialize import (
        ExportedProgramDeserializer,
        deserialize_scalar_type,
        deserialize_size,
        deserialize_storage_offset,
        deserialize_stride,
    )
    from torch._export.serde.serialize import _dict_to_dataclass as dict_to_dataclass
    from torch._export.serde.union import _Union as SerdeUnion
    from torch._functorch import predispatch
    from torch._guards import detect_fake_mode
    from torch._ops import HigherOrderOperator, OpOverload
    from torch._refs import linspace as reference_linspace
    from torch._subclasses.fake_tensor import FakeTensor, FakeTensorMode, unset_fake_temporarily
    from torch.export import ExportedProgram
    from torch.utils._python_dispatch import TorchDispatchMode, is_traceable_wrapper_subclass
    from torch.utils._python_dispatch import _disable_current_modes as disable_current_modes
    from torch.utils._pytree import TreeSpec, keystr, tree_leaves, tree_leaves_with_path, tree_map, tree_map_only
    from torch.utils._sympy import functions as sympy_functions
    from torch.utils._sympy.numbers import int_oo
    from torch.utils._sympy.printers import PythonPrinter
    from torch.utils._sympy.value_ranges import ValueRanges, bound_sympy

HOMES = {
    "DispatchKey": "torch._C:DispatchKey",
    "DispatchKeySet": "torch._C:DispatchKeySet",
    "ExcludeDispatchKeyGuard": "torch._C:_ExcludeDispatchKeyGuard",
    "has_kernel_for_dispatch_key": "torch._C:_dispatch_has_kernel_for_dispatch_key",
    "decomposition_table": "torch._decomp:decomposition_table",
    "enable_python_dispatcher": "torch._dispatch.python:enable_python_dispatcher",
    "serde_schema": "torch._export.serde.schema",
    "ExportedProgramDeserializer": "torch._export.serde.serialize:ExportedProgramDeserializer",
    "dict_to_dataclass": "torch._export.serde.serialize:_dict_to_dataclass",
    "deserialize_scalar_type": "torch._export.serde.serialize:deserialize_scalar_type",
    "deserialize_size": "torch._export.serde.serialize:deserialize_size",
    "deserialize_storage_offset": "torch._export.serde.serialize:deserialize_storage_offset",
    "deserialize_stride": "torch._export.serde.serialize:deserialize_stride",
    "SerdeUnion": "torch._export.serde.union:_Union",
    "predispatch": "torch._functorch.predispatch",
    "detect_fake_mode": "torch._guards:detect_fake_mode",
    "HigherOrderOperator": "torch._ops:HigherOrderOperator",
    "OpOverload": "torch._ops:OpOverload",
    "reference_linspace": "torch._refs:linspace",
    "FakeTensor": "torch._subclasses.fake_tensor:FakeTensor",
    "FakeTensorMode": "torch._subclasses.fake_tensor:FakeTensorMode",
    "unset_fake_temporarily": "torch._subclasses.fake_tensor:unset_fake_temporarily",
    "TorchDispatchMode": "torch.utils._python_dispatch:TorchDispatchMode",
    "disable_current_modes": "torch.utils._python_dispatch:_disable_current_modes",
    "is_traceable_wrapper_subclass": "torch.utils._python_dispatch:is_traceable_wrapper_subclass",
    "TreeSpec": "torch.utils._pytree:TreeSpec",
    "keystr": "torch.utils._pytree:keystr",
    "tree_leaves": "torch.utils._pytree:tree_leaves",
    "tree_leaves_with_path": "torch.utils._pytree:tree_leaves_with_path",
    "tree_map": "torch.utils._pytree:tree_map",
    "tree_map_only": "torch.utils._pytree:tree_map_only",
    "sympy_functions": "torch.utils._sympy.functions",
    "int_oo": "torch.utils._sympy.numbers:int_oo",
    "PythonPrinter": "torch.utils._sympy.printers:PythonPrinter",
    "ValueRanges": "torch.utils._sympy.value_ranges:ValueRanges",
    "bound_sympy": "torch.utils._sympy.value_ranges:bound_sympy",
}

QUANTIZED_OPS = "torch.ao.quantization.fx._decomposed"
"""The module that registers the `quantized_decomposed` ops."""
VMAP_FUNCTIONS = HOMES["predispatch"]
"""The module of the functions that a graph calls where the model used `vmap`."""


def resolve(home: str) -> Any:
    try:
        return resolve_name(home)
    except (ImportError, AttributeError) as error:
        raise CompileError(
            f"torch {version('torch')} has no {home.replace(':', '.')}, which xdsl-xnnpack needs; "
            "upgrade xdsl-xnnpack, or install a torch that it was tested with"
        ) from error


if not TYPE_CHECKING:  # which would then accept any name

    def __getattr__(name: str) -> Any:
        if name not in HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        globals()[name] = found = resolve(HOMES[name])
        return found


def schema_of(op: OpOverload) -> torch.FunctionSchema:
    return op._schema


def can_decompose(op: OpOverload) -> bool:
    """Whether the op is a composite of others, which `op.decompose` calls."""
    return op._can_decompose()


def times_written(tensor: torch.Tensor) -> int:
    return tensor._version


def guards_code(program: ExportedProgram) -> Sequence[str]:
    """What export assumed of the inputs, as Python expressions."""
    return program._guards_code


def set_guards_code(program: ExportedProgram, code: list[str]) -> None:
    program._guards_code = code


def set_example_inputs(program: ExportedProgram, inputs: tuple[tuple[Any, ...], dict[str, Any]] | None) -> None:
    """The public setter refuses inputs whose containers are not of the very classes that the program names."""
    program._example_inputs = inputs
