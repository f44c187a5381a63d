"""The nodes of one fx graph, in order, into one block."""

import operator
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch._ops import HigherOrderOperator, OpOverload
from torch.fx import GraphModule, Node
from torch.fx.node import map_arg
from torch.utils._pytree import tree_leaves, tree_map
from xdsl.ir import Block, Region

from ..dialects import prim
from ..dialects.arguments import LiteralType
from ..dialects.errors import CompileError, Declined, require
from ..dialects.types import Value
from ..ir import sizes
from ..ir.inserter import retype
from ..ir.locations import Origin
from ..ir.torch_bridge import op_name
from .calls import UNKNOWN, Calls, Number
from .functionalize import Variable
from .origins import origin_of
from .scalars import is_number, scalar_call

_WRAPPERS = {"wrap_with_set_grad_enabled": 1, "wrap_with_autocast": 4, "wrap": 0, "tag_activation_checkpoint": 0}
"""Higher-order ops that only call a graph, with the position of that graph. Its arguments follow it."""


class Deferred:
    """An input that becomes IR when it is first used, so that a weight stands beside its user."""

    def __init__(self, make: Callable[[], Any]):
        self.make = make


def _misfits(result: Any, example: Any) -> bool:
    if not (isinstance(result, Variable) and isinstance(example, torch.Tensor)) or result.fake is example:
        return False
    pairs = zip(result.fake.shape, example.shape)
    differ = any(isinstance(a, int) and isinstance(b, int) and a != b for a, b in pairs)
    return differ or (result.fake.dim(), result.fake.dtype) != (example.dim(), example.dtype)


