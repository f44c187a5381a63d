"""The quantization ops of PT2E and of torchao, as prim.quantize, prim.dequantize and prim.choose_qparams."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from ...base.errors import require
from ...dialects import prim
from ...dialects.dtypes import F32, INTEGER
from ...dialects.shapes import replaced
from ...dialects.sizes import Shape, is_static, product
from ...dialects.types import Value, axis, dtype, numel, rank, shape, tensor_type
from ...ir.builder import is_tensor_operand
from ..functionalize import Variable
from .operands import Operands

Arguments = dict[str, Any]
Counts = Callable[[Operands, Value, Arguments], Shape]
"""How many blocks, each with a scale of its own, an op makes along each axis of its input."""


class _Chosen(Variable):
    """A result of choose_qparams in torch's shape and dtype, which remembers the IR's own."""

    def __init__(self, value: Value, fake: Any, chosen: Value):
        super().__init__(value, fake)
        self.initial, self.chosen = value, chosen


def _per_tensor(operands: Operands, x: Value, given: Arguments) -> Shape:
    return (1,) * rank(x)


def _per_channel(operands: Operands, x: Value, given: Arguments) -> Shape:
    dim = axis(given["axis"], rank(x))
    return replaced((1,) * rank(x), dim, shape(x)[dim])


def _per_token(operands: Operands, x: Value, given: Arguments) -> Shape:
    return *shape(x)[:-1], 1


def _per_group(operands: Operands, x: Value, given: Arguments) -> Shape:
    return *shape(x)[:-1], numel(operands.operand(given["scales"])) // product(shape(x)[:-1])


def _per_block(operands: Operands, x: Value, given: Arguments) -> Shape:
    block = operands.operand(given["block_size"])
    pairs = list(zip(shape(x), block))
    require(all(each in (1, size) or is_static([size, each]) for size, each in pairs), "its groups vary in number")
    return tuple(1 if each == size else size // each for size, each in pairs)


def _parameters(operands: Operands, given: Arguments, counts: Shape) -> list[Any]:
    """The scale and the zero point."""
    found = []
    for name in ("scale", "zero_point"):
        item = given.get(name, given.get(f"{name}s"))
        value = operands.operand(item)
        if isinstance(item, _Chosen) and value is item.initial:
            value = item.chosen
        if is_tensor_operand(value):
            value = operands.b.reshape(value, counts) if numel(value) != 0 else None
        require(isinstance(value, int | float | None) or is_tensor_operand(value), f"its {name} is not a tensor")
        found.append(0 if value is None else value)
    return found


def _limits(given: Arguments, integers: torch.dtype) -> tuple[int, int]:
    require(not integers.is_floating_point, f"it quantizes to {integers}, and only integers are supported")
    low, high, whole = given.get("quant_min"), given.get("quant_max"), torch.iinfo(integers)
    return whole.min if low is None else int(low), whole.max if high is None else int(high)


def _quantize(counts: Counts) -> Callable[[Operands, Arguments, Any], Variable]:
    def convert(operands: Operands, given: Arguments, fake: Any) -> Variable:
        x, type = operands.b.cast(operands.operand(given["input"]), F32), operands.symbols.type_of(fake)
        limits, whole = _limits(given, fake.dtype), _limits({}, fake.dtype)
        narrower = [None if each == widest else each for each, widest in zip(limits, whole)]
        parameters = _parameters(operands, given, counts(operands, x, given))
        return Variable(operands.b.create(prim.Quantize, [type], x, *parameters, *narrower).result, fake)

    return convert


def _dequantize(counts: Counts) -> Callable[[Operands, Arguments, Any], Variable]:
    def convert(operands: Operands, given: Arguments, fake: Any) -> Variable:
        x = operands.operand(given.get("input", given.get("w_int8")))
        require(dtype(x).category == INTEGER, f"it dequantizes {dtype(x)}, and only integers are supported")
        parameters = _parameters(operands, given, counts(operands, x, given))
        real = operands.b.create(prim.Dequantize, [tensor_type(shape(x), F32)], x, *parameters).result
        return Variable(operands.b.cast(real, dtype(operands.symbols.type_of(fake))), fake)

    return convert


def _choose(counts: Counts, **fixed: Any) -> Callable[[Operands, Arguments, Any], list[Variable]]:
    def convert(operands: Operands, given: Arguments, fake: Any) -> list[Variable]:
        b, given = operands.b, {**given, **fixed}
        mapping = given.get("mapping_type", "ASYMMETRIC")
        require(mapping in ("ASYMMETRIC", "SYMMETRIC"), f"the mapping {mapping} is not supported")
        x = b.cast(operands.operand(given["input"]), F32)
        limits = _limits(given, given.get("dtype") or given["target_dtype"])
        eps = float(given.get("eps") or np.finfo(np.float32).tiny)
        type = tensor_type(counts(operands, x, given), F32)
        op = b.create(prim.ChooseQparams, [type, type], x, *limits, eps, mapping == "SYMMETRIC")
        wanted = map(operands.symbols.type_of, fake)
        converted = [b.cast(b.reshape(value, shape(type)), dtype(type)) for value, type in zip(op.results, wanted)]
        return list(map(_Chosen, converted, fake, op.results))

    return convert


_FORMS: dict[str, Counts] = {
    "quantized_decomposed.{}_per_tensor": _per_tensor,
    "quantized_decomposed.{}_per_tensor.tensor": _per_tensor,
    "quantized_decomposed.{}_per_channel": _per_channel,
    "quantized_decomposed.{}_per_token": _per_token,
    "quantized_decomposed.{}_per_channel_group": _per_group,
    "torchao.{}_affine": _per_block,
}

QUANTIZATION: dict[str, Callable[[Operands, Arguments, Any], Any]] = {
    **{form.format("quantize"): _quantize(counts) for form, counts in _FORMS.items()},
    **{form.format("dequantize"): _dequantize(counts) for form, counts in _FORMS.items()},
    "quantized_decomposed.choose_qparams.tensor": _choose(_per_tensor),
    "quantized_decomposed.choose_qparams_symmetric.tensor": _choose(_per_tensor, mapping_type="SYMMETRIC"),
    "quantized_decomposed.choose_qparams_per_token_asymmetric": _choose(_per_token, eps=2.0**-23),
    "torchao.choose_qparams_affine": _choose(_per_block),
}
"""Each op's importer, which takes the call's arguments by name and its example result."""
