"""Plain loops for the ops that have no kernel, and that do little beside the kernels: mostly writes by index."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager

from xdsl.ir import Block, SSAValue

from ...dialects import aten, shapes, sizes
from ...dialects.aten import AtenOp
from ...dialects.dtypes import BOOL, I64, DType
from ...dialects.sizes import Dim
from ...dialects.types import Value, axis, dtype, is_tensor, members, rank, shape, tensor_type
from ...targets import c_library
from .body import Body

_Coordinates = list[str]
_ORDERS = {
    ("topk", True): "IS_LARGER({0}, {1})",
    ("topk", False): "IS_LARGER({1}, {0})",
    ("max", True): "IS_LARGER({0}, {1})",
    ("min", True): "IS_SMALLER({0}, {1})",
}
"""Whether one element is better than another, by the op's family and its argument `largest`."""


@contextmanager
def _over(body: Body, dims: Sequence[Dim]) -> Iterator[_Coordinates]:
    counters = ["0" if dim == 1 else body.name("i") for dim in dims]
    with ExitStack() as loops:
        for i, dim in zip(counters, dims):
            if dim != 1:
                loops.enter_context(body.block(f"for (int64_t {i} = 0; {i} < {body.size(dim)}; ++{i})"))
        yield counters


def _integer(body: Body, hint: str, text: str) -> str:
    name = body.name(hint)
    body.line(f"int64_t {name} = {text};")
    return name


def _position(body: Body, index: str, size: Dim, may_be_negative: bool) -> str:
    name = _integer(body, "at", index)
    if may_be_negative:
        body.line(f"if ({name} < 0) {name} += {body.size(size)};")
    body.line(f"CHECK_INDEX({name} >= 0 && {name} < {body.size(size)});")
    return name


def _operand(body: Body, argument: Value | float, at: _Coordinates, element: DType) -> str:
    """A tensor's element or a number, as the result's type."""
    if isinstance(argument, SSAValue) and is_tensor(argument):
        text, is_float = body.element(argument, at), dtype(argument).is_float
    else:
        text, is_float = body.number(argument), c_library.is_float(argument)
    if element is BOOL:
        return f"({text} != 0)"
    return f"(any_{element.name}){f'to_integer({text})' if is_float and not element.is_float else text}"


def _store(body: Body, result: Value, at: _Coordinates, text: str, accumulates: bool = False) -> None:
    target, element = body.element(result, at), dtype(result)
    if not accumulates:
        body.line(f"{target} = {text};")
    elif element is BOOL or element.is_float:
        body.line(f"{target} {'|=' if element is BOOL else '+='} {text};")
    else:  # integers wrap round
        body.line(f"{target} = (any_{element.name})((uint64_t){target} + (uint64_t){text});")


def _start_from_input(body: Body, op: AtenOp) -> None:
    body.copy(op.input, body.new(op.result), op.input.type)


@contextmanager
def _selected(body: Body, op: AtenOp) -> Iterator[tuple[_Coordinates, _Coordinates]]:
    """Loops over `input[indices]`, and gives the coordinates there and in the input."""
    dims = shape(op.input)
    indices = {at: each for at, each in enumerate(op.indices) if each is not None}
    picked = shapes.broadcast(*map(shape, indices.values()))
    whole = [dim for at, dim in enumerate(dims) if at not in indices]
    are_adjacent = max(indices) - min(indices) + 1 == len(indices)
    before = min(indices) if are_adjacent else 0
    with _over(body, picked) as pick:
        positions = {at: _position(body, body.element(each, pick), dims[at], True) for at, each in indices.items()}
        with _over(body, whole) as rest:
            others = iter(rest)
            yield (
                [*rest[:before], *pick, *rest[before:]],
                [positions.get(at) or next(others) for at in range(len(dims))],
            )


def _index(body: Body, op: AtenOp) -> None:
    body.new(op.result)
    with _selected(body, op) as (in_selection, in_input):
        _store(body, op.result, in_selection, body.element(op.input, in_input))


def _index_put(body: Body, op: AtenOp) -> None:
    _start_from_input(body, op)
    with _selected(body, op) as (in_selection, in_input):
        _store(body, op.result, in_input, _operand(body, op.values, in_selection, dtype(op.result)), op.accumulate)


def _scatter(body: Body, op: AtenOp) -> None:
    dim = axis(op.dim, rank(op.input))
    source = op.argument("value" if isinstance(op, aten.ScatterValue) else "src")
    _start_from_input(body, op)
    with _over(body, shape(op.index)) as at:
        position = _position(body, body.element(op.index, at), shape(op.input)[dim], False)
        value = _operand(body, source, at, dtype(op.result))
        _store(body, op.result, [*at[:dim], position, *at[dim + 1 :]], value, isinstance(op, aten.ScatterAdd))


def _slice_scatter(body: Body, op: AtenOp) -> None:
    dim = axis(op.dim, rank(op.input))
    size, start, step = shape(op.input)[dim], op.argument("start") or 0, body.number(op.argument("step"))
    _start_from_input(body, op)
    first = _integer(body, "first", f"slice_start({body.number(start)}, {body.size(size)})")
    with _over(body, shape(op.src)) as at:
        position = _position(body, f"{first} + {at[dim]} * {step}", size, False)
        _store(body, op.result, [*at[:dim], position, *at[dim + 1 :]], _operand(body, op.src, at, dtype(op.result)))


