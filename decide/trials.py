"""A file's error on the calibration batches, measured on the real runtime."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ..base.errors import CompileError
from ..runtime.child import Child, RuntimeFailure
from ..runtime.inputs import copied
from ..runtime.pte import signatures_of
from ..runtime.runnable import Runnable
from ..runtime.signatures import Signature
from ..transforms.quantization.samples import Call
from .errors import Compared, by_output
from .request import Metric


@dataclass(frozen=True)
class Judge:
    calls: Sequence[Call]
    expected: Sequence[Sequence[Any]]
    """The float model's outputs."""
    is_stateful: bool
    metric: Metric | None

    def errors(self, child: Child, file: Runnable, *groups: Sequence[int]) -> list[float]:
        """The error over each group of positions among the calls. Without a metric, that of the worst output."""
        wanted = sorted({position for group in groups for position in group})
        positions = range(wanted[-1] + 1) if self.is_stateful else wanted
        signatures = signatures_of(file.buffer)
        try:
            calls = [
                (name, copied(signatures[name].prepare(flat)))
                for name, flat, _ in map(self.calls.__getitem__, positions)
            ]
            got = dict(zip(positions, child.run_in_order(file, calls)))
        except (RuntimeFailure, ValueError) as failure:
            raise CompileError(f"the runtime fails on the calibration data: {failure}") from failure
        compared = {at: Compared(self.calls[at].method, got[at], self.expected[at]) for at in wanted}
        if self.metric is None:
            return [
                max((each.error for each in by_output(map(compared.__getitem__, group))), default=0) for group in groups
            ]
        values = {at: _by_metric(self.metric, signatures[each.method], each) for at, each in compared.items()}
        return [statistics.fmean(map(values.__getitem__, group)) for group in groups]


def _by_metric(metric: Metric, signature: Signature, call: Compared) -> float:
    value = metric(*(signature.nest(copied(flat[len(signature.written) :])) for flat in (call.got, call.expected)))
    try:
        return math.inf if math.isnan(value) else float(value)
    except (TypeError, ValueError, RuntimeError):
        raise TypeError(f"metric must give one number, not {value!r}") from None


@dataclass(frozen=True)
class Confirmation:
    """That a file is within the bound: on the batches that were kept out of the search, and on all."""

    judge: Judge
    held_out: Sequence[int]
    max_error: float
    file: Runnable
    held_out_error: float
    error: float

    @staticmethod
    def of(judge: Judge, child: Child, file: Runnable, held_out: Sequence[int], max_error: float) -> "Confirmation":
        errors = judge.errors(child, file, held_out, range(len(judge.calls)))
        return Confirmation(judge, held_out, max_error, file, *errors)

    @property
    def worst(self) -> float:
        return max(self.held_out_error, self.error)

    def require_of(self, file: Runnable) -> None:
        """Tuning may have changed the file since."""
        if file.buffer != self.file.buffer:
            with Child() as child:
                error = Confirmation.of(self.judge, child, file, self.held_out, self.max_error).worst
            if error > self.max_error:
                raise CompileError(f"the final file has an error of {error:.3g}, above max_error; try a lower one")
