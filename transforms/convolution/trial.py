"""One layer as a program of its own, to measure an algorithm by."""

import numpy as np
from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp, ReturnOp
from xdsl.ir import Block, Region

from ...dialects import xnnpack
from ...dialects.constants.blob import Blob
from ...dialects.dtypes import F32
from ...dialects.types import tensor_type
from ...ir.builder import Builder
from .problem import TO_NHWC, Algorithm, Problem


def input_shape(p: Problem) -> tuple[int, ...]:
    channels = p.groups * p.inputs
    return (p.batch, channels, *p.image) if p.is_planar else (p.batch, *p.image, channels)


def trial(p: Problem, algorithm: Algorithm | None) -> ModuleOp:
    """The layer between two cheap nodes, as inside a model. Without an algorithm, what surrounds it alone."""
    block = Block(arg_types=[tensor_type(input_shape(p), F32)])
    b, outputs = Builder(block), p.groups * p.outputs
    x = b.unary("neg", block.args[0])
    x = b.permute(x, TO_NHWC) if p.is_planar else x
    if algorithm:
        filter = np.random.default_rng(0).random((outputs, *p.kernel, p.inputs), np.float32)
        x = algorithm.build(b, p, x, Blob.of(filter), Blob.of(np.ones(outputs), F32))
    result = b.node(xnnpack.Slice, x, (0, 0, 0, 0), (1, 1, 1, 1))  # an aten slice would be moved ahead of the work
    b.insert(ReturnOp(result))
    return ModuleOp([FuncOp("forward", (block.arg_types, [result.type]), Region(block))])
