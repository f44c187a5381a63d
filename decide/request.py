"""The options of `compile` that concern quantization, checked and turned into a module's plan."""

from __future__ import annotations

import copy
import hashlib
import math
import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeGuard

from xdsl.dialects.builtin import ModuleOp

from ..base.errors import CompileError, UsageError
from ..dialects.prim.records import RecordAttr
from ..ir.settings import OPTIONS, options_of, record, settle
from ..transforms.analysis.weights import can_compute_in_half
from ..transforms.quantization import plans
from ..transforms.quantization.plans import FLOAT, FP16, INT4, SCHEMES, STATIC, QuantizationPlan
from ..transforms.quantization.ranges import NEEDS_DATA
from ..transforms.rewrite import Options

if TYPE_CHECKING:
    from torch.export import ExportedProgram

    from ..transforms.quantization.rounding import Moments
    from ..transforms.quantization.samples import Call

AUTO = "auto"
DEFAULT_MAX_ERROR = 0.02
Metric = Callable[[Any, Any], Any]


_REQUEST = "prim.request"
"""On a module with a plan: digests of what was asked for, by which the same options are known when they come again."""


@dataclass(frozen=True)
class Request:
    plan: QuantizationPlan
    """A class stands in it by its qualified name, and by those of its subclasses."""
    name: str | None = None
    """The scheme or "auto", if that is all that `quantize` was."""
    batches: object = None
    max_error: float | None = None
    """Set if a plan is to be searched for."""
    metric: Metric | None = None
    classes: tuple[type, ...] = ()
    moments: Mapping[str, Moments] = field(default_factory=dict)
    """In place of batches: those of linear layers, by the paths of their modules."""
    digest: str = ""
    """Of the request as it was made, before a recipe adapted it."""

    def attach(self, module: ModuleOp, programs: Mapping[str, ExportedProgram]) -> None:
        """Gives an imported model its plan, the precision that goes with that, and its samples."""
        calls = self._calls(module)
        plan = replace(self._with_paths(module, programs), calibration=self._calibrating(calls))
        options, stated = options_of(module), record(module, OPTIONS) or {}
        if self.max_error is not None:
            plan.scheme = INT4 if options.optimize == "size" else STATIC
            if options.optimize == "speed" and can_compute_in_half(options) and "precision" not in stated:
                plan.precision = FP16
        if plan.precision != "model" and options.precision == "model":
            options = settle(module, {"precision": plan.precision})
        plans.attach(module, replace(plan, precision=options.precision))
        module.attributes[_REQUEST] = RecordAttr.of({"plan": self.digest, "calibration": _digest_of_calls(calls)})
        if calls or self.moments:
            from ..transforms.quantization import samples

            samples.attach(module, calls, self.moments)

    def led_to_plan_of(self, module: ModuleOp) -> bool:
        asked = record(module, _REQUEST) or {}
        is_same_data = self.batches is None or _digest_of_calls(self._calls(module)) == asked.get("calibration")
        return is_same_data and (self.digest == asked.get("plan") or self.plan == plans.carried(module))

    def restore_samples(self, module: ModuleOp) -> None:
        """For IR that may have come without the file of its calibration data."""
        if self.batches is not None and plans.pending(module):
            from ..transforms.quantization import samples

            samples.attach(module, self._calls(module), {})

    def _calls(self, module: ModuleOp) -> list[Call]:
        if self.batches is None:
            return []
        from ..transforms.quantization.samples import calls_of  # which imports torch

        return calls_of(module, self.batches)

    def _with_paths(self, module: ModuleOp, programs: Mapping[str, ExportedProgram]) -> QuantizationPlan:
        """The plan with paths in place of classes."""
        instances = set(_instances(programs))
        paths = plans.module_paths(module) | {(method, path) for method, path, _ in instances}
        places: defaultdict[str, list[tuple[str, str]]] = defaultdict(list)
        for method, path, name in instances:
            for key in (name, name.rpartition(".")[2]):
                places[key].append((method, path))

        @cache
        def expanded(selector: str) -> list[str]:
            names = {selector, *(name for each in self.classes if _name(each) == selector for name in _family(each))}
            found = {place for name in names for place in places.get(name, ())}
            if not found:
                plans.require_matches([selector], paths)
            return sorted({path or method for method, path in found}) or [selector]

        exclude = [each for selector in self.plan.exclude for each in expanded(selector)]
        by_class_first = sorted(self.plan.modules.items(), key=lambda item: expanded(item[0]) == [item[0]])
        modules = {each: scheme for selector, scheme in by_class_first for each in expanded(selector)}
        return replace(self.plan, exclude=exclude, modules=modules)

    def _calibrating(self, calls: Sequence[Call]) -> dict[str, int]:
        """How many leading batches of each method are to calibrate."""
        if self.batches is None:
            if self.max_error is not None:
                raise CompileError('"auto" needs calibration data: pass some batches of real inputs as `calibration`')
            if self.plan.calibration:
                raise CompileError(
                    "this plan was made with calibration data: pass the same batches of real inputs as `calibration`"
                )
            return {}
        counts = Counter(call.method for call in calls)
        if not counts:
            raise CompileError(NEEDS_DATA if self.plan.scheme in plans.FIXED_SCALES and not self.max_error else _EMPTY)
        if self.max_error is None:
            return self.plan.calibration or dict(counts)
        if min(counts.values()) < 2:
            raise CompileError(
                f'"auto" needs at least 2 calibration batches for {min(counts, key=counts.__getitem__)}, as it keeps '
                "some out of the search to confirm the result; 16 or more are better"
            )
        return {method: max(count - 2 * held_out(count), 1) for method, count in counts.items()}


