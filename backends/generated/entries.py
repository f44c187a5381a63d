"""A delegate call as a list of steps, with a place for each tensor."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from xdsl.ir import Operation

from ...base.errors import CompileError
from ...dialects import gen
from ...dialects.constants.blob import Blob
from ...dialects.prim import blob_of
from ...dialects.regions import DelegateOp
from ...dialects.types import Value, is_tensor, nbytes
from ...emitter import memory
from ...emitter.segments import aligned
from ...ir.locations import Origin


class Place(NamedTuple):
    region: Literal["argument", "weight", "workspace"]
    at: int
    """The number of an argument or a weight, or an offset in bytes."""


class Step(NamedTuple):
    call: gen.Call
    tensors: list[Place]
    """The result is last."""
    integers: list[int]
    """The numbers of arguments."""


@dataclass(frozen=True)
class Entry:
    inputs: list[Value]
    outputs: list[Value]
    weights: list[Blob]
    steps: list[Step]
    workspace_bytes: int

    @staticmethod
    def of(delegate: DelegateOp) -> "Entry":
        calls = list(map(_as_call, delegate.ops))
        inputs, outputs = delegate.arguments, list(delegate.outputs)
        weights = {value: blob for call in calls for value in call.inputs if (blob := blob_of(value))}
        buffers = _lifetimes(calls, set(outputs))
        memory.plan(list(buffers.values()))
        places = {value: Place("argument", at) for at, value in enumerate([*inputs, *outputs])}
        places |= {value: Place("weight", at) for at, value in enumerate(weights)}
        places |= {value: Place("workspace", buffer.offset) for value, buffer in buffers.items()}

        def step(call: gen.Call) -> Step:
            tensors = [places[each] for each in (*call.inputs, call.result) if is_tensor(each)]
            return Step(call, tensors, [places[each].at for each in call.inputs if not is_tensor(each)])

        workspace_bytes = max((each.offset + aligned(each.size) for each in buffers.values()), default=0)
        return Entry(inputs, outputs, list(weights.values()), list(map(step, calls)), workspace_bytes)


def _as_call(op: Operation) -> gen.Call:
    if isinstance(op, gen.Fused):
        raise CompileError(f"the kernel at {Origin.of(op)} has no loops yet; run lower-kernels-to-loops first")
    if not isinstance(op, gen.Call):
        raise CompileError(f"{op.name} at {Origin.of(op)} cannot stand in a call of generated kernels")
    return op


def _lifetimes(calls: list[gen.Call], outputs: set[Value]) -> dict[Value, memory.Buffer]:
    """Of the results that only later steps read."""
    buffers: dict[Value, memory.Buffer] = {}
    for at, call in enumerate(calls):
        for value in call.inputs:
            if value in buffers:
                buffers[value].last = at
        if call.result not in outputs:
            buffers[call.result] = memory.Buffer(nbytes(call.result), at, at)
    return buffers
