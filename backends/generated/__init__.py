"""Generated kernels as a back end: a library made for the model runs the calls of the gen dialect."""

from collections.abc import Sequence
from typing import Any

from xdsl.ir import Operation

from ...dialects import gen
from ...dialects.gen.kernels import BACKEND
from ...dialects.regions import DelegateOp
from ...targets.backends import Backend, NamedData


class Generated(Backend):
    name = BACKEND
    runtime_id = "GeneratedKernels1"
    dialect = gen.Gen

    def claims(self, op: Operation) -> bool:
        return isinstance(op, gen.Fused | gen.Call)

    def payload(self, call: DelegateOp, data: NamedData) -> bytes:
        from .payload import payload

        return payload(call, data)

    def run(self, op: Operation, operands: Sequence[Any]) -> Sequence[Any]:
        from .meanings import run  # which imports torch

        assert isinstance(op, gen.Call)
        return run(op, operands)