class GraphImporter:
    def __init__(self, calls: Calls):
        self.calls, self.b = calls, calls.b

    def run(self, module: GraphModule, inputs: Sequence[Any]) -> Any:
        """Import a graph, and give its outputs."""
        environment: dict[Node, Any] = dict(zip(module.graph.find_nodes(op="placeholder"), inputs, strict=True))

        def lookup(node: Node) -> Any:
            if isinstance(found := environment[node], Deferred):
                found = environment[node] = found.make()
            return found

        for node in module.graph.nodes:
            if node.op == "output":
                return map_arg(node.args[0], lookup)
            if node.op == "get_attr":
                found = operator.attrgetter(str(node.target))(module)
                environment[node] = self.calls.constant(found) if isinstance(found, torch.Tensor) else found
            elif node.op != "placeholder":
                self.b.location = origin_of(node).location()
                environment[node] = self._node(node, *map_arg((node.args, node.kwargs), lookup))

    def value(self, item: Any) -> Value:
        """Any output as an IR value."""
        found = self.calls.operand(item)
        if isinstance(found, sizes.Sym):
            found = self.b.size(found)
        if found is None or isinstance(found, int | float | str):
            return self.b.create(prim.Literal, [LiteralType(found)]).result
        return found

    def _node(self, node: Node, args: Any, kwargs: Any) -> Any:
        example, first = node.meta.get("val", UNKNOWN), len(self.b.created)
        try:
            result = self._call(node.target, args, kwargs, example)
        except Declined as reason:
            result = self._unsupported(node, str(reason), tree_leaves((args, kwargs)))
        created = self.b.created[first:]
        if node.target is operator.getitem and isinstance(result, Variable):
            made = result.read(self.b)
            if isinstance(made.owner, prim.GetItem):
                made.owner.location, made.name_hint = self.b.location or made.owner.location, node.name
        elif created and created[-1].results:
            named = [op for op in created if not isinstance(op, prim.GetItem)] or created
            for each in named[-1].results:
                each.name_hint = node.name.strip("_") or None
        return result

    def _call(self, target: Any, args: Any, kwargs: Any, example: Any) -> Any:
        if target is operator.getitem:
            item = args[0][args[1]]
            if item is None and isinstance(example, torch.Tensor):
                return self._unsupported_value("getitem", "this result is not computed", [], example)
            return item
        if isinstance(target, HigherOrderOperator):
            return self._higher_order(target.name(), args, example)
        name = op_name(target) if isinstance(target, OpOverload) else getattr(target, "__name__", str(target))
        if name == "export.access_subclass_inner_tensor":
            return args[0].inner(args[1])
        if is_number(example) and name not in ("aten.item", "aten._local_scalar_dense"):
            return self._number(name, args, example)
        require(isinstance(target, OpOverload), "it is not an aten op")
        result = self.calls.call(target, args, kwargs, example)
        if isinstance(result, list | tuple) and isinstance(example, list | tuple):
            # Some of torch's expansions return a stand-in for a result that only training reads.
            return [None if _misfits(item, each) else item for item, each in zip(result, example)]
        require(not _misfits(result, example), "its decomposition gives another type")
        self._adopt_types(result, example)
        return result

    def _adopt_types(self, result: Any, example: Any) -> None:
        """An expansion may spell a symbolic size differently, or invent a symbol for a size that depends on data."""
        if isinstance(result, Variable) and isinstance(example, torch.Tensor) and result.fake is not example:
            value = result.read(self.b)
            fresh = value.first_use is None and not isinstance(value.owner, Block | prim.GetItem | prim.Constant)
            if fresh and not all(isinstance(size, int) for size in example.shape):
                retype(value, self.calls.symbols.type_of(example))

    def _number(self, name: str, args: Any, example: Any) -> Any:
        if not isinstance(example, torch.SymInt | torch.SymFloat | torch.SymBool):
            return example
        if isinstance(example, torch.SymInt) and not any(isinstance(each, Number) for each in args):
            try:
                self.b.size(self.calls.symbols.dim(example))
            except Declined:
                pass  # The size is new, so the call below must define it.
            else:
                return example
        value = scalar_call(self.b, name, self.calls.operand(args), self.calls.symbols.type_of(example))
        return example if isinstance(example, torch.SymInt) else Number(value, example)

    def _higher_order(self, name: str, args: Any, example: Any) -> Any:
        if name == "cond":
            return self._cond(*args, example=example)
        if name == "wrap_with_autocast":
            require(args[0] != "cpu" or not args[2], "autocast is enabled; export the model in one precision")
        if name == "invoke_subgraph":
            return self.run(args[0], args[2:])
        require(name in _WRAPPERS, "torch.cond is the only control flow that the runtime has")
        return self.run(args[_WRAPPERS[name]], args[_WRAPPERS[name] + 1 :])

    def _cond(self, predicate: Any, if_true: GraphModule, if_false: GraphModule, operands: Any, example: Any) -> Any:
        if isinstance(predicate, bool):
            return self.run(if_true if predicate else if_false, operands)
        require(all(isinstance(each, torch.Tensor) for each in example), "its branches must return tensors")
        flag, types = self.value(predicate), [self.calls.symbols.type_of(each) for each in example]
        variables = [each for each in operands if isinstance(each, Variable)]
        before, regions = {each: each.read(self.b) for each in variables}, [Region(Block()), Region(Block())]
        draft = self.b.insert(prim.Cond.create(operands=[flag], regions=regions))  # a branch looks for sizes around it
        outer, location = self.b.block, self.b.location
        branches = [self._branch(*pair, operands, before) for pair in zip(regions, (if_true, if_false))]
        self.b.block, self.b.location = outer, location

        # What either branch writes to is a further result.
        written = [each for each in before if any(after[each] is not before[each] for _, after in branches)]
        if any(sum(other.root is each.root for other in variables) > 1 for each in written):
            raise CompileError(f"torch.cond at {Origin.of(draft)} writes to an operand that overlaps another; clone it")
        for region, (outputs, after) in zip(regions, branches):
            region.block.add_op(prim.Yield.create(operands=[*outputs, *map(after.__getitem__, written)]))
        types += [before[each].type for each in written]
        regions = list(map(draft.detach_region, regions))
        outer.erase_op(draft)
        op = self.b.insert(prim.Cond.create(operands=[flag], result_types=types, regions=regions))
        for variable, value in zip(written, op.results[len(example) :]):
            variable.write(self.b, value)
        return list(map(Variable, op.results, example))

    def _branch(
        self, region: Region, graph: GraphModule, operands: Sequence[Any], before: dict[Variable, Value]
    ) -> tuple[list[Value], dict[Variable, Value]]:
        """Its outputs, and the values that it leaves in its operands. The variables outside are not rebound."""
        self.b.block = region.block
        own = {each: Variable(value, each.fake) for each, value in before.items()}
        outputs = self.run(graph, [own[each] if isinstance(each, Variable) else each for each in operands])
        return list(map(self.value, outputs)), {each: copy.read(self.b) for each, copy in own.items()}

    def _unsupported(self, node: Node, reason: str, arguments: list[Any]) -> Any:
        name = op_name(node.target) if isinstance(node.target, OpOverload) else getattr(node.target, "__name__", "?")
        inputs = [each.read(self.b) for each in arguments if isinstance(each, Variable)]
        mutates = isinstance(node.target, OpOverload) and node.target._schema.is_mutable
        try:
            require(not mutates and node.meta.get("val") is not None, reason)
            return tree_map(lambda each: self._unsupported_value(name, reason, inputs, each), node.meta["val"])
        except Declined:
            raise CompileError(f"{name} at {origin_of(node)} cannot be compiled: {reason}") from None

    def _unsupported_value(self, name: str, reason: str, inputs: list[Value], example: Any) -> Any:
        value = self.b.create(prim.Unsupported, [self.calls.symbols.type_of(example)], name, reason, inputs).result
        return Variable(value, example) if isinstance(example, torch.Tensor) else Number(value, example)
