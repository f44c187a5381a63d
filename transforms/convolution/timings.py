"""A tuning file: the measured times of algorithms, layer by layer. With it a tuned build needs no measuring."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from ...base.errors import CompileError
from ...base.files import locked, write_bytes
from ...dialects.prim.records import RecordAttr
from ...ir.settings import TIMINGS, options_of, record
from ...targets.cpus import Target, resolve
from ...targets.options import Options
from .cost import Choice, candidates, choice, choices, frontier
from .problem import Direct, Problem
from .work import cost

VERSION = 1
CHOOSING = "choose-convolutions"
ALREADY_CHOSEN = (
    "this IR was made with other measured times or with none, which conflicts with tuning it now; "
    "leave that option out, or start from the model or from IR that `import` wrote"
)
_MALFORMED = (ValueError, TypeError, KeyError, AttributeError, RecursionError)
MARGIN = 1.03
"""An algorithm must be this much quicker than the cost model's to replace it: less may be noise."""


@dataclass
class Timings:
    profile: str
    cpu: str
    layers: dict[str, dict[str, float]] = field(default_factory=dict)
    """Microseconds by layer and algorithm."""
    models: dict[str, bool] = field(default_factory=dict)
    """Whether a whole model ran quicker with the measured choices. Where it did not, the cost model's stay."""
    kernels: dict[str, dict[str, float]] = field(default_factory=dict)
    """By generated kernel and schedule, its time over that of the cost model's schedule."""
    path: Path | None = field(default=None, init=False)

    @staticmethod
    def read(path: Path) -> Timings:
        try:
            data = dict(json.loads(path.read_bytes()))
            if (version := data.pop("version")) != VERSION:
                raise CompileError(f"{path}: this tuning file has version {version}; upgrade xdsl-xnnpack to read it")
            found = _checked(data)
        except _MALFORMED as error:
            raise CompileError(f"{path}: this is not a tuning file ({type(error).__name__}: {error})") from None
        found.path = path
        return found

    def require_for(self, target: str) -> None:
        if self.profile not in (each.name for each in resolve(target).profiles):
            raise CompileError(
                f"{self.path} was measured for the target {self.profile}, and this build is for "
                f"{resolve(target).name}; name that target, or another tuning file"
            )

    @staticmethod
    def of(module: Operation) -> Timings | None:
        try:
            return None if (data := record(module, TIMINGS)) is None else _checked(data)
        except _MALFORMED as error:
            raise CompileError(f"the module's {TIMINGS} are not valid ({type(error).__name__}: {error})") from None

    def settle(self, module: ModuleOp, history: Sequence[str] = ()) -> None:
        """Makes them the module's, unless it has been given others or has had its algorithms chosen without."""
        self.require_for(options_of(module).target)
        carried = Timings.of(module)
        if carried is None and CHOOSING not in history:
            module.attributes[TIMINGS] = RecordAttr.of(self._data())
        elif carried is None or not self._includes(carried):
            raise CompileError(ALREADY_CHOSEN)

    def _includes(self, other: Timings) -> bool:
        pairs = (self.layers, other.layers), (self.kernels, other.kernels)
        return all(own.get(key) == times for own, others in pairs for key, times in others.items())

    @staticmethod
    @contextmanager
    def editing(path: Path, cpu: str) -> Iterator[Timings]:
        """This machine's times as the file has them now, which other processes may have added to."""
        with locked(path):
            timings = Timings.read(path) if path.exists() else Timings(resolve("host").name, cpu)
            timings.require_for("host")
            yield timings
            timings.write(path)

    def write(self, path: Path) -> None:
        write_bytes(path, f"{json.dumps({'version': VERSION, **self._data()}, indent=1)}\n".encode())

    def _data(self) -> dict[str, Any]:
        data = {"profile": self.profile, "cpu": self.cpu, "layers": self.layers, "models": self.models}
        return data | ({"kernels": self.kernels} if self.kernels else {})

    def choices(self, p: Problem, target: Target, exact: bool) -> list[Choice]:
        """The frontier by measured time, on the cost model's scale, so that layers with and without times compare."""
        predicted = choices(p, target, exact)
        if not (times := self.layers.get(layer_key(p))):
            return predicted
        scale = cost(Direct().work(p), target.profiles[0]) / times[str(Direct())]
        favoured = {each.algorithm for each in predicted}
        measured = [each for each in candidates(p, target, exact) if str(each) in times]
        costs = [times[str(each)] * scale * (1 if each in favoured else MARGIN) for each in measured]
        return frontier(choice(p, each, amount) for each, amount in zip(measured, costs))


def _checked(data: dict[str, Any]) -> Timings:
    found = Timings(**data)
    times = [time for layer in found.layers.values() for time in (layer[str(Direct())], *layer.values())]
    times += [time for kernel in found.kernels.values() for time in kernel.values()]
    if not all(0 < time < float("inf") for time in times) or not isinstance(found.models, dict):
        raise ValueError("it holds a value that no measurement gives")
    return found


def layer_key(p: Problem) -> str:
    def spelled(value: object) -> str:
        return "x".join(map(str, value)) if isinstance(value, tuple) else str(value)

    return " ".join(f"{name}={spelled(value)}" for name, value in asdict(p).items())


def model_key(problems: Iterable[Problem], options: Options) -> str:
    chosen = resolve(options.target).name, options.optimize, options.exact_nonfinite
    return hashlib.sha256(repr([*map(layer_key, problems), *chosen]).encode()).hexdigest()[:16]
