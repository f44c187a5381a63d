"""The nodes of one fx graph, in order, into one block."""

import operator
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
from torch.fx import GraphModule, Node
from torch.fx.node import map_arg
from xdsl.ir import Block

from ..base.errors import CompileError, Declined, require
from ..base.torch_internals import HigherOrderOperator, OpOverload, schema_of, tree_leaves, tree_map
from ..dialects import prim, sizes
from ..dialects.arguments import LiteralType
from ..dialects.dtypes import I64
from ..dialects.types import Value, shape
from ..ir.inserter import retype, substitute_sizes
from ..ir.torch_bridge import op_name
from . import control_flow
from .assertions import Assertions
from .calls.dispatch import Calls
from .expansions.scans import associative_scan
from .functionalize import Variable
from .origins import origin_of
from .sizes.assumptions import Assumptions
from .sizes.scalars import Number, is_number, scalar_call
from .stale_shapes import StaleShapes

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
    def __init__(self, calls: Calls, assumptions: Assumptions | None):
        """A branch or a loop has no `assumptions`, as not every call runs it."""
        self.calls, self.b, self.assumptions = calls, calls.b, assumptions

    def run(self, module: GraphModule, inputs: Sequence[Any]) -> Any:
        """Import a graph, and give its outputs."""
        environment: dict[Node, Any] = dict(zip(module.graph.find_nodes(op="placeholder"), inputs, strict=True))

        def lookup(node: Node) -> Any:
            if isinstance(found := environment[node], Deferred):
                found = environment[node] = found.make()
            return found

        assertions, shapes = Assertions(self.calls, lookup, self.assumptions), StaleShapes()
        for node in module.graph.nodes:
            if node.op == "output":
                return map_arg(node.args[0], lookup)
            if node.op == "get_attr":
                found = operator.attrgetter(str(node.target))(module)
                environment[node] = self.calls.constant(found) if isinstance(found, torch.Tensor) else found
            elif node.op != "placeholder":
                self.b.location = origin_of(node).location()
                try:
                    assertions.visit(node)
                except Declined as reason:
                    raise CompileError(f"the check at {origin_of(node)} cannot be compiled: {reason}") from None
                environment[node] = self._node(node, shapes.example(node), *map_arg((node.args, node.kwargs), lookup))

    def value(self, item: Any) -> Value:
        """Any output as an IR value."""
        found = self.calls.operand(item)
        if isinstance(found, sizes.Sym):
            found = self.b.size(found)
        if found is None or isinstance(found, int | float | str):
            return self.b.create(prim.Literal, [LiteralType(found)]).result
        return found

    def _node(self, node: Node, example: Any, args: Any, kwargs: Any) -> Any:
        first = len(self.b.created)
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
            call = partial(self._higher_order, target.name(), args, kwargs, example)
            return self._adopted(call, example)
        name = op_name(target) if isinstance(target, OpOverload) else getattr(target, "__name__", str(target))
        if name == "export.access_subclass_inner_tensor":
            return args[0].inner(args[1])
        if is_number(example) and name not in ("aten.item", "aten._local_scalar_dense"):
            return self._number(name, args, example)
        require(isinstance(target, OpOverload), "it is not an aten op")
        result = self._adopted(lambda: self.calls.call(target, args, kwargs, example), example)
        if isinstance(result, list | tuple) and isinstance(example, list | tuple):
            # Some of torch's expansions return a stand-in for a result that only training reads.
            return [None if _misfits(item, each) else item for item, each in zip(result, example)]
        require(not _misfits(result, example), "its decomposition gives another type")
        return result

    def _adopted(self, call: Callable[[], Any], example: Any) -> Any:
        """An expansion may spell a symbolic size differently, or invent a symbol for a size that depends on data."""
        symbols, first = self.calls.symbols, len(self.b.created)
        result = call()
        for item, wanted in zip(tree_leaves(result), tree_leaves(example)):
            if not (isinstance(item, Variable) and isinstance(wanted, torch.Tensor)) or item.fake is wanted:
                continue
            if _misfits(item, wanted) or all(isinstance(size, int) for size in wanted.shape):
                continue
            value = item.read(self.b)
            for ours, theirs in zip(shape(value), wanted.shape):
                if tightened := symbols.adopt(theirs, ours):
                    substitute_sizes(self.b.created[first:], tightened)
            if value.first_use is None and not isinstance(value.owner, Block | prim.GetItem | prim.Constant):
                retype(value, symbols.type_of(wanted))
        return result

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

    def _higher_order(self, name: str, args: Any, kwargs: Any, example: Any) -> Any:
        match name:
            case "cond" if isinstance(args[0], bool):
                return self.run(args[1] if args[0] else args[2], args[3])
            case "cond":
                bodies = [self._body(each) for each in args[1:3]]
                results = control_flow.cond(self.b, args[0], bodies, args[3], self.calls.symbols.new_count)
                return list(map(self._merged, results, tree_leaves(example)))
            case "while_loop":
                carried = list(map(self._as_tensor, args[2]))
                results = control_flow.while_loop(self.b, self._body(args[0]), self._body(args[1]), carried, args[3])
                return list(map(self._like, results, example))
            case "scan":
                return control_flow.scan(self.b, self._body(args[0]), *args[1:4])
            case "associative_scan":
                return self.calls.record(partial(associative_scan, args[0]), *args[1:3])
            case "map_impl":
                return control_flow.scan(self.b, self._body(args[0]), [], args[1], args[2])
            case "auto_functionalized" | "auto_functionalized_v2":
                return self._on_copies(args[0], dict(kwargs))
            case "invoke_subgraph":
                return self.run(args[0], args[2:])
            case "wrap_with_autocast" if args[0] == "cpu":
                with self.calls.autocasting(args[1] or torch.get_autocast_dtype("cpu") if args[2] else None):
                    return self.run(args[4], args[5:])
        require(name in _WRAPPERS, "the control flow that compiles is torch.cond, while_loop, map and the scans")
        return self.run(args[_WRAPPERS[name]], args[_WRAPPERS[name] + 1 :])

    def _body(self, graph: GraphModule) -> control_flow.Body:
        """Regions pass on tensors only, so an integer travels as one."""
        examples = [node.meta.get("val") for node in graph.graph.find_nodes(op="placeholder")]

        def body(*inputs: Any) -> list[Any]:
            inner = GraphImporter(self.calls, None)
            return list(map(self._as_tensor, tree_leaves(inner.run(graph, list(map(self._like, inputs, examples))))))

        return body

    def _merged(self, result: Variable, example: Any) -> Any:
        """A result of a `cond`, with the example that stands for both branches."""
        if not isinstance(example, torch.Tensor):
            return self._like(result, example)
        value = result.read(self.b)
        for ours, theirs in zip(shape(value), example.shape):
            self.calls.symbols.identify(theirs, ours)
        return Variable(value, example)

    def _as_tensor(self, item: Any) -> Any:
        if isinstance(item, bool) or not isinstance(item, int | torch.SymInt):
            return item
        fake = self.calls.run_on_fakes(torch.empty, [()], {"dtype": torch.long})
        return Variable(self.b.tensor(self.calls.operand(item), I64), fake)

    def _like(self, item: Any, example: Any) -> Any:
        if isinstance(item, Variable) and isinstance(example, torch.SymInt):
            return self.calls.call(torch.ops.aten._local_scalar_dense.default, [item], {}, example)
        return item

    def _on_copies(self, op: OpOverload, kwargs: dict[str, Any]) -> list[Any]:
        """How a functional graph calls a custom op that writes: it gives the op's results, and then the copies."""
        names = [each.name for each in schema_of(op).arguments if each.alias_info and each.alias_info.is_write]
        bases = kwargs.pop("_all_bases", None)
        copies = [self.calls.call(torch.ops.aten.clone.default, [x], {}) for x in bases or map(kwargs.get, names)]
        for position, name in enumerate(names):
            kwargs[name] = copies[kwargs.pop(f"_{name}_base_index", position)]
        require(not any(key.startswith("_") for key in kwargs), "it writes to a view")
        return [*tree_leaves(self.calls.call(op, (), kwargs)), *copies]

    def _unsupported(self, node: Node, reason: str, arguments: list[Any]) -> Any:
        name = op_name(node.target) if isinstance(node.target, OpOverload) else getattr(node.target, "__name__", "?")
        inputs = [each.read(self.b) for each in arguments if isinstance(each, Variable)]
        mutates = isinstance(node.target, OpOverload) and schema_of(node.target).is_mutable
        try:
            require(not mutates and node.meta.get("val") is not None, reason)
            return tree_map(lambda each: self._unsupported_value(name, reason, inputs, each), node.meta["val"])
        except Declined:
            raise CompileError(f"{name} at {origin_of(node)} cannot be compiled: {reason}") from None

    def _unsupported_value(self, name: str, reason: str, inputs: list[Value], example: Any) -> Any:
        value = self.b.create(prim.Unsupported, [self.calls.symbols.type_of(example)], name, reason, inputs).result
        return Variable(value, example) if isinstance(example, torch.Tensor) else Number(value, example)
