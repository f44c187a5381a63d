"""Jumping over calls whose results have no elements, on which XNNPACK and some kernels fail or give wrong shapes.

A size that depends on data is always guarded, as `partition` keeps its nodes apart from the others. An input's size
is guarded if all results of the call vanish with it. Otherwise the method states that the size must be larger.
"""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np
from xdsl.dialects.func import FuncOp
from xdsl.ir import Block, Operation

from ...base.errors import Declined
from ...dialects import aten, prim, sizes, traits, xnnpack
from ...dialects.prim import checks
from ...dialects.prim.constant import blob_of
from ...dialects.regions import DelegateOp, captured
from ...dialects.sizes import Dim, Symbol
from ...dialects.types import BoolType, Value, dtype, is_tensor, numel, shape
from ...ir import methods
from ...ir.builder import Builder
from ...ir.liveness import all_ops, erase_dead
from ..rewrite import elements


def emptied_by_data(value: Value) -> frozenset[Dim]:
    """The sizes that depend on data, and of which any leaves the tensor empty by being 0."""
    factors = (factor for dim in shape(value) if not isinstance(dim, int) for factor in sizes.factors(dim))
    return frozenset(filter(sizes.may_be_empty_by_data, factors))


def _emptied_by_inputs(dims: Sequence[Dim]) -> set[Symbol]:
    """The symbols of inputs at whose lower bound one of the sizes is 0."""
    given = (dim for dim in dims if sizes.may_be_empty(dim) and not sizes.depends_on_data(dim))
    return {symbol for dim in given for symbol in sizes.symbols(dim) if _vanishes(dim, symbol)}


def _vanishes(dim: Dim, symbol: Symbol) -> bool:
    with suppress(ZeroDivisionError):
        return symbol.low >= 0 and sizes.substitute(dim, {symbol.name: int(symbol.low)}) == 0
    return False


def _sizes_that_break(op: Operation) -> Iterator[Dim]:
    for each in all_ops(op):
        if isinstance(each, xnnpack.Convolution | xnnpack.Pooling):
            yield from shape(each.input)[::3]  # the batch and the channels: torch itself takes no empty image
        elif isinstance(each, xnnpack.Softmax):
            yield shape(each.input)[-1]
        elif isinstance(each, xnnpack.BatchMatrixMultiply):
            yield from (dim for operand in each.operands for dim in shape(operand))
        elif isinstance(each, xnnpack.Slice):
            yield from (dim for dim, size in zip(shape(each.input), each.sizes) if size >= 0)
        elif each.has_trait(traits.NotEmpty):
            yield from (dim for result in _results(each) for dim in shape(result))


def _results(op: Operation) -> list[Value]:
    if all(map(is_tensor, op.results)):
        return list(op.results)
    return [value for _, value in elements(op.results[0])]


def guard(method: FuncOp) -> None:
    outside = (op for op in all_ops(method) if not isinstance(op.parent_op(), DelegateOp))
    calls = [op for op in outside if isinstance(op, DelegateOp) or op.has_trait(traits.NotEmpty)]
    too_small: set[Symbol] = set()
    for op in calls:
        results = _results(op)
        if not results or _is_guarded(op):
            continue
        breaking = _emptied_by_inputs(list(_sizes_that_break(op)))
        tensors = [each for each in results if not _is_measure(each)] or results
        skippable = breaking.intersection(*(_emptied_by_inputs(shape(each)) for each in tensors))
        too_small |= breaking - skippable
        counts = [*frozenset.intersection(*map(emptied_by_data, results)), *map(_above_lower_bound, skippable)]
        if counts:
            _skip_unless_positive(op, results, sizes.product(counts), _measure_when_skipped(op, skippable))
    stated = {each.slack for each in methods.assumptions(method)}
    methods.assume(method, (each for each in _lower_bounds(method, too_small) if each.slack not in stated))


def _is_measure(value: Value) -> bool:
    """Whether it is a number that only a guard against special values reads."""

    def is_compared(user: Operation) -> bool:
        return _is_measure(user.result) if isinstance(user, aten.View) else checks.tests_a_measure(user)

    return numel(value) == 1 and all(is_compared(use.operation) for use in value.uses)


def _measure_when_skipped(op: Operation, symbols: set[Symbol]) -> float:
    """A guard passes only if nothing that it would have seen has any elements."""
    given = (shape(each) for each in captured(op) if is_tensor(each) and not blob_of(each))
    return 0.0 if all(symbols <= _emptied_by_inputs(dims) for dims in given) else math.inf


def _above_lower_bound(symbol: Symbol) -> Dim:
    return sizes.symbol(symbol.name, symbol.low, symbol.high) - int(symbol.low)


def _is_guarded(op: Operation) -> bool:
    cond = op.parent_op()
    return isinstance(cond, prim.Cond) and any(isinstance(each, prim.Empty) for each in cond.if_false.block.ops)


def _skip_unless_positive(op: Operation, results: list[Value], count: Dim, measure: float) -> None:
    assert op.parent is not None
    b, moved = Builder(op.parent, op, op.location), dict.fromkeys([op, *(each.owner for each in results)])
    with suppress(Declined):  # the op itself determines a size
        flag = b.create(prim.SCALAR_OPS["gt"], [BoolType()], count, 0).result
        with b.inside(skipped := Block()):
            empties = [
                b.array(np.full(sizes.static(shape(each)), measure), dtype(each))
                if _is_measure(each)
                else b.create(prim.Empty, [each.type], shape(each)).result
                for each in results
            ]
        guarded = b.with_regions(prim.Cond, [flag], {(busy := Block()): results, skipped: empties})
        for old, new in zip(results, guarded):
            old.replace_uses_with_if(new, lambda use: use.operation.parent is not busy)
        for each in moved:
            each.detach()  # pyright: ignore[reportAttributeAccessIssue]
        busy.insert_ops_before(list(moved), busy.last_op)  # pyright: ignore[reportArgumentType]
    erase_dead(b.created)


def _lower_bounds(method: FuncOp, symbols: set[Symbol]) -> Iterator[methods.Assumption]:
    for value in filter(is_tensor, method.args):
        axes = (0, 2, 3, 1) if value.index in methods.channels_last_inputs(method) else range(len(shape(value)))
        for axis, dim in zip(axes, shape(value)):
            if (form := sizes.linear_form(dim)) and form[0] in symbols and form[1] > 0:
                symbols = symbols - {form[0]}
                condition = f"{value.name_hint or f'input{value.index}'}.shape[{axis}] > {sizes.bounds(dim)[0]}"
                yield methods.Assumption(condition, "", _above_lower_bound(form[0]) - 1)
