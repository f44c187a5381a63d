"""A graph's checks on numbers, the model's own and those that export adds, as `prim.assert`.

torch's symbols take each check for granted: after `torch._check(n == 3)`, n is 3 everywhere, in the check too. So a
condition is computed from the nodes that lead to it, and not from its symbolic value.
"""

import math
import operator
import re
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch.fx import Node
from torch.fx.experimental.symbolic_shapes import free_unbacked_symbols
from torch.fx.node import Argument, map_arg
from xdsl.ir import Attribute

from ..base.torch_internals import OpOverload
from ..dialects import prim
from ..dialects.sizes import bounds
from ..dialects.types import BoolType, FloatType, IntType, Value, numel
from .calls.dispatch import Calls
from .sizes.assumptions import Assumptions, asserted, slacks
from .sizes.scalars import check_divisor, scalar_call

_aten = torch.ops.aten
_RANGES = (_aten.sym_constrain_range.default, _aten.sym_constrain_range_for_size.default)
_ITEMS = (_aten.item.default, _aten._local_scalar_dense.default)
_DOMAINS: dict[str, tuple[float, float]] = dict.fromkeys(
    ("trunc", "floor", "ceil", "round", "sym_int"), (-(2.0**63), 2.0**63)
)
_DOMAINS |= dict.fromkeys(("_sym_sqrt", "sym_sqrt"), (0.0, math.inf))
"""Python's functions that raise on some floats."""


class Assertions:
    """Those of one graph. `assumptions` takes the ones on the inputs' sizes, unless the graph is a branch or a loop."""

    def __init__(self, calls: Calls, lookup: Callable[[Node], Any], assumptions: Assumptions | None):
        self._calls, self._b, self._lookup, self._assumptions = calls, calls.b, lookup, assumptions
        self._items: dict[Node, Value] = {}
        self._settled: set[object] = set()

    def visit(self, node: Node) -> None:
        """Called for each node, when its operands are imported and it is not."""
        if node.target in _ITEMS:
            self._items[node] = self._calls.operand(self._lookup(node.all_input_nodes[0]))
        elif node.target in _RANGES:
            self._check_range(node)
        elif node.target in (operator.floordiv, operator.mod):  # integers are computed only where they are used
            check_divisor(self._b, self._calls.operand(map_arg(node.args[1], self._lookup)))
        elif (name := getattr(node.target, "__name__", "")) in _DOMAINS:
            self._check_domain(node, name)
        elif node.target is _aten._assert_scalar.default:
            if not self._is_settled(node):
                self._check(self._number(node.args[0]), re.sub(r" on node '\w+'$", "", str(node.args[1])))
        elif node.meta.get("unbacked_bindings"):
            self._settled.update((slack,) for slack in self._false_bounds(node))

    def _false_bounds(self, node: Node) -> Iterator[Any]:
        """What torch's meta function says of a count, and export then asserts, though the op does not keep to it."""
        for count in node.meta["unbacked_bindings"]:
            if node.target is _aten.masked_select.default:  # it overlooks that the mask may broadcast the input
                yield bounds(numel(self._calls.operand(self._lookup(node.all_input_nodes[0]))))[1] - count
            elif isinstance(node.target, OpOverload) and node.target.namespace != "aten":  # such as nms
                yield count - 2

    def _check(self, flag: Value | float, message: str) -> None:
        if flag is not True:
            self._b.create(prim.Assert, [], flag, message)

    def _check_range(self, node: Node) -> None:
        number, least = self._number(node.args[0]), 0 if node.target is _RANGES[1] else None
        for relation, bound in (("ge", node.kwargs.get("min", least)), ("le", node.kwargs.get("max"))):
            if bound is not None:
                flag = scalar_call(self._b, relation, (number, self._number(bound)), BoolType())
                self._check(flag, "a number is outside the range that the model gives for it")

    def _check_domain(self, node: Node, name: str) -> None:
        number = node.all_input_nodes[0].meta.get("val") if node.all_input_nodes else None
        if isinstance(number, torch.SymFloat) and free_unbacked_symbols(number):
            for relation, bound in zip(("ge", "le"), _DOMAINS[name]):
                flag = scalar_call(self._b, relation, (self._number(node.args[0]), bound), BoolType())
                self._check(flag, f"a number is outside the domain of {name.rpartition('_')[2]}")

    def _is_settled(self, node: Node) -> bool:
        meaning = tuple(slacks(asserted(node)))
        if meaning in self._settled or _is_about_layout(node) or self._holds_for_any_selection(meaning):
            return True
        if meaning:
            self._settled.add(meaning)  # torch asserts both n > 1 and n >= 2
        return bool(self._assumptions and self._assumptions.adopt(node))

    def _holds_for_any_selection(self, slacks: tuple[Any, ...]) -> bool:
        """torch asserts what it knows of each count: that it is neither negative nor above the number of elements."""
        counts = self._calls.symbols.counts
        if len(slacks) != 1 or len(symbols := slacks[0].free_symbols) != 1 or not symbols <= counts.keys():
            return False
        (slack,), (count,) = slacks, symbols
        return not slack.diff(count).free_symbols and all(slack.subs(count, end) >= 0 for end in (0, counts[count]))

    def _number(self, argument: Argument) -> Any:
        if not isinstance(argument, Node):
            return argument
        b, target, type = self._b, argument.target, _loose_type(argument.meta.get("val"))
        if argument in self._items:
            return b.aten("_local_scalar_dense", type, self._items[argument])
        if target is _aten.sym_size.int and argument.all_input_nodes[0].op != "placeholder":
            tensor = self._calls.operand(self._lookup(argument.all_input_nodes[0]))
            return b.aten("sym_size.int", type, tensor, argument.args[1])
        if argument.op != "call_function" or isinstance(target, OpOverload) or target is operator.getitem:
            return self._calls.operand(self._lookup(argument))
        return scalar_call(b, getattr(target, "__name__", ""), tuple(map(self._number, argument.args)), type)


def _is_about_layout(node: Node) -> bool:
    """torch also asserts where a slice lies in its memory. A file lays its tensors out in its own way."""
    if node.target in (_aten.sym_storage_offset.default, _aten.sym_stride.int):
        return True
    numbers = (each for each in node.all_input_nodes if not isinstance(each.meta.get("val"), torch.Tensor))
    return any(map(_is_about_layout, numbers))


def _loose_type(example: object) -> Attribute:
    if isinstance(example, bool | torch.SymBool):
        return BoolType()
    return FloatType() if isinstance(example, float | torch.SymFloat) else IntType(None)
