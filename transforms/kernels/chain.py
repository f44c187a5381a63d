"""Joins kernels whose rows follow from each other's, so that what passes between them stays in the cache."""

from dataclasses import dataclass

from xdsl.dialects.builtin import ModuleOp, UnitAttr
from xdsl.ir import Block, BlockArgument

from ...base.errors import Declined, require
from ...dialects import aten, gen
from ...dialects.sizes import is_static, largest, product
from ...dialects.types import Value, nbytes, shape
from ...ir.liveness import all_ops
from ...targets.vector_units import units_for
from ..rewrite import CompilerPass, Options
from .kinds import CONVOLUTIONS, HELD, SOFTMAXES, WINDOWS, WINOGRAD, Stage

_NARROWEST_IMAGE = 14
"""A shorter row does not fill a product's tiles."""


@dataclass(frozen=True)
class ChainKernels(CompilerPass):
    """Makes one kernel of attention, and of a depthwise convolution or pool with the convolutions around it."""

    name = "chain-kernels"

    def rewrite(self, module: ModuleOp, options: Options) -> None:
        cache = min(unit.cache_bytes for unit in units_for(options.target))
        for kernel in [op for op in all_ops(module) if isinstance(op, gen.Fused)]:
            try:
                is_product = isinstance(Stage.of(kernel.output).root, aten.Matmul)
                chain = _attention(kernel) if is_product else _image_rows(kernel, cache)
            except Declined:
                continue
            for earlier in chain:
                kernel = _merged(earlier, kernel)


def _feeding(kernel: gen.Fused) -> tuple[gen.Fused, Stage]:
    """The kernel that makes the input of this one's root, for it alone and row by row."""
    root = Stage.of(kernel.output).root
    require(root, "it has no root")
    assert root is not None
    x = root.input
    while x.has_one_use() and isinstance(x.owner, aten.View) and shape(x.owner.input)[-1:] == shape(x)[-1:]:
        x = x.owner.input
    outer = kernel.inputs[x.index] if isinstance(x, BlockArgument) and x.has_one_use() else None
    earlier = outer and outer.has_one_use() and outer.owner
    require(isinstance(earlier, gen.Fused) and earlier.parent is kernel.parent, "its input is needed whole")
    assert isinstance(earlier, gen.Fused)
    stage = Stage.of(earlier.output)
    require(stage.root and stage.keeps_order, "its input is not made row by row")
    return earlier, stage


def _attention(kernel: gen.Fused) -> list[gen.Fused]:
    softmax, weights = _feeding(kernel)
    require(isinstance(weights.root, SOFTMAXES), "its input is no softmax")
    first, scores = _feeding(softmax)
    root = Stage.of(kernel.output).root
    assert scores.root is not None and root is not None
    own, other = shape(scores.root.result), shape(root.result)
    is_alike = (product(own[:-2]), own[-2:-1]) == (product(other[:-2]), other[-2:-1])
    require(isinstance(scores.root, aten.Matmul) and is_alike and not scores.earlier, "the scores are no such product")
    return [softmax, first]


def _image_rows(kernel: gen.Fused, cache: int) -> list[gen.Fused]:
    earlier, stage = _feeding(kernel)
    root = Stage.of(kernel.output).root
    assert root is not None and stage.root is not None
    if isinstance(root, WINDOWS):
        is_dense = isinstance(stage.root, CONVOLUTIONS) and WINOGRAD not in stage.root.attributes
        require(is_dense and not stage.earlier, "a window follows a plain convolution")
        layer = stage.root
    else:
        is_pointwise = isinstance(root, CONVOLUTIONS) and root.is_pointwise
        require(is_pointwise and isinstance(stage.root, WINDOWS), "a pointwise convolution follows a window")
        layer = root
    image = shape(stage.root.result)
    require(image == shape(root.input) == shape(stage.output) and is_static(image[1:]), "the image's size varies")
    # The weights are read again for each row.
    is_worth_it = nbytes(stage.root.result) // largest(image[0]) > cache and nbytes(layer.operands[1]) <= cache // 4
    require(is_worth_it and image[2] >= _NARROWEST_IMAGE, "the image is small beside the weights")
    return [earlier]


def _merged(earlier: gen.Fused, later: gen.Fused) -> gen.Fused:
    inputs = list(dict.fromkeys([*earlier.inputs, *(each for each in later.inputs if each is not earlier.result)]))
    block = Block(arg_types=[each.type for each in inputs])
    inside: dict[Value, Value] = {**dict(zip(inputs, block.args)), earlier.result: earlier.output}
    earlier.output.owner.attributes[HELD] = UnitAttr()  # pyright: ignore[reportAttributeAccessIssue]
    for kernel, ops in ((earlier, earlier.ops), (later, list(later.body.block.ops))):
        for argument, operand in zip(kernel.body.block.args, kernel.inputs):
            argument.replace_all_uses_with(inside[operand])
        block.add_ops([kernel.body.block.detach_op(op) for op in ops])
    merged = gen.Fused.of(inputs, block)
    merged.location, merged.result.name_hint = later.location, later.result.name_hint
    assert later.parent is not None
    outer = later.parent
    outer.insert_op_before(merged, later)
    later.result.replace_all_uses_with(merged.result)
    for each in (later, earlier):
        outer.erase_op(each, safe_erase=False)
    return merged
