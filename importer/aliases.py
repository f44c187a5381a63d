"""torch ops that are another spelling of an op in the dialect.

Each function takes the torch op's arguments by name and its result type, and gives the dialect's op and arguments.
"""

from collections.abc import Callable
from typing import Any

from xdsl.ir import Attribute

from ..dialects.types import dtype, shape

Respelled = tuple[str, dict[str, Any]]
Spelling = Callable[[dict[str, Any], Attribute], Respelled]

SPELLINGS: dict[str, Spelling] = {}

WITHOUT_EFFECT = frozenset(
    f"aten.{name}"
    for name in (
        *("_assert_tensor_metadata", "_assert_scalar", "_assert_async", "_assert_async.msg", "_print"),
        *("sym_constrain_range", "sym_constrain_range_for_size", "_linalg_check_errors"),
    )
)


def _spelling(*names: str) -> Callable[[Spelling], Spelling]:
    def register(function: Spelling) -> Spelling:
        SPELLINGS.update(dict.fromkeys((f"aten.{name}" for name in names), function))
        return function

    return register


def _first(arguments: dict[str, Any]) -> Any:
    return next(iter(arguments.values()))


@_spelling("contiguous", "detach", "lift_fresh", "resolve_conj", "resolve_neg", "positive")
@_spelling("to.dtype", "to.device", "to.dtype_layout", "to.other", "type_as", "_to_copy")
def _cast(arguments: dict[str, Any], type: Attribute) -> Respelled:
    x = _first(arguments)
    return ("alias", {"self": x}) if dtype(x) is dtype(type) else ("_to_copy", {"self": x, "dtype": dtype(type)})


@_spelling("lift_fresh_copy", "alias_copy", "detach_copy")
def _clone(arguments: dict[str, Any], type: Attribute) -> Respelled:
    return "clone", {"self": _first(arguments)}


@_spelling("_unsafe_view", "view_as", "reshape_as", "_reshape_alias", "_reshape_copy", "ravel")
def _reshape(arguments: dict[str, Any], type: Attribute) -> Respelled:
    return "reshape", {"self": _first(arguments), "shape": shape(type)}


@_spelling("expand_as", "broadcast_to")
def _expand(arguments: dict[str, Any], type: Attribute) -> Respelled:
    return "expand", {"self": _first(arguments), "size": shape(type)}


@_spelling("feature_dropout", "alpha_dropout", "feature_alpha_dropout")
def _dropout(arguments: dict[str, Any], type: Attribute) -> Respelled:
    return "dropout", arguments


def _filled_with(number: Callable[[dict[str, Any]], Any]) -> Spelling:
    return lambda arguments, type: (
        "full",
        {"size": shape(type), "fill_value": number(arguments), "dtype": dtype(type)},
    )


_spelling("zeros", "zeros_like", "new_zeros", "zero")(_filled_with(lambda _: 0))
_spelling("empty.memory_format", "empty_like", "new_empty", "empty_strided", "empty_permuted")(
    _filled_with(lambda _: 0)
)
_spelling("ones", "ones_like", "new_ones")(_filled_with(lambda _: 1))
_spelling("full_like", "new_full")(_filled_with(lambda arguments: arguments["fill_value"]))
_spelling("fill.Scalar")(_filled_with(lambda arguments: arguments["value"]))


@_spelling("fill.Tensor")
def _fill(arguments: dict[str, Any], type: Attribute) -> Respelled:
    return "copy", {"self": arguments["self"], "src": arguments["value"]}


@_spelling("arange", "arange.start")
def _arange(arguments: dict[str, Any], type: Attribute) -> Respelled:
    return "arange.start_step", {"start": arguments.get("start", 0), "end": arguments["end"], "dtype": dtype(type)}


def _renamed(name: str) -> Spelling:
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
    _spelling(_old)(_renamed(_new))
