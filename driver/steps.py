"""The steps from imported IR to a file, as a value that can be run again to trace a fault."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, get_args, get_type_hints

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass, PassPipeline
from xdsl.universe import Universe
from xdsl.utils.exceptions import ParseError

from ..dialects.errors import CompileError
from ..ir.text import check_ir
from ..targets import runtimes
from ..transforms import pipeline
from ..transforms.rewrite.patterns import Options
from .sources import Source

IMPORT = "import"
Pass = ModulePass | str
ExtraPasses = Sequence[Pass] | Mapping[str, Pass | Sequence[Pass]]
Observer = Callable[[str, ModuleOp], object]
"""Sees the IR after the stage of that name."""


@dataclass(frozen=True)
class Step:
    transform: ModulePass
    foreign: bool = False

    @property
    def name(self) -> str:
        return self.transform.name

    def apply(self, module: ModuleOp) -> None:
        self.transform.apply(Context(), module)
        if self.foreign:
            try:
                check_ir(module)
            except CompileError as error:
                raise CompileError(f"after the pass {self.name}, {error}") from None


@dataclass(frozen=True)
class Recipe:
    options: Options
    steps: Sequence[Step]
    scheme: str | None = None
    calibration: Any = field(default=None, repr=False)
    embeddings: bool = True

    def quantize(self, source: Source, module: ModuleOp) -> object:
        """Applies the scheme, and gives its summary."""
        from .quantize import quantize

        assert self.scheme is not None
        return quantize(
            module,
            self.scheme,
            calibration=self.calibration,
            example_inputs=source.example_inputs(),
            embeddings=self.embeddings,
            options=self.options,
        )


def recipe_of(
    *,
    exact_nonfinite: bool = False,
    target: Any = "host",
    optimize: Any = "speed",
    runtime: str = runtimes.DEFAULT,
    quantize: str | None = None,
    calibration: Any = None,
    quantize_embeddings: bool = True,
    passes: ExtraPasses = (),
) -> Recipe:
    """Checks the keywords of `compile` before any slow work."""
    options = Options(
        exact_nonfinite=exact_nonfinite, target=target, optimize=optimize, runtime=runtimes.named(runtime).name
    )
    for name, hint in get_type_hints(Options).items():
        allowed = (False, True) if hint is bool else get_args(hint)
        if allowed and getattr(options, name) not in allowed:
            raise ValueError(f"{name} must be one of {', '.join(map(repr, allowed))}, not {getattr(options, name)!r}")
    if quantize is None and calibration is not None:
        raise ValueError("calibration data needs a scheme to quantize with")
    if quantize is not None:
        from ..transforms.quantization.schemes import SCHEMES

        if quantize not in SCHEMES:
            raise ValueError(f"quantize must be one of {', '.join(map(repr, SCHEMES))}, not {quantize!r}")
    calibration = list(calibration) if isinstance(calibration, Iterator) else calibration
    return Recipe(options, _steps(options, passes), quantize, calibration, quantize_embeddings)


def _steps(options: Options, extra: ExtraPasses) -> list[Step]:
    pending = dict(extra) if isinstance(extra, Mapping) else {IMPORT: extra}
    own = pipeline.passes(options)
    stages = [IMPORT, *dict.fromkeys(each.name for each in own)]
    for stage in pending:
        if stage not in stages:
            raise ValueError(f"the pipeline has no stage {stage!r}; it has {', '.join(stages)}")

    def after(stage: str) -> list[Step]:
        given = pending.pop(stage, ())
        listed = given if isinstance(given, list | tuple) else [given]
        return [Step(each, foreign=True) for item in listed for each in _resolve(item)]

    steps = after(IMPORT)
    for each in own:
        steps += [Step(each), *after(each.name)]
    return steps


def _resolve(given: object) -> Sequence[ModulePass]:
    if isinstance(given, ModulePass):
        return [given]
    if not isinstance(given, str):
        raise TypeError(f"a pass is an instance of ModulePass or its name, not {given!r}")
    try:
        return PassPipeline.parse_spec(Universe.get_multiverse().all_passes, given).passes
    except (ValueError, ParseError) as error:
        raise ValueError(
            f"cannot use the pass {given!r}: {str(error).strip()}. "
            "Passes are found through the xdsl.universe entry point of installed packages"
        ) from None
