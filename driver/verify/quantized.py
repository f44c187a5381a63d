"""`verify` for a model that rounds its activations."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from ...base.errors import MismatchError
from ...decide.programs import has_loops, runnable
from ...interpreter import Machine
from ...ir.locations import Origin
from ...runtime.child import Child
from ...runtime.runnable import Runnable
from ...runtime.signatures import Calls
from ...transforms.analysis.layers import LAYERS
from ...transforms.decompose.passes import Decompose
from ...transforms.quantization.plans import SUMMARY
from ...transforms.steps import Step
from . import nodewise
from .bisection import VERIFY, Reproducer, beyond_the_passes, saved
from .distance import distance, worst
from .nodewise import TWO_STEPS, Agreement, Difference
from .probes import Probes
from .reproducer import Trace


@dataclass
class QuantizedCheck:
    start: ModuleOp
    steps: Sequence[Step]
    tolerance: float
    child: Child
    reproducer: Reproducer

    @cached_property
    def _probes(self) -> Probes:
        """A graph from torchao may write a layer in many ways, of which the first passes leave one."""
        module = self.start.clone()
        for step in (each for each in self.steps if not each.foreign) if SUMMARY not in module.attributes else ():
            step.apply(module)
            if isinstance(step.transform, Decompose):
                break
        return Probes(module)

    @cached_property
    def _file(self) -> Runnable:
        module = self._probes.module.clone()
        for step in self.steps:
            step.apply(module)
        return runnable(module)

    def run(self, method: str, calls: Calls) -> tuple[Agreement, float, set[int]]:
        """Raises MismatchError at a wrong node. Also gives how far the file's outputs may then be from the model's.

        That file is not the probed one, and its values may round the other way as often as that one's do.
        Last come the outputs that such rounding has changed in what must be exact, as it can an argmax.
        """
        results = self.child.run(self._file, {method: calls})[method]
        try:
            agreement = nodewise.compare(self._probes, method, calls, results, self.tolerance)
        except Difference as difference:
            raise MismatchError("\n".join(self._findings(difference, method, calls))) from None
        machine = Machine(self.start)
        free = [machine(*flat, method=method) for flat in calls]
        probed = [got[: len(own)] for got, own in zip(results, free)]
        pairs = (each for both in zip(probed, free) for each in enumerate(zip(*both)))
        flipped = {index for index, pair in pairs if math.isinf(distance(*pair))}
        noise, _, _ = worst(probed, free, flipped)
        return agreement, self.tolerance + TWO_STEPS + 3 * noise, flipped

    def _findings(self, difference: Difference, method: str, calls: Calls) -> Iterator[str]:
        op = difference.op and _culprit(difference.op)
        what = f"{op.name} at {Origin.of(op)}" if op else f"the work after the last quantized node of {method}"
        yield f"{what} differs from its reference, on the runtime's own inputs to it, {difference}"
        module, command = self._probes.module.clone(), VERIFY
        for step in self.steps:
            step.apply(module)
            if not has_loops(module) and self._is_wrong(module, method, calls):
                command = step.command("{}")
                yield f"first wrong pass: {step.name}"
                break
        else:
            yield beyond_the_passes(module)
        trace = Trace(self._probes.module, method, calls[:1])
        near = [at for at, each in enumerate(trace.ops) if op and Origin.of(each) == Origin.of(op)]
        window = trace.window(near[0], near[-1] + 1) if near else trace.window(0, len(trace.ops))
        yield from saved(window.module, window.inputs, self.reproducer, command)

    def _is_wrong(self, module: ModuleOp, method: str, calls: Calls) -> bool:
        machine = Machine(module)
        try:
            results = [machine(*flat, method=method) for flat in calls]
            nodewise.compare(self._probes, method, calls, results, self.tolerance)
        except Exception:  # a Difference; and wrong IR can make torch or the interpreter raise anything
            return True
        return False


def _culprit(op: Operation) -> Operation:
    """The op whose result a quantize op rounds, or the layer before that if it is only a clamp."""
    source = op
    while source.name in ("prim.quantize", "aten.clamp") and isinstance(owner := source.operands[0].owner, Operation):
        source = owner
    return source if source.name in LAYERS or Origin.of(source) == Origin.of(op) else op