_EMPTY = "the calibration data is empty; pass some batches of real inputs"


def held_out(count: int) -> int:
    """So many of the last batches confirm a plan. As many before them guide the search, and the rest calibrate."""
    return max(count // 4, 1)


def request_of(
    quantize: object, exclude: Any, calibration: Any, max_error: Any, metric: Any, options: Options
) -> Request | None:
    is_auto = isinstance(quantize, str) and quantize == AUTO
    exclude = [exclude] if isinstance(exclude, str | type) or not isinstance(exclude, Iterable) else list(exclude)
    if not is_auto and (max_error is not None or metric is not None):
        raise UsageError('max_error and metric go with quantize="auto"')
    if quantize is None and options.precision != FP16:
        if calibration is not None or exclude:
            raise UsageError(f"{'an exclusion' if exclude else 'calibration data'} needs a scheme to quantize with")
        return None
    plan = QuantizationPlan(STATIC) if is_auto else plan_of(FP16 if quantize is None else quantize)
    plan = replace(plan, exclude=[*plan.exclude, *map(_selector, exclude)])
    given = [*exclude, *(quantize if isinstance(quantize, Mapping) else ())]
    name = quantize if isinstance(quantize, str) and not _names_a_file(quantize) else None
    classes = tuple(each for each in given if isinstance(each, type))
    request = Request(plan, name, _kept(calibration), classes=classes, digest=_digest([repr(plan).encode()]))
    if not is_auto:
        return request
    max_error = DEFAULT_MAX_ERROR if max_error is None and metric is None else max_error
    if isinstance(max_error, bool) or not isinstance(max_error, Real) or not 0 < float(max_error) < math.inf:
        raise UsageError(f"max_error must be a positive number such as 0.02, not {max_error!r}")
    if metric is not None and not callable(metric):
        raise UsageError(f"metric must be a function of the outputs and the float outputs, not {metric!r}")
    digest = _digest([repr((plan, float(max_error))).encode()])
    return replace(request, max_error=float(max_error), metric=metric, digest=digest)


def plan_of(quantize: object) -> QuantizationPlan:
    if isinstance(quantize, QuantizationPlan):
        return plans.checked(copy.deepcopy(quantize))
    if isinstance(quantize, Mapping):
        modules: dict[str, Any] = {_selector(selector): scheme for selector, scheme in quantize.items()}
        return plans.checked(QuantizationPlan(modules.pop("*", FLOAT), modules=modules))
    if _names_a_file(quantize):
        return QuantizationPlan.load(quantize)
    if not isinstance(quantize, str) or quantize not in SCHEMES:
        others = '"auto", a dict of schemes by module, or a plan or its .json file'
        raise UsageError(f"quantize must be one of {', '.join(map(repr, SCHEMES))}, not {quantize!r}; or {others}")
    return QuantizationPlan(quantize)


def plan_file(quantize: object) -> Path | None:
    return Path(quantize).absolute() if _names_a_file(quantize) else None


def _names_a_file(quantize: object) -> TypeGuard[str | os.PathLike[str]]:
    return isinstance(quantize, os.PathLike) or (isinstance(quantize, str) and quantize.lower().endswith(".json"))


def _digest(parts: Iterable[bytes]) -> str:
    total = hashlib.sha256()
    for part in parts:
        total.update(part)
    return total.hexdigest()[:16]


def _digest_of_calls(calls: Sequence[Call]) -> str:
    def data(value: Any) -> bytes:
        from ..ir.torch_bridge import to_array

        return to_array(value).tobytes() if hasattr(value, "detach") else repr(value).encode()

    return _digest(data(value) for call in calls for value in (call.method, *call.inputs))


def _kept(calibration: Any) -> object:
    """Several passes go through the batches, and each must see the same."""
    if calibration is None:
        return None
    from ..transforms.quantization.samples import batches_in, listed

    if isinstance(calibration, os.PathLike):
        calibration = batches_in(Path(calibration))
    return (
        {k: listed(each) for k, each in calibration.items()}
        if isinstance(calibration, Mapping)
        else listed(calibration)
    )


def _selector(given: object) -> str:
    if not isinstance(given, str | type):
        raise UsageError(f"expected a module's path or class, a glob or a method's name, not a {type(given).__name__}")
    return given if isinstance(given, str) else _name(given)


def _name(cls: type) -> str:
    return f"{cls.__module__}.{cls.__qualname__}"


def _family(cls: type) -> Iterator[str]:
    yield _name(cls)
    for each in cls.__subclasses__():
        yield from _family(each)


def _instances(programs: Mapping[str, ExportedProgram]) -> Iterator[tuple[str, str, str]]:
    """The method, the path and the class's name of each module that was called."""
    from torch.fx import GraphModule

    for method, program in programs.items():
        graphs = (each.graph for each in program.graph_module.modules() if isinstance(each, GraphModule))
        for node in (node for graph in graphs for node in graph.nodes):
            for path, cls in (node.meta.get("nn_module_stack") or {}).values():
                yield method, path, _selector(cls)