def _permute(body: Body, op: AtenOp) -> None:
    order = shapes.inverse([axis(each, rank(op.input)) for each in op.dims])
    body.new(op.result)
    with _over(body, shape(op.result)) as at:
        _store(body, op.result, at, body.element(op.input, [at[each] for each in order]))


def _convert(body: Body, op: AtenOp) -> None:
    """A tensor, or a number that fills one."""
    value = op.argument({"full": "fill_value", "scalar_tensor": "s"}.get(op.family, "self"))
    body.new(op.result)
    with _over(body, shape(op.result)) as at:
        _store(body, op.result, at, _operand(body, value, at, dtype(op.result)))


def _divide(body: Body, op: AtenOp) -> None:
    is_truncated = op.family == "fmod" or op.arguments().get("rounding_mode") == "trunc"
    part = "remainder" if op.family in ("fmod", "remainder") else "quotient"
    function, element = f"{'truncated' if is_truncated else 'floored'}_{part}", dtype(op.result)
    body.new(op.result)
    with _over(body, shape(op.result)) as at:
        divisor = _integer(body, "divisor", _operand(body, op.argument("other"), at, element))
        body.check(f"{divisor} != 0", "an integer is divided by zero")
        _store(
            body, op.result, at, f"(any_{element.name}){function}({_operand(body, op.input, at, element)}, {divisor})"
        )


def _running_sum(body: Body, op: AtenOp) -> None:
    dim, element = axis(op.dim, rank(op.input)), dtype(op.result)
    body.new(op.result)
    with _over(body, shape(op.result)) as at:
        earlier = body.element(op.result, [*at[:dim], f"({at[dim]} - 1)", *at[dim + 1 :]])
        _store(body, op.result, at, f"{at[dim]} ? {earlier} : 0")
        _store(body, op.result, at, _operand(body, op.input, at, element), accumulates=True)


def _reduce(body: Body, op: AtenOp) -> None:
    """Of integers or masks, so the order does not matter."""
    dims, element = shape(op.input), dtype(op.result)
    axes = shapes.axes(op.arguments().get("dim"), len(dims))
    kept = [at for at in range(len(dims)) if at not in axes]
    body.new(op.result)
    with _over(body, [dims[at] for at in kept]) as outer:
        first = [outer[kept.index(at)] if at in kept else "0" for at in range(len(dims))]
        target = first if rank(op.result) == len(dims) else outer
        is_sum = op.family in ("sum", "any")
        if not is_sum:
            body.check(f"{body.size(sizes.product(dims[at] for at in axes))} > 0", "there is no element to pick from")
        _store(body, op.result, target, "0" if is_sum else body.element(op.input, first))
        with _over(body, [dims[at] for at in axes]) as inner:
            at = [inner[axes.index(at)] if at in axes else first[at] for at in range(len(dims))]
            value = _operand(body, op.input, at, element)
            if not is_sum:
                value = f"size_{op.family.removeprefix('a')}({body.element(op.result, target)}, {value})"
            _store(body, op.result, target, value, accumulates=is_sum)


def best_along_an_axis(body: Body, op: AtenOp) -> list[Value]:
    """topk, max or min. Each element is inserted among the best so far, behind its equals.

    Gives values that stand for the members of the result, with the axis kept.
    """
    dim, dims = axis(op.dim, rank(op.input)), shape(op.input)
    is_top_k = isinstance(op, aten.Topk)
    most = shape(members(op.result.type)[0])[dim] if is_top_k else 1
    types = [tensor_type(shapes.replaced(dims, dim, most), each) for each in (dtype(op.input), I64)]
    (values, indices), count = Block(arg_types=types).args, body.size(most)
    precedes = _ORDERS[op.family, not is_top_k or op.largest]
    body.check(f"{count} <= {body.size(dims[dim])}", "there are too few elements to pick from")
    for each in (values, indices):
        body.new(each)
    with _over(body, shapes.replaced(dims, dim, 1)) as row, _over(body, [dims[dim]]) as (i,):

        def at(position: str) -> _Coordinates:
            return [*row[:dim], position, *row[dim + 1 :]]

        slot = _integer(body, "slot", f"size_min({i}, {count})")
        new, ahead = body.element(op.input, at(i)), at(f"({slot} - 1)")
        with body.block(f"for (; {slot} > 0 && {precedes.format(new, body.element(values, ahead))}; --{slot})"):
            body.line(f"if ({slot} == {count}) continue;")
            for each in (values, indices):
                _store(body, each, at(slot), body.element(each, ahead))
        with body.block(f"if ({slot} < {count})"):
            _store(body, values, at(slot), new)
            _store(body, indices, at(slot), i)
    return [values, indices]


LOOPS: dict[str, Callable[[Body, AtenOp], None]] = {
    "clone": _start_from_input,
    "cumsum": _running_sum,
    "index": _index,
    "index_put": _index_put,
    "permute": _permute,
    "slice_scatter": _slice_scatter,
    **dict.fromkeys(["scatter", "scatter_add"], _scatter),
    **dict.fromkeys(["sum", "amax", "amin", "any"], _reduce),
    **dict.fromkeys(["_to_copy", "full", "scalar_tensor"], _convert),
    **dict.fromkeys(["div", "floor_divide", "fmod", "remainder"], _divide),
}
"""By an op's family. targets/c_library.py says which of their forms these take."""
