"""A quantized model that also returns its values wherever it rounds."""

from typing import Any, NamedTuple

from xdsl.dialects.builtin import ArrayAttr, DictionaryAttr, ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation

from ...dialects import aten, prim, xnnpack
from ...dialects.aten import AtenOp
from ...dialects.dtypes import F32
from ...dialects.regions import captured, yielded
from ...dialects.types import Value, dtype, is_encoded, is_tensor
from ...ir import methods
from ...ir.builder import Builder
from ...transforms.analysis.layers import LAYERS
from ...transforms.analysis.quantized_activations import dynamic_source
from ...transforms.analysis.quantized_constants import quantized_constant
from ...transforms.quantization.sites import geometry_of
from ...transforms.rewrite import users


class DynamicLayer(NamedTuple):
    input: Value
    """Before it is rounded."""
    axes: int


def rounds(op: Operation) -> bool:
    """Whether the op, or one in its regions, rounds what it computes to integers."""
    inner = (each for each in op.walk() if isinstance(each, prim.Quantize | xnnpack.Node))
    return any(isinstance(each, prim.Quantize) or is_encoded(each.result) for each in inner)


class Probes:
    def __init__(self, module: ModuleOp):
        self.module = module.clone()
        self.static: dict[Operation, Value] = {}
        """Each op that rounds to a grid, with the value that shows its result."""
        self.dynamic: dict[Operation, DynamicLayer] = {}
        self.regions: set[Operation] = set()
        """Branches and loops that round. Nothing can be returned from within them, so only their results are."""
        self.values: dict[str, list[Value]] = {}
        """What each method returns after its own results."""
        for method in methods.methods(self.module):
            _inline_subgraphs(method)
            found = dict.fromkeys(value for op in _computed(method) for value in self._probes_of(op))
            self.values[method.sym_name.data] = list(found)
            _also_return(method, list(found))

    def _probes_of(self, op: Any) -> list[Value]:
        b = Builder(op.parent, op.next_op, op.location)
        if op.regions and rounds(op):
            self.regions.add(op)
            return [each for each in op.results if is_tensor(each) and dtype(each).is_float]
        if layer := _dynamic_layer(op):
            self.dynamic[op] = layer
            return [layer.input, op.result]
        if isinstance(op, xnnpack.Node) and xnnpack.grid_of(op.result):
            self.static[op] = b.node(xnnpack.Convert, op.result, element=F32)
        elif isinstance(op, prim.Quantize) and not _only_feeds_dynamic_layers(op.result):
            alike = (
                each for each in users(op.result) if isinstance(each, prim.Dequantize) and each.parent is op.parent
            )
            same = (each.result for each in alike if (each.scale, each.zero_point) == (op.scale, op.zero_point))
            self.static[op] = next(same, op.result)  # asking for the integers would change how the op is lowered
        return [self.static[op]] if op in self.static else []


def _computed(method: FuncOp) -> list[Operation]:
    """The ops that depend on an input or on state."""
    varying, found = set[Value](method.args), []
    for op in method.body.block.ops:
        if isinstance(op, prim.ReadState) or not varying.isdisjoint(captured(op)):
            varying.update(op.results)
            found.append(op)
    return found


def _dynamic_layer(op: Any) -> DynamicLayer | None:
    if isinstance(op, xnnpack.Weighted) and isinstance(element := xnnpack.element_of(op.input), xnnpack.QDInt8):
        return DynamicLayer(op.input.owner.operands[0], element.data)  # pyright: ignore[reportAttributeAccessIssue]
    if not (isinstance(op, AtenOp) and op.name in LAYERS and quantized_constant(op.weight) and op.parent):
        return None
    axes = 1 + (g.count if (g := geometry_of(op)) else 0)
    source = dynamic_source(Builder(op.parent, op, op.location), op.input, axes)
    return source and DynamicLayer(source, axes)


def _only_feeds_dynamic_layers(value: Value) -> bool:
    return all(
        _only_feeds_dynamic_layers(user.result)
        if isinstance(user, prim.Dequantize | aten.View)
        else _dynamic_layer(user)
        for user in users(value)
    )


def _inline_subgraphs(method: FuncOp) -> None:
    for op in [each for each in method.body.block.ops if isinstance(each, xnnpack.Subgraph)]:
        for outer, inner in zip(op.results, yielded(op.body)):
            outer.replace_all_uses_with(inner)
        *inner_ops, _ = op.body.block.ops
        method.body.block.insert_ops_before([op.body.block.detach_op(each) for each in inner_ops], op)
        method.body.block.erase_op(op)


def _also_return(method: FuncOp, values: list[Value]) -> None:
    last = method.body.block.last_op
    assert last is not None
    last.operands = [*last.operands, *values]
    method.update_function_type()
    method.attributes.pop(methods.OUTPUTS, None)
    if method.res_attrs:
        method.res_attrs = ArrayAttr([*method.res_attrs, *[DictionaryAttr({})] * len(values)])
