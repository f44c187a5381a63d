"""Where one check serves best: ahead of the ops that pass a NaN on, or behind a product that makes little of much."""

from collections import defaultdict
from collections.abc import Mapping

from xdsl.ir import Block, Operation

from ...dialects import aten, prim
from ...dialects.prim.constant import blob_of
from ...dialects.sizes import is_static
from ...dialects.types import Value, shape
from ..analysis.axes import window
from ..rewrite import producer
from .costs import most_bytes
from .hazards import Need, is_computed_in_f32, need_of

_SMALLER = 8
_SPREADS = frozenset(
    f"aten.{name}"
    for name in (
        *("view", "permute", "expand", "cat", "flip", "repeat", "constant_pad_nd", "_to_copy"),
        *("add.Tensor", "sub.Tensor", "mul.Tensor", "div.Tensor", "neg", "abs", "mean.dim", "sum.dim_IntList"),
    )
)
"""An element that is not finite makes some element of their result so, unless it is a divisor."""


def is_best_checked_after(op: Operation, x: Value) -> bool:
    """A product with NaN or an infinity has no finite result either.

    For a few queries that result is far smaller than the keys. And a check on probabilities would cut attention in two.
    """
    if not isinstance(op, aten.Matmul):
        return False
    return _is_probabilities(op.input) or _SMALLER * most_bytes(op.result) <= most_bytes(x)


def _is_probabilities(x: Value) -> bool:
    step = producer(x, "aten.view", "aten.mul.Tensor")
    return bool(producer(x, "aten._softmax") or (step and _is_probabilities(step.input)))


def layers_reached(block: Block) -> dict[Value, Operation]:
    """For each value that has one, an op that needs ordinary numbers and would surely meet others if it held any."""
    reached: dict[Value, Operation] = {}
    for op in reversed(block.ops):
        has_fixed_scale = isinstance(op, prim.Quantize) and all(map(blob_of, op.operands[1:]))
        if has_fixed_scale or need_of(op) is Need.ORDINARY:
            reached.update((x, op) for x in op.operands if is_computed_in_f32(x) and not is_best_checked_after(op, x))
        elif len(op.results) != 1 or op.results[0] not in reached:
            continue
        elif op.name in _SPREADS:
            operands = op.operands[:1] if isinstance(op, aten.DivTensor) else op.operands
            reached.update(dict.fromkeys(operands, reached[op.results[0]]))
        elif isinstance(op, aten.SliceTensor) and op.input not in reached and _slices_cover(op.input, reached):
            reached[op.input] = reached[op.result]
    return reached


def _slices_cover(x: Value, among: Mapping[Value, Operation]) -> bool:
    """Slices that share out an axis hide nothing between them."""
    ends: defaultdict[int, dict[int, int]] = defaultdict(dict)
    for user in (use.operation for use in x.uses) if is_static(shape(x)) else ():
        if isinstance(user, aten.SliceTensor) and len(user.operands) == 1 and user.result in among:
            dim, start, length, step = window(user)
            if step == 1:
                ends[dim][int(start)] = int(start + length)
    for dim, by_start in ends.items():
        covered = 0
        while by_start.get(covered, 0) > covered:
            covered = by_start[covered]
        if covered == shape(x)[dim]:
            return True
    return False
