"""From fused tensor ops to functions of loops, and calls of them. Kernels that are alike share a function."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass

from xdsl.dialects.builtin import FunctionType, MemRefType, ModuleOp, StringAttr, UnitAttr
from xdsl.dialects.func import FuncOp, ReturnOp
from xdsl.ir import Attribute, Block, BlockArgument, Operation, Region

from ...dialects import aten, gen, prim, sizes, xnnpack
from ...dialects.constants.blob import Blob
from ...dialects.regions import DelegateOp
from ...dialects.types import Value, dtype, is_tensor, nbytes, numel, shape, tensor_type
from ...ir.builder import Builder
from ...ir.liveness import all_ops, erase_dead
from ...targets.vector_units import VectorUnit
from ..rewrite import CompilerPass, Options
from . import kinds
from .indices import Variable, largest
from .kinds import is_root
from .loops import stages
from .loops.code import INDEX, Code
from .loops.expressions import Tensors
from .loops.integers import hadamard
from .loops.memory import Buffer, Weights, stored_as
from .loops.packed import Layer, PackedWeights
from .movement import MOVES, extents
from .products import Product
from .quantized.packing import IntegerPacking
from .schedule import units_of
from .weights import WEIGHTED, uses_as_stored

_WORTH_THREADS = 200_000
"""In flops, with a byte of memory counted as two: a few times what it takes to wake a thread."""


@dataclass(frozen=True)
class LowerKernelsToLoops(CompilerPass):
    """Writes each kernel as loops over vectors for each CPU of the target, and packs its weights."""

    name = "lower-kernels-to-loops"

    def rewrite(self, module: ModuleOp, options: Options) -> None:
        kernels = [op for op in all_ops(module) if isinstance(op, gen.Fused)]
        if not kernels:
            return
        units = units_of(module, options)
        libraries = [gen.Library.of(unit.name, unit.lanes, Region(Block())) for unit in units]
        names: dict[Hashable, str] = {}
        counts: Counter[str] = Counter()
        packed = PackedWeights(kernels, units[0])
        for kernel in kernels:
            _mark_hadamards(kernel)
            signature = _Signature.of(kernel, packed)
            tables = tuple((x.index, each.packing) for x, each in signature.tables.items())
            if (key := (_structure(kernel), tables)) not in names:
                stem = _stem(kernel)
                names[key], counts[stem] = f"{stem}_{counts[stem]}", counts[stem] + 1
                for unit, library in zip(units, libraries):
                    library.body.block.add_op(_function(names[key], kernel, signature, unit))
            _call(names[key], kernel, signature)
        module.body.block.add_ops(libraries)


@dataclass(frozen=True)
class _Signature:
    tensors: list[BlockArgument]
    """Those that are passed as they are."""
    tables: dict[BlockArgument, Layer]
    """Those that are looked up in a layer's packed weights."""
    layers: dict[Operation, Layer]
    symbols: dict[sizes.Symbol, BlockArgument]

    @staticmethod
    def of(kernel: gen.Fused, packed: PackedWeights) -> _Signature:
        def is_packed(x: Value) -> bool:
            return all(isinstance(use.operation, WEIGHTED) and use.index > 0 for use in uses_as_stored(x))

        arguments = kernel.body.block.args
        tensors = [each for each in arguments if is_tensor(each) and not is_packed(each)]
        tables = {each: layer for each in tensors if (layer := packed.layer_with_table(kernel, each))}
        forms = ((each, sizes.linear_form(each.type.data)) for each in arguments if not is_tensor(each))  # pyright: ignore[reportAttributeAccessIssue]
        return _Signature(
            [each for each in tensors if each not in tables],
            tables,
            {op: packed.layer(kernel, op) for op in kernel.ops if isinstance(op, WEIGHTED)},
            {form[0]: each for each, form in forms if form and form[1:] == (1, 0)},
        )

    @property
    def weights(self) -> list[Blob]:
        of_layers = (blob for each in self.layers.values() for blob in each.blobs)
        return [*(each.blobs[0] for each in self.tables.values()), *of_layers]


def _mark_hadamards(kernel: gen.Fused) -> None:
    """Only now, as the weight may have been edited."""
    for op in kernel.ops:
        op.attributes.pop(kinds.HADAMARD, None)
        if hadamard.is_hadamard(op, kernel):
            op.attributes[kinds.HADAMARD] = UnitAttr()


def _structure(kernel: gen.Fused) -> Hashable:
    numbers: dict[Value, int] = {each: at for at, each in enumerate(kernel.body.block.args)}
    parts: list[Hashable] = [*kernel.operand_types]
    for op in kernel.ops:
        operands = tuple(numbers[each] for each in op.operands)
        parts.append((op.name, operands, *op.result_types, *op.properties.items(), *op.attributes.items()))
        numbers[op.results[0]] = len(numbers)
    return tuple(parts)


