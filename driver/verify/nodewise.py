"""Checking a quantized model node by node.

A value that rounds the other way is off by a whole step, and sets off more in the layers after it. So the interpreter
compares each rounded value with the runtime's, and then goes on from the runtime's.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from torch import Tensor
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation

from ...dialects import prim, xnnpack
from ...dialects.types import Value
from ...interpreter import Machine
from ...runtime.signatures import Calls
from . import rounding
from .distance import distance, worst
from .probes import Probes

TWO_STEPS = 2 / 255


class Difference(Exception):
    def __init__(self, op: Operation | None, how: str):
        super().__init__(how)
        self.op = op
        """None if it shows only in the method's outputs."""


class Agreement(NamedTuple):
    error: float
    """Of the float work between the rounded values."""
    nodes: int


def compare(probes: Probes, method: str, calls: Calls, results: Calls, tolerance: float) -> Agreement:
    """`results` are those of the probed model. Raises Difference at the first value that is wrong."""
    unrounded = _Reference(probes, method, tolerance, None)
    if probes.regions:
        unrounded.run(calls, results)
    reference = _Reference(probes, method, tolerance, unrounded.of_regions)
    reference.run(calls, results)
    return Agreement(reference.error, len(reference.checked))


class _Reference:
    def __init__(self, probes: Probes, method: str, tolerance: float, unrounded: dict[object, Tensor] | None):
        """Without `unrounded`, it checks nothing, and finds what branches and loops give if they do not round."""
        self.probes, self.method, self.tolerance, self._unrounded = probes, method, tolerance, unrounded
        self.error, self.checked = 0.0, set[Operation]()
        self.of_regions: dict[object, Tensor] = {}
        self._got: dict[Value, Any] = {}
        self._before_rounding: dict[Value, Tensor] = {}
        self._call, self._shown = 0, set(probes.static.values())

    def run(self, calls: Calls, results: Calls) -> None:
        machine, values = Machine(self.probes.module, interceptor=self._intercept), self.probes.values[self.method]
        for self._call, (flat, got) in enumerate(zip(calls, results)):
            own = len(got) - len(values)
            self._got = dict(zip(values, got[own:]))
            error, _, index = worst([got[:own]], [machine(*flat, method=self.method)[:own]])
            self._require(None, error, self.tolerance, f"in output {index}, by {error:.2g}")
            self.error = max(self.error, error)

    def _intercept(self, op: Any, operands: Sequence[Any], results: Sequence[Any]) -> Sequence[Any] | None:
        if not isinstance(op.parent_op(), FuncOp):
            return None if self._unrounded is not None else self._without_rounding(op, operands)
        if op in self.probes.static:
            return [self._static(op, operands, results[0])]
        if op in self.probes.dynamic:
            return [self._dynamic(op, operands, results[0])]
        if self._got.keys().isdisjoint(op.results) or not self._shown.isdisjoint(op.results):
            return None
        return [self._float(op, value, own) if value in self._got else own for value, own in zip(op.results, results)]

    def _static(self, op: Operation, operands: Sequence[Any], own: Tensor) -> Tensor:
        got = self._shaped(op, self.probes.static[op], own)
        steps, allowed, integers = rounding.of_static(op, operands, own, got, self.tolerance)
        self._require(op, steps, allowed, f"by {steps:.1f} steps of its grid")
        self.checked.add(op)
        return integers

    def _dynamic(self, op: Operation, operands: Sequence[Any], own: Tensor) -> Tensor:
        (source, axes), got = self.probes.dynamic[op], self._shaped(op, op.results[0], own)
        error = rounding.of_dynamic(op, operands, self._got[source], axes, own, got, self.tolerance)
        self._require(op, error, self.tolerance, f"by {error:.2g} more than the rounding of its input explains")
        self.checked.add(op)
        return got

    def _float(self, op: Operation, value: Value, own: Tensor) -> Tensor:
        got = self._shaped(op, value, own)
        error, allowed = distance(got, own), self.tolerance
        if op not in self.probes.regions:
            self.error = max(self.error, error)
        elif self._unrounded is None:
            self.of_regions[self._call, value] = own
        else:
            allowed += 2 * distance(self._unrounded[self._call, value], own) + TWO_STEPS
        self._require(op, error, allowed, f"by {error:.2g} (tolerance {allowed:.2g})")
        return got

    def _without_rounding(self, op: Operation, operands: Sequence[Any]) -> Sequence[Any] | None:
        if isinstance(op, prim.Quantize):
            self._before_rounding[op.result] = operands[0]
        if isinstance(op, prim.Dequantize) and op.input in self._before_rounding:
            return [self._before_rounding[op.input]]
        is_dynamic = isinstance(op, xnnpack.Convert) and isinstance(xnnpack.element_of(op.result), xnnpack.QDInt8)
        return operands if is_dynamic else None

    def _shaped(self, op: Operation, value: Value, own: Tensor) -> Tensor:
        if (got := self._got[value]).shape != own.shape:
            raise Difference(op, f"in its shape, which is {list(got.shape)} for {list(own.shape)}")
        return got

    def _require(self, op: Operation | None, error: float, allowed: float, how: str) -> None:
        if self._unrounded is not None and not error <= allowed:
            raise Difference(op, "in values that must be exact" if math.isinf(error) else how)
