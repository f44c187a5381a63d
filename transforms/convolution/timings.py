"""A tuning file: the measured times of algorithms, layer by layer. With it a tuned build needs no measuring."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path

from ...dialects.errors import CompileError
from ...ir.files import locked, write_bytes
from ...targets.cpus import Target, resolve
from .cost import Choice, candidates, choice, choices, frontier
from .problem import Direct, Problem
from .work import cost

VERSION = 1
_MARGIN = 1.03
"""An algorithm must be this much quicker than the cost model's to replace it: less may be noise."""


@dataclass
class Timings:
    profile: str
    cpu: str
    layers: dict[str, dict[str, float]] = field(default_factory=dict)
    """Microseconds by layer and algorithm."""
    models: dict[str, bool] = field(default_factory=dict)
    """Whether a whole model ran quicker with the measured choices. Where it did not, the cost model's stay."""

    @staticmethod
    def read(path: Path, target: str) -> Timings:
        try:
            data = dict(json.loads(path.read_bytes()))
            if (version := data.pop("version")) != VERSION:
                raise CompileError(f"{path}: this tuning file has version {version}; upgrade xdsl-xnnpack to read it")
            found = Timings(**data)
            times = [time for layer in found.layers.values() for time in (layer[str(Direct())], *layer.values())]
            if not all(0 < time < float("inf") for time in times) or not isinstance(found.models, dict):
                raise ValueError("it holds a value that no measurement gives")
        except (ValueError, TypeError, KeyError, AttributeError, RecursionError) as error:
            raise CompileError(f"{path}: this is not a tuning file ({type(error).__name__}: {error})") from None
        if found.profile not in (each.name for each in resolve(target).profiles):
            raise CompileError(
                f"{path} was measured for the target {found.profile}, and this build is for {resolve(target).name}; "
                "name that target, or another tuning file"
            )
        return found

    @staticmethod
    @contextmanager
    def editing(path: Path, cpu: str) -> Iterator[Timings]:
        """This machine's times as the file has them now, which other processes may have added to."""
        with locked(path):
            timings = Timings.read(path, "host") if path.exists() else Timings(resolve("host").name, cpu)
            yield timings
            timings.write(path)

    def write(self, path: Path) -> None:
        write_bytes(path, f"{json.dumps({'version': VERSION, **asdict(self)}, indent=1)}\n".encode())

    def choices(self, p: Problem, target: Target, exact: bool) -> list[Choice]:
        """The frontier by measured time, on the cost model's scale, so that layers with and without times compare."""
        predicted = choices(p, target, exact)
        if not (times := self.layers.get(layer_key(p))):
            return predicted
        scale = cost(Direct().work(p), target.profiles[0]) / times[str(Direct())]
        favoured = {each.algorithm for each in predicted}
        measured = [each for each in candidates(p, target, exact) if str(each) in times]
        costs = [times[str(each)] * scale * (1 if each in favoured else _MARGIN) for each in measured]
        return frontier(choice(p, each, amount) for each, amount in zip(measured, costs))


def layer_key(p: Problem) -> str:
    def spelled(value: object) -> str:
        return "x".join(map(str, value)) if isinstance(value, tuple) else str(value)

    return " ".join(f"{name}={spelled(value)}" for name, value in asdict(p).items())


def model_key(problems: Iterable[Problem], *options: object) -> str:
    return hashlib.sha256(repr([*map(layer_key, problems), *options]).encode()).hexdigest()[:16]
