"""Ops of other libraries that have an out variant, as calls of a kernel that the app links."""

from functools import cache
from typing import Any

import torch

from ...base.errors import require
from ...base.torch_internals import OpOverload, schema_of, tree_leaves
from ...dialects import prim
from ...ir.torch_bridge import op_name, parameter_of
from ..functionalize import Variable
from .operands import Operands


@cache
def out_variant(op: OpOverload) -> OpOverload | None:
    """The overload that takes the same arguments, and then a tensor to fill for each that the op returns."""
    schema = schema_of(op)
    if not schema.returns or any(str(each.type) != "Tensor" for each in schema.returns):
        return None
    for candidate in (getattr(op.overloadpacket, name) for name in op.overloadpacket.overloads()):
        inputs = [str(each.type) for each in schema_of(candidate).arguments if not each.is_out]
        outputs = len(schema_of(candidate).arguments) - len(inputs)
        if inputs == [str(each.type) for each in schema.arguments] and outputs == len(schema.returns):
            return candidate
    return None


def call_kernel(operands: Operands, op: OpOverload, kernel: OpOverload, given: dict[str, Any], fake: Any) -> Any:
    arguments, examples = schema_of(op).arguments, tree_leaves(fake)
    parameters = list(map(parameter_of, arguments))
    inputs = [operands.operand(given.get(each.name, each.default)) for each in parameters]
    kinds = [each.type_name for each in parameters]
    writes = [position for position, each in enumerate(arguments) if each.alias_info and each.alias_info.is_write]
    written = [given.get(arguments[position].name) for position in writes]
    require(all(isinstance(each, Variable) for each in written), "it writes to something other than a tensor")
    require(all(each.alias_info is None for each in schema_of(op).returns), "it returns a view of an argument")
    types = [*map(operands.symbols.type_of, examples), *(inputs[position].type for position in writes)]
    results = operands.b.create(prim.CallKernel, types, op_name(op), op_name(kernel), inputs, kinds, writes).results
    for variable, value in zip(tree_leaves(written), results[len(examples) :]):
        variable.write(operands.b, value)
    returned = list(map(Variable, results, examples))
    return returned[0] if isinstance(fake, torch.Tensor) else returned
