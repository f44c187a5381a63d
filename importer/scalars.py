"""Python arithmetic on run-time numbers, as fx records it."""

from __future__ import annotations

from typing import Any

import torch
from xdsl.ir import Attribute

from ..dialects import prim
from ..dialects.builder import Builder
from ..dialects.dtypes import F64
from ..dialects.errors import Declined
from ..dialects.types import BoolType, FloatType, IntType, Value

_PRIM_NAMES = {
    **{name: name for name in prim.SCALAR_OPS},
    **{"sym_min": "min", "sym_max": "max", "sym_float": "float", "sym_int": "trunc", "sym_not": "not"},
}


def scalar_call(b: Builder, name: str, operands: tuple[Any, ...], type: Attribute) -> Value:
    """The value of `operator.<name>`, `math.<name>` or `torch.<name>`."""

    def op(name: str, result: Attribute, *arguments: Any) -> Value:
        return b.create(prim.SCALAR_OPS[name], [result], *arguments).result

    if name in _PRIM_NAMES and len(operands) == len(prim.SCALAR_OPS[_PRIM_NAMES[name]].parameters):
        return op(_PRIM_NAMES[name], type, *operands)
    if name == "ne":
        return op("not", type, op("eq", BoolType(), *operands))
    if name == "floor":
        return op("neg", type, op("ceil", IntType(None), op("neg", FloatType(), *operands)))
    # The runtime has the rest for tensors only.
    if name in ("and_", "or_"):
        both = b.binary(f"logical_{name[:-1]}", *operands)
    elif name == "pow" and isinstance(type, FloatType):
        both = b.binary("pow.Tensor_Tensor", b.tensor(operands[0], F64), b.tensor(operands[1], F64))
    elif name.removeprefix("_").removeprefix("sym_") == "sqrt":
        both = b.unary("sqrt", b.tensor(operands[0], F64))
    else:
        raise Declined("the runtime cannot compute it")
    return b.aten("_local_scalar_dense", type, both)


def is_number(example: Any) -> bool:
    return isinstance(example, torch.SymInt | torch.SymFloat | torch.SymBool | int | float)
