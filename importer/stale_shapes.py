"""The nodes whose examples torch got wrong, and which the importer must therefore work out again.

For `unique_consecutive(dim=-1)`, torch's meta function appends all the input's sizes to the right shape.
"""

import operator
from typing import Any

import torch
from torch.fx import Node

from ..base.errors import CompileError
from ..base.torch_internals import tree_leaves
from .calls.dispatch import UNKNOWN
from .origins import origin_of

_UNIQUE = (torch.ops.aten.unique_consecutive.default, torch.ops.aten.unique_dim.default)


class StaleShapes:
    def __init__(self) -> None:
        self._spurious: dict[Node, set[int]] = {}
        """For each node that follows from such a result, the sizes that the result seemed to have."""

    def example(self, node: Node) -> Any:
        """Called for each node in order."""
        example = node.meta.get("val", UNKNOWN)
        if node.target in _UNIQUE and isinstance(source := node.all_input_nodes[0].meta.get("val"), torch.Tensor):
            distinct, count = example[0], source.dim()
            if distinct.dim() > max(count, 1):
                self._spurious[node] = {size for size in distinct.shape[count:] if isinstance(size, int) and size > 1}
                return (distinct.new_empty(distinct.shape[:count]), *example[1:])
        if not self._spurious or self._spurious.keys().isdisjoint(node.all_input_nodes):
            return example
        sizes = self._spurious[node] = {size for each in node.all_input_nodes for size in self._spurious.get(each, ())}
        numbers = (each for each in tree_leaves((node.args, node.kwargs)) if isinstance(each, int))
        may_use_a_size = node.target is not operator.getitem and not isinstance(example, torch.SymBool)
        if may_use_a_size and not sizes.isdisjoint(numbers):
            raise CompileError(
                f"{node.name} at {origin_of(node)} may use a size that torch.export got wrong, after a unique with "
                "dim=-1; count that axis from the front"
            )
        return UNKNOWN if any(isinstance(each, torch.Tensor) for each in tree_leaves(example)) else example
