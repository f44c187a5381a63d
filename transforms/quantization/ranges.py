"""How `calibrate` hands its measurements to `quantize`: as attributes, which can be read and edited between the two."""

from collections.abc import Mapping, Sequence

from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation

from ...dialects.arguments import ArgumentAttr
from ...dialects.types import Value

Range = tuple[float, float]

RANGES = "prim.ranges"
"""On an op, [low, high] or none for each result; on a method, for each argument."""
BATCHES = "prim.calibration_batches"
"""On the module."""
NEEDS_DATA = (
    'the scheme "int8" needs calibration data: pass some batches of real inputs as `calibration` '
    '(in xdsl-opt, run calibrate first), or use "int8-dynamic", which needs none'
)


def _values(op: Operation) -> Sequence[Value]:
    return op.args if isinstance(op, FuncOp) else op.results


def mark_ranges(method: FuncOp, ranges: Mapping[Value, Range]) -> None:
    for op in method.walk():
        if any(found := tuple(map(ranges.get, _values(op)))):
            op.attributes[RANGES] = ArgumentAttr(found)


def ranges_in(root: Operation) -> dict[Value, Range]:
    marks = {op: mark for op in root.walk() if isinstance(mark := op.attributes.get(RANGES), ArgumentAttr)}
    return {value: span for op, mark in marks.items() for value, span in zip(_values(op), mark.data) if span}


def take_ranges(root: Operation) -> dict[Value, Range]:
    """Removes the marks."""
    ranges = ranges_in(root)
    for op in root.walk():
        op.attributes.pop(RANGES, None)
    return ranges
