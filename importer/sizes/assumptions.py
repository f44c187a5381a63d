"""What export took for granted about the inputs' sizes: its guards, and those of the model's checks that say no more.

A condition that is a polynomial in the sizes becomes an assumption of the method, which the emitter tests on entry and
`load` can explain. Any other guard becomes arithmetic and a `prim.assert`.
"""

import ast
import operator
import re
from collections.abc import Mapping, Sequence
from functools import reduce
from typing import Any

import sympy
import torch
from torch.export import ExportedProgram
from torch.fx import Node
from torch.fx.experimental.symbolic_shapes import ShapeEnv, ShapeGuardPythonPrinter

from ...base.errors import CompileError, Declined, require
from ...base.torch_internals import PythonPrinter, guards_code
from ...dialects import prim, sizes
from ...dialects.sizes import Dim
from ...dialects.types import BoolType, FloatType, IntType, Value
from ...ir.builder import Builder
from ...ir.methods import Assumption
from ..origins import origin_of
from .scalars import scalar_call
from .symbols import Symbols

_SIZE = re.compile(r"L((?:\[[^]]*\]|\.\w+)+?)\.size\(\)\[(\d+)\]")
"""How a guard names an input's size: L['batch']['image'].size()[2]."""
_ABOUT_LAYOUT = re.compile(r"\.stride\(\)|\.storage_offset\(\)|non_overlapping|NonOverlapping")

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

_RELATIONS = {ast.GtE: "ge", ast.Gt: "gt", ast.LtE: "le", ast.Lt: "lt", ast.Eq: "eq", ast.NotEq: "ne"}
_OPERATORS = {kind: each.__name__ for kind, each in _ARITHMETIC.items()} | {ast.Div: "truediv", ast.Pow: "pow"}
_TO_INTEGER = ("floor", "ceil", "trunc", "round", "sym_int")
_TO_FLOAT = ("float", "sym_float", "truediv", "pow", "sqrt", "_sym_sqrt")


def guards_of(program: ExportedProgram, environment: ShapeEnv) -> list[str]:
    """Without those that only describe the example's memory, as a file lays its tensors out in its own way.

    To learn whether a crop is contiguous, torch asks whether two sizes differ. A .pt2 does not tell who asked, so it
    keeps such a guard.
    """
    printer = ShapeGuardPythonPrinter(
        environment.var_to_sources, lambda source: source.name, environment.var_to_sources
    )

    def compares_strides(guard: Any) -> bool:
        is_for_layout = getattr(guard.sloc.framework_loc, "name", "") == "check_contiguous_sizes_strides"
        has_names = all(environment.var_to_sources.get(each) for each in guard.expr.free_symbols)
        both_vary = isinstance(guard.expr, sympy.Ne) and all(side.free_symbols for side in guard.expr.args)
        return is_for_layout and has_names and both_vary

    conditions: list[Any] = [guard.expr for guard in environment.guards if compares_strides(guard)]
    on_strides = set(map(printer.doprint, conditions))
    every = dict.fromkeys(guards_code(program))
    return [each for each in every if each not in on_strides and not _ABOUT_LAYOUT.search(each)]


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
    def __init__(self, symbols: Symbols, inputs: Mapping[str, Any]):
        """Given the inputs' examples by name."""
        self._symbols, self._names = symbols, list(inputs)
        shapes = {name: each.shape for name, each in inputs.items() if isinstance(each, torch.Tensor)}
        axes = {f"{name}.shape[{axis}]": size for name, shape in shapes.items() for axis, size in enumerate(shape)}
        self._dims = {name: symbols.dim(size) for name, size in axes.items()}
        varying = ((name, size) for name, size in reversed([*axes.items()]) if not isinstance(size, int))
        self._spelt = {size.node.expr: sympy.Symbol(name, integer=True) for name, size in varying}
        self._found: list[Assumption] = []

    def add_guards(self, b: Builder, guards: Sequence[str]) -> None:
        for guard in guards:
            text = _SIZE.sub(lambda size: f"{_input(size[1], self._names)}.shape[{size[2]}]", guard)
            if (slack := _checked(text, self._dims)) is not None:
                self._found.append(Assumption(text, "", slack))
                continue
            try:
                flag = _computed(b, ast.parse(text, mode="eval").body, self._dims)
            except (Declined, SyntaxError):
                raise CompileError(f"the export is right only if {text}, which the runtime cannot test") from None
            b.create(prim.Assert, [], flag, f"the model was exported only for {text}")

    def adopt(self, node: Node) -> bool:
        """Makes an assertion that every call meets an assumption, if the inputs' sizes decide it."""
        condition = asserted(node)
        if condition is None or not condition.free_symbols:
            return False
        text = PythonPrinter().doprint(condition.xreplace(self._spelt))
        if (slack := _checked(text, self._dims)) is not None:
            self._found.append(Assumption(text, str(origin_of(node)), slack))
        return slack is not None

    def found(self) -> list[Assumption]:
        """What the bounds of the sizes imply is left out."""
        found = list(self._found)
        for name, dim in self._dims.items():
            if (form := sizes.linear_form(dim)) and form[0] in self._symbols.least:
                least = form[1] * self._symbols.least[form[0]] + form[2]
                found.append(Assumption(f"{name} >= {least}", "", dim - least))
        needed = (each for each in found if each.slack is not None and sizes.bounds(each.slack)[0] < 0)
        return list({each.slack: each for each in needed}.values())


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
        case ast.Constant(bool() as holds):
            return holds - 1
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
        case ast.BinOp(base, ast.Pow(), ast.Constant(int() as power)) if power >= 0:
            return sizes.product([_size(base, dims)] * power)
        case ast.Call(ast.Name("min" | "max" as name) | ast.Attribute(_, "sym_min" | "sym_max" as name), arguments):
            return reduce(sizes.FUNCTIONS[name.removeprefix("sym_")], (_size(each, dims) for each in arguments))
    require(ast.unparse(node) in dims, "")
    return dims[ast.unparse(node)]


