"""Python arithmetic on run-time numbers, as fx records it."""

from dataclasses import dataclass
from functools import reduce
from typing import Any

import torch
from xdsl.ir import Attribute, SSAValue

from ...base.errors import Declined, require
from ...dialects import prim
from ...dialects.dtypes import BOOL, F64, I64
from ...dialects.sizes import Dim, Sym, differ
from ...dialects.types import BoolType, FloatType, IntType, Value
from ...ir.builder import Builder
from .symbols import Symbols

_PRIM_NAMES = {name: name for name in prim.SCALAR_OPS}
_PRIM_NAMES |= {"sym_min": "min", "sym_max": "max", "sym_float": "float", "sym_int": "trunc", "sym_not": "not"}


def scalar_call(b: Builder, name: str, operands: tuple[Any, ...], type: Attribute) -> Value:
    """The value of `operator.<name>`, `math.<name>` or `torch.<name>`."""

    def op(name: str, result: Attribute, *arguments: Any) -> Value:
        return b.create(prim.SCALAR_OPS[name], [result], *arguments).result

    if _PRIM_NAMES.get(name) in ("min", "max") and isinstance(type, FloatType):  # the runtime's takes only integers
        both = b.binary(f"{_PRIM_NAMES[name]}imum", b.tensor(operands[0], F64), b.tensor(operands[1], F64))
        return b.aten("_local_scalar_dense", type, both)
    if name in ("floordiv", "truediv"):
        check_divisor(b, operands[1])
    if name == "mod":  # the runtime's takes the sign of the dividend
        kind = type if isinstance(type, FloatType) else IntType(None)
        return op("sub", type, operands[0], op("mul", kind, scalar_call(b, "floordiv", operands, kind), operands[1]))
    if name in _PRIM_NAMES and len(operands) == len(prim.SCALAR_OPS[_PRIM_NAMES[name]].parameters):
        return op(_PRIM_NAMES[name], type, *operands)
    if name == "ne":
        return op("not", type, op("eq", BoolType(), *operands))
    if name == "floor":
        return op("neg", type, op("ceil", IntType(None), op("neg", FloatType(), *operands)))
    # The runtime has the rest for tensors only.
    if name in ("and_", "or_"):
        both = b.binary(f"logical_{name[:-1]}", *operands)
    elif name == "sym_ite":
        flag, one, other = operands
        both = b.where(b.tensor(flag, BOOL), one, other, {BoolType: BOOL, FloatType: F64}.get(type.__class__, I64))
    elif name == "pow" and isinstance(type, FloatType):
        both = b.binary("pow.Tensor_Tensor", b.tensor(operands[0], F64), b.tensor(operands[1], F64))
    elif name.removeprefix("_").removeprefix("sym_") == "sqrt":
        both = b.unary("sqrt", b.tensor(operands[0], F64))
    else:
        raise Declined("the runtime cannot compute it")
    return b.aten("_local_scalar_dense", type, both)


def check_divisor(b: Builder, number: Value | Dim | float) -> None:
    """Where Python raises, the runtime would crash or give infinity."""
    if _may_be_zero(number):
        b.check(scalar_call(b, "ne", (number, 0), BoolType()), "division by zero")


def _may_be_zero(number: Value | Dim | float) -> bool:
    """The bounds of a size that depends on data are checked before it is used."""
    if isinstance(number, SSAValue):
        return not isinstance(number.type, IntType) or number.type.data is None or _may_be_zero(number.type.data)
    return not differ(number, 0) if isinstance(number, Sym) else number == 0


_FLOAT_OPS = {"Add": "add", "Mul": "mul", "IntTrueDiv": "truediv", "FloatTrueDiv": "truediv", "FloatPow": "pow"}


def evaluated(b: Builder, symbols: Symbols, number: torch.SymFloat) -> Value | float:
    """A float that an expansion computed from sizes, such as the scale of a resize."""

    def value(expression: Any) -> Any:
        kind = type(expression).__name__
        if expression.is_number:
            return float(expression)
        if kind == "ToFloat" or expression.is_integer:
            whole = symbols.convert(expression.args[0] if kind == "ToFloat" else expression, number.node.shape_env)
            return scalar_call(b, "float", (whole,), FloatType())
        if kind == "OpaqueUnaryFn_sqrt":
            return scalar_call(b, "sqrt", (value(expression.args[0]),), FloatType())
        require(kind in _FLOAT_OPS, f"the runtime cannot compute {expression}")
        return reduce(lambda *pair: scalar_call(b, _FLOAT_OPS[kind], pair, FloatType()), map(value, expression.args))

    return value(number.node.expr)


def is_number(example: Any) -> bool:
    return isinstance(example, torch.SymInt | torch.SymFloat | torch.SymBool | int | float)


@dataclass(frozen=True)
class Number:
    """A float or bool that is known at run time. Integers stay `torch.SymInt` until an op needs them."""

    value: Value
    fake: Any