def _stem(kernel: gen.Fused) -> str:
    def word(op: Operation) -> str:
        name = next((each for each in (kinds.WINOGRAD, kinds.HADAMARD) if each in op.attributes), op.name)
        return name.split(".")[1].strip("_").removesuffix("2d")

    ops = [op for op in kernel.ops if not isinstance(op, prim.Constant)]
    roots = [op for op in ops if is_root(op)]
    if any(kinds.HELD in op.attributes and isinstance(op, kinds.SOFTMAXES) for op in ops):
        return "attention"
    telling = roots or [op for op in ops if not isinstance(op, MOVES)] or ops
    return "_".join(list(dict.fromkeys(map(word, telling)))[:3])


def _memref(x: Value) -> Attribute:
    return MemRefType(stored_as(dtype(x)).element, [nbytes(x) // dtype(x).itemsize])


def _function(name: str, kernel: gen.Fused, signature: _Signature, unit: VectorUnit) -> FuncOp:
    weights = [MemRefType(each.dtype.element, [each.size]) for each in signature.weights]
    types = [*map(_memref, signature.tensors), *weights, *[INDEX] * len(signature.symbols)]
    block = Block(arg_types=[*types, _memref(kernel.result), INDEX, INDEX])
    hints = [*["x"] * len(signature.tensors), *["weights"] * len(weights), *["size"] * len(signature.symbols)]
    for argument, hint in zip(block.args, [*hints, "result", "worker", "workers"]):
        argument.name_hint = hint
    t, arguments = Tensors(Code(block, unit)), iter(block.args)
    t.buffers.update({x: Buffer.dense(next(arguments), extents(x), dtype(x)) for x in signature.tensors})
    for x, layer in signature.tables.items():
        t.buffers[x] = Buffer(next(arguments), layer.packing.address_in_matrix, dtype(x))
    for op, layer in signature.layers.items():
        memories: list[Value] = [next(arguments) for _ in layer.blobs]
        if isinstance(layer.packing, IntegerPacking):
            t.integer_weights[op] = layer.packing, memories
        else:
            t.weights[op] = Weights(layer.packing, *memories)
    for symbol in signature.symbols:
        t.code.bind(Variable.of(symbol), next(arguments))
    stages.compute(t, kernel.output, Buffer.dense(next(arguments), extents(kernel.output), dtype(kernel.output)))
    block.add_op(ReturnOp())
    properties = {"sym_name": StringAttr(name), "function_type": FunctionType.from_lists(block.arg_types, [])}
    return FuncOp.create(properties=properties, regions=[Region(block)])


def _call(name: str, kernel: gen.Fused, signature: _Signature) -> None:
    """Constants stand outside a delegate call."""
    place = parent if isinstance(parent := kernel.parent_op(), DelegateOp) else kernel
    assert place.parent is not None and kernel.parent is not None
    b = Builder(place.parent, place, kernel.location)
    weights = [b.constant(each, tensor_type(each.shape, each.dtype)) for each in signature.weights]
    tensors = [kernel.outside(each) for each in signature.tensors]
    inputs = [*tensors, *weights, *(kernel.outside(each) for each in signature.symbols.values())]
    ops = [op for op in kernel.ops if not isinstance(op, prim.Constant)]
    flops = sum(map(_flops, ops))
    traffic = nbytes(kernel.result) + sum(map(nbytes, weights[len(signature.tables) :]))
    call = gen.Call.of(name, inputs, kernel.result.type, ops, flops, flops + 2 * traffic >= _WORTH_THREADS)
    Builder(kernel.parent, kernel, kernel.location).insert(call)
    call.result.name_hint = kernel.result.name_hint
    kernel.result.replace_all_uses_with(call.result)
    erase_dead([kernel])


def _flops(op: Operation) -> int:
    """As the op is defined, so Winograd's algorithm can exceed a CPU's peak."""
    count = sizes.largest(numel(op.results[0]))
    if isinstance(op, kinds.PRODUCTS):
        return 2 * count * largest(Product.of(op).depth)
    if isinstance(op, xnnpack.DepthwiseConv2d):
        return 2 * count * math.prod(op.kernel)
    if isinstance(op, xnnpack.MaxPool2d | xnnpack.AvgPool2d):
        return count * math.prod(op.window)
    if isinstance(op, kinds.REDUCTIONS):
        return sizes.largest(sizes.product(shape(op.input)))
    return count if kinds.is_elementwise(op) or isinstance(op, aten._Softmax | aten._LogSoftmax) else 0