def _computed(b: Builder, node: ast.expr, dims: Mapping[str, Dim]) -> Value | float:
    """A guard, or part of one, as Python computes it."""

    def call(name: str, *parts: ast.expr) -> Value:
        operands = tuple(_computed(b, each, dims) for each in parts)
        if name in (*_RELATIONS.values(), "not", "and_", "or_"):
            return scalar_call(b, name, operands, BoolType())
        has_float = any(isinstance(getattr(each, "type", each), FloatType | float) for each in operands)
        is_float = name in _TO_FLOAT or (has_float and name not in _TO_INTEGER)
        return scalar_call(b, name, operands, FloatType() if is_float else IntType(None))

    match node:
        case ast.Constant(int() | float() as number):
            return number
        case ast.Compare(left, [relation], [right]) if type(relation) in _RELATIONS:
            return call(_RELATIONS[type(relation)], left, right)
        case ast.BoolOp(joint, [first, *rest]):
            others = ast.BoolOp(joint, rest) if rest[1:] else rest[0]
            return call("and_" if isinstance(joint, ast.And) else "or_", first, others)
        case ast.UnaryOp(ast.Not() | ast.USub() as sign, operand):
            return call("not" if isinstance(sign, ast.Not) else "neg", operand)
        case ast.BinOp(left, operation, right) if type(operation) in _OPERATORS:
            return call(_OPERATORS[type(operation)], left, right)
        case ast.IfExp(test, one, other):
            return call("sym_ite", test, one, other)
        case ast.Call(ast.Name("abs"), [operand]):
            return call("max", operand, ast.UnaryOp(ast.USub(), operand))
        case ast.Call(ast.Name(name) | ast.Attribute(_, name) as function, [first, *rest]) if rest[1:]:
            return call(name, first, ast.Call(function, rest, []))  # min and max take any number
        case ast.Call(ast.Name(name) | ast.Attribute(_, name), arguments):
            return call(name, *arguments)
    return b.size(_size(node, dims))
