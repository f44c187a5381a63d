"""Methods that take nothing and give fixed values, by which a runner learns about a model."""

from itertools import count
from typing import Any

import torch
from xdsl.dialects.builtin import StringAttr, UnitAttr
from xdsl.dialects.func import FuncOp, ReturnOp
from xdsl.ir import Block, Region

from ..base.torch_internals import tree_leaves
from ..dialects import prim
from ..dialects.arguments import LiteralType
from ..dialects.types import Value
from ..ir import methods
from ..ir.builder import Builder
from ..ir.torch_bridge import to_blob


def constant_method(name: str, value: Any) -> FuncOp:
    """Each number, string or tensor in the value is one output."""
    b = Builder(Block())
    results = [_leaf(b, name, each) for each in _leaves(value)]
    b.insert(ReturnOp(*results))
    function = FuncOp(name, ([], [each.type for each in results]), Region(b.block))
    function.attributes[methods.CONSTANT] = UnitAttr()
    function.attributes[methods.OUTPUTS] = StringAttr(repr(_template(value, count())))
    return function


def _leaves(value: Any) -> list[Any]:
    return tree_leaves(value, is_leaf=lambda each: not isinstance(each, list | tuple | dict))


def _template(value: Any, numbers: Any) -> Any:
    if isinstance(value, dict):
        return {str(key): _template(each, numbers) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return (list if isinstance(value, list) else tuple)(_template(each, numbers) for each in value)
    return next(numbers)


def _leaf(b: Builder, name: str, value: Any) -> Value:
    if isinstance(value, torch.Tensor):
        return b.constant(to_blob(value.detach().clone()))
    kind = next((each for each in (bool, int, float, str) if isinstance(value, each)), None)
    if kind is None or (isinstance(value, int) and not -(2**63) <= value < 2**63):
        kinds = "a bool, a 64-bit int, a float, a string, a tensor, or a list or dict of those"
        raise TypeError(f"the constant method {name} must give {kinds}, not {value!r}")
    return b.create(prim.Literal, [LiteralType(kind(value))]).result
