"""torch ops that are aliases of an op in the dialect.

Each function takes the torch op's arguments by name and its result type, and gives the dialect's op and arguments.
"""

from collections.abc import Callable
from typing import Any

from xdsl.ir import Attribute

from ..dialects.types import dtype, shape

Call = tuple[str, dict[str, Any]]
Alias = Callable[[dict[str, Any], Attribute], Call]

ALIASES: dict[str, Alias] = {}

_ON_NUMBERS = ("_assert_scalar", "sym_constrain_range", "sym_constrain_range_for_size")
WITHOUT_EFFECT = frozenset(f"aten.{name}" for name in (*_ON_NUMBERS, "_assert_tensor_metadata", "_print"))
"""Calls that leave no op. assertions.py reads the checks on numbers from the graph, and types settle the others."""


def _alias(*names: str) -> Callable[[Alias], Alias]:
    def register(function: Alias) -> Alias:
        ALIASES.update(dict.fromkeys((f"aten.{name}" for name in names), function))
        return function

    return register


def _first(arguments: dict[str, Any]) -> Any:
    return next(iter(arguments.values()))


@_alias("contiguous", "detach", "lift_fresh", "resolve_conj", "resolve_neg", "positive")
@_alias("to.dtype", "to.device", "to.dtype_layout", "to.other", "type_as", "_to_copy")
def _cast(arguments: dict[str, Any], type: Attribute) -> Call:
    x = _first(arguments)
    return ("alias", {"self": x}) if dtype(x) is dtype(type) else ("_to_copy", {"self": x, "dtype": dtype(type)})


@_alias("lift_fresh_copy", "alias_copy", "detach_copy")
def _clone(arguments: dict[str, Any], type: Attribute) -> Call:
    return "clone", {"self": _first(arguments)}


@_alias("_unsafe_view", "view_as", "reshape_as", "_reshape_alias", "_reshape_copy", "ravel")
def _reshape(arguments: dict[str, Any], type: Attribute) -> Call:
    return "reshape", {"self": _first(arguments), "shape": shape(type)}


@_alias("expand_as", "broadcast_to")
def _expand(arguments: dict[str, Any], type: Attribute) -> Call:
    return "expand", {"self": _first(arguments), "size": shape(type)}


@_alias("feature_dropout", "alpha_dropout", "feature_alpha_dropout")
def _dropout(arguments: dict[str, Any], type: Attribute) -> Call:
    return "dropout", arguments


def _full(number: object, type: Attribute) -> Call:
    return "full", {"size": shape(type), "fill_value": number, "dtype": dtype(type)}


_EMPTY = ("empty.memory_format", "empty_like", "new_empty", "empty_strided", "empty_permuted")
_alias("zeros", "zeros_like", "new_zeros", "zero", *_EMPTY)(lambda _, type: _full(0, type))
_alias("ones", "ones_like", "new_ones")(lambda _, type: _full(1, type))
_alias("full_like", "new_full")(lambda arguments, type: _full(arguments["fill_value"], type))
_alias("fill.Scalar")(lambda arguments, type: _full(arguments["value"], type))


@_alias("fill.Tensor")
def _fill(arguments: dict[str, Any], type: Attribute) -> Call:
    return "copy", {"self": arguments["self"], "src": arguments["value"]}


@_alias("arange", "arange.start")
def _arange(arguments: dict[str, Any], type: Attribute) -> Call:
    return "arange.start_step", {"start": arguments.get("start", 0), "end": arguments["end"], "dtype": dtype(type)}


def _grouped_mm(arguments: dict[str, Any], type: Attribute) -> Call:
    return "_grouped_mm", dict(zip(("self", "mat2", "offs"), arguments.values()))


ALIASES["transformers.grouped_mm_fallback"] = _grouped_mm


def _renamed(name: str) -> Alias:
    return lambda arguments, type: (name, arguments)


for _old, _new in {
    "item": "_local_scalar_dense",
    "_adaptive_avg_pool2d": "adaptive_avg_pool2d",
    "_adaptive_avg_pool3d": "adaptive_avg_pool3d",
    "_unsafe_index.Tensor": "index.Tensor",
    "_unsafe_index_put": "index_put",
    "clip": "clamp",
    "__and__.Tensor": "bitwise_and.Tensor",
    **{f"__{side[0]}shift__.Tensor": f"bitwise_{side}_shift.Tensor" for side in ("left", "right")},
    **{f"__{side[0]}shift__.Scalar": f"bitwise_{side}_shift.Tensor_Scalar" for side in ("left", "right")},
    "__or__.Tensor": "bitwise_or.Tensor",
    **{f"{name}_copy": name for name in ("view", "permute", "expand", "unsqueeze", "t", "unfold", "diagonal")},
    **{f"{name}_copy": name for name in ("squeeze", "narrow", "split_with_sizes", "as_strided")},
    **{name.replace(".", "_copy."): name for name in ("slice.Tensor", "select.int", "transpose.int", "squeeze.dim")},
    **{name.replace(".", "_copy."): name for name in ("squeeze.dims", "split.Tensor", "unbind.int")},
}.items():
    _alias(_old)(_renamed(_new))
