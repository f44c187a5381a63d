"""What an exact branch adds to a file, and to the memory that it needs."""

import math
from collections.abc import Sequence

from xdsl.ir import Operation

from ...dialects.prim.constant import Constant
from ...dialects.sizes import bounds
from ...dialects.types import Value, is_tensor, members, nbytes, shape
from ..analysis.ranges import PRODUCTS
from ..analysis.weights import is_weight

_MOST_OPS = 200
_MOST_WEIGHT_BYTES = 64 << 10
_MOST_TENSOR_BYTES = 4 << 20


def is_cheap_to_repeat(ops: Sequence[Operation]) -> bool:
    return sum(not isinstance(op, Constant) for op in ops) <= _MOST_OPS and suits_kernels(ops)


def suits_kernels(ops: Sequence[Operation]) -> bool:
    """Kernels cannot share XNNPACK's packed weights, and the memory for their results is set aside at load."""
    weights = {x for op in ops if op.name in PRODUCTS for x in op.operands if is_weight(x)}
    if sum(map(most_bytes, weights)) > _MOST_WEIGHT_BYTES:
        return False
    inside = set(ops)
    given = [x for op in ops for x in op.operands if x.owner not in inside and not is_weight(x)]
    limit = max([_MOST_TENSOR_BYTES, *map(most_bytes, given)])
    return all(most_bytes(x) <= limit for op in ops if not isinstance(op, Constant) for x in op.results)


def most_bytes(x: Value) -> float:
    types = list(filter(is_tensor, members(x.type)))
    is_bounded = all(bounds(dim)[1] < math.inf for type in types for dim in shape(type))
    return sum(map(nbytes, types)) if is_bounded else math.inf
