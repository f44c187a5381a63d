"""Whatever an op gives lies in the range that the analysis states for it."""

import math

import pytest
import torch
import torch.nn.functional as F
from xdsl.context import Context

from support.numeric import export
from xdsl_xnnpack.importer import import_program
from xdsl_xnnpack.interpreter import Machine
from xdsl_xnnpack.ir.methods import methods
from xdsl_xnnpack.transforms.analysis.intervals import Range
from xdsl_xnnpack.transforms.analysis.ranges import Ranges
from xdsl_xnnpack.transforms.registry import pass_class

POINTS = [-math.inf, -3e38, -1e10, -2.5, -1.0, -1e-30, 0.0, 1e-40, 0.3, 1.0, 90.0, 1e20, 3e38, math.inf]
UNARY = (
    *(torch.neg, torch.abs, torch.exp, torch.log, torch.sqrt, torch.rsqrt, torch.sigmoid, torch.tanh, torch.erf),
    *(torch.atan, torch.asinh, torch.sign, torch.sin, torch.floor, torch.ceil, torch.round, torch.square, F.relu6),
    *(
        F.elu,
        F.leaky_relu,
        F.softshrink,
        F.softplus,
        lambda x: x**1.5,
        lambda x: 2**x,
        lambda x: x % 3,
        lambda x: x.bool(),
    ),
    *(lambda x: x.softmax(-1), lambda x: x.log_softmax(-1), lambda x: x.cumsum(0), lambda x: F.pad(x, (1, 0))),
)
BINARY = (torch.add, torch.sub, torch.mul, torch.div, torch.maximum, torch.minimum, torch.lt, torch.ge, torch.ne)


def body(x, y):
    return *(f(x) for f in UNARY), *(f(x, y) for f in BINARY), torch.where(x > 0, x, y), (x * y).sum(0)


@pytest.mark.parametrize("seed", range(4))
def test_ranges_hold(seed):
    module = import_program(export(body, (torch.ones(14, 1), torch.ones(1, 14))))
    pass_class("decompose")().apply(Context(), module)
    (method,), generator = methods(module), torch.Generator().manual_seed(seed)
    for _ in range(25):
        ranges, inputs = Ranges(), []
        for argument, dims in zip(method.args, ((14, 1), (1, 14))):
            low, high = (POINTS[at] for at in torch.randint(14, (2,), generator=generator).sort().values)
            ranges.known[argument] = Range(torch.tensor(low).item(), torch.tensor(high).item(), False)
            inputs.append(torch.tensor(POINTS).clamp(low, high).view(dims))
        for op in method.body.block.ops:
            ranges.visit(op)

        def holds(op, results, ranges=ranges):
            for value, result in zip(op.results, results):
                found, numbers = ranges(value), result[~result.isnan()].double()
                where = f"{op.name} of {list(map(ranges, op.operands))} is not in {found}: {result.flatten()}"
                assert found.nan or not result.isnan().any(), where
                slack = 1e-6 * numbers.abs().clamp(max=3e38)  # torch's functions are not rounded exactly
                assert ((numbers + slack >= found.low) & (numbers - slack <= found.high)).all(), where
                assert (numbers[numbers != 0].abs() * (1 + 1e-6) + 2e-45 >= found.least).all(), where

        Machine(module, holds)(*inputs)
