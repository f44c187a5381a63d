"""What export took for granted: its guards on the inputs' sizes, and the model's own checks."""

import ast
import operator
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import reduce
from typing import Any

import sympy
import torch
from torch.fx import Node
from torch.utils._sympy.printers import PythonPrinter

from ..dialects.errors import Declined, require
from ..ir import sizes
from ..ir.methods import Assumption
from ..ir.sizes import Dim
from .origins import origin_of
from .symbols import Symbols

_ASSERTS_TENSOR = (torch.ops.aten._assert_async.default, torch.ops.aten._assert_async.msg)
_SIZE = re.compile(r"L((?:\[[^]]*\]|\.\w+)+?)\.size\(\)\[(\d+)\]")
"""How a guard names an input's size: L['batch']['image'].size()[2]."""

_SLACKS = {
    ast.GtE: lambda a, b: a - b,
    ast.Gt: lambda a, b: a - b - 1,
    ast.LtE: lambda a, b: b - a,
    ast.Lt: lambda a, b: b - a - 1,
    ast.Eq: lambda a, b: sizes.minimum(a - b, b - a),
    ast.NotEq: lambda a, b: sizes.maximum(a - b, b - a) - 1,
}
"""For each comparison, a size that is negative exactly if it fails."""
_ARITHMETIC = {ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul}
_ARITHMETIC |= {ast.FloorDiv: operator.floordiv, ast.Mod: operator.mod}


def asserted(node: Node) -> Any:
    """The condition on sizes, if the node asserts one."""
    is_assertion = node.target is torch.ops.aten._assert_scalar.default and isinstance(node.args[0], Node)
    example = node.args[0].meta.get("val") if is_assertion else None  # pyright: ignore
    return example.node.expr if isinstance(example, torch.SymBool) else None


def slacks(condition: Any) -> list[Any]:
    """Expressions that a condition keeps from being negative."""
    if isinstance(condition, sympy.Eq) and not isinstance(condition.lhs, sympy.logic.boolalg.BooleanFunction):
        return [sympy.expand(condition.lhs - condition.rhs), sympy.expand(condition.rhs - condition.lhs)]  # pyright: ignore
    if isinstance(condition, sympy.Le | sympy.Lt | sympy.Ge | sympy.Gt):
        return [sympy.expand(condition.gts - condition.lts - isinstance(condition, sympy.Lt | sympy.Gt) * 1)]  # pyright: ignore
    return []


class Assumptions:
    def __init__(self, symbols: Symbols):
        self._symbols = symbols
        self._assertions: list[tuple[Node, bool]] = []

    def note(self, node: Node, conditional: bool) -> None:
        if node.target in _ASSERTS_TENSOR or asserted(node) is not None:
            self._assertions.append((node, conditional))

    def found(self, guards: Sequence[str], inputs: Mapping[str, Any]) -> list[Assumption]:
        """Given the inputs' examples by name. What the bounds of the sizes imply is left out."""
        shapes = {name: each.shape for name, each in inputs.items() if isinstance(each, torch.Tensor)}
        axes = {f"{name}.shape[{axis}]": size for name, shape in shapes.items() for axis, size in enumerate(shape)}
        dims = {name: self._symbols.dim(size) for name, size in axes.items()}
        texts = [_SIZE.sub(lambda size: f"{_input(size[1], list(inputs))}.shape[{size[2]}]", each) for each in guards]
        found = [*(Assumption(text, "", _checked(text, dims)) for text in texts), *self._asserted(axes, dims)]
        for name, dim in dims.items():
            if (form := sizes.linear_form(dim)) and form[0] in self._symbols.least:
                least = form[1] * self._symbols.least[form[0]] + form[2]
                found.append(Assumption(f"{name} >= {least}", "", dim - least))
        needed = (each for each in found if each.slack is None or sizes.bounds(each.slack)[0] < 0)
        return list({each.slack or (each.condition, each.where): each for each in needed}.values())

    def _asserted(self, axes: Mapping[str, Any], dims: Mapping[str, Dim]) -> Iterator[Assumption]:
        varying = ((name, size) for name, size in reversed([*axes.items()]) if not isinstance(size, int))
        names = {size.node.expr: sympy.Symbol(name, integer=True) for name, size in varying}
        seen = set()
        for node, conditional in self._assertions:
            condition, where = asserted(node), str(origin_of(node))
            if condition is None:
                yield Assumption(str(node.args[1]) if node.args[1:] else "a tensor is true", where)
            elif (meaning := (*slacks(condition),) or condition) not in seen and not self._holds_for_any_selection(
                condition
            ):
                seen.add(meaning)  # torch asserts both n > 1 and n >= 2
                text = PythonPrinter().doprint(condition.xreplace(names))
                yield Assumption(text, where, None if conditional else _checked(text, dims))

    def _holds_for_any_selection(self, condition: Any) -> bool:
        """torch asserts what it knows of each count: that it is neither negative nor above the number of elements."""
        counts, (slack, *others) = self._symbols.counts, slacks(condition) or [None]
        if condition is sympy.true:
            return True
        if slack is None or others or len(slack.free_symbols) != 1 or not slack.free_symbols <= counts.keys():
            return False
        (count,) = slack.free_symbols
        return all(slack.subs(count, end) >= 0 for end in (0, counts[count]))


def _input(path: str, names: Sequence[str]) -> str:
    """The name that export gave the input at a path such as ['batch']['image']."""
    words = re.findall(r"\w+", path)
    return names[int(words[1])] if words[0] == "flat_args" else "_".join(words).lower()


def _checked(condition: str, dims: Mapping[str, Dim]) -> Dim | None:
    try:
        return _slack(ast.parse(condition, mode="eval").body, dims)
    except (Declined, SyntaxError, ZeroDivisionError):
        return None


def _slack(node: ast.expr, dims: Mapping[str, Dim]) -> Dim:
    match node:
        case ast.Compare(left, [relation], [right]) if type(relation) in _SLACKS:
            return _SLACKS[type(relation)](_size(left, dims), _size(right, dims))
        case ast.BoolOp(joint, parts):
            return reduce(
                sizes.minimum if isinstance(joint, ast.And) else sizes.maximum, (_slack(p, dims) for p in parts)
            )
        case ast.UnaryOp(ast.Not(), part):
            return -1 - _slack(part, dims)
    raise Declined


def _size(node: ast.expr, dims: Mapping[str, Dim]) -> Dim:
    match node:
        case ast.Constant(int() as number):
            return number
        case ast.UnaryOp(ast.USub(), operand):
            return -_size(operand, dims)
        case ast.BinOp(left, operation, right) if type(operation) in _ARITHMETIC:
            return _ARITHMETIC[type(operation)](_size(left, dims), _size(right, dims))
        case ast.BinOp(base, ast.Pow(), ast.Constant(int() as power)):
            return sizes.product([_size(base, dims)] * power)
        case ast.Call(ast.Name("min" | "max" as name), arguments):
            return reduce(sizes.FUNCTIONS[name], (_size(each, dims) for each in arguments))
    require(ast.unparse(node) in dims, "")
    return dims[ast.unparse(node)]
