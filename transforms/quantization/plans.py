"""Which scheme each layer gets, as a value that can be saved, edited and passed back."""

from __future__ import annotations

import difflib
import json
import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field, fields, replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from xdsl.dialects.builtin import ModuleOp

from ...base.errors import CompileError, UsageError
from ...base.files import write_bytes
from ...dialects.prim.records import RecordAttr
from ...ir.locations import Origin
from ...ir.methods import methods
from ...ir.settings import PLAN, record

FLOAT, FP16, STATIC, DYNAMIC, INT4 = "float", "fp16", "int8", "int8-dynamic", "int4"
ROTATED = "int4-rotated"
STATIC_7, DYNAMIC_7 = "int7", "int7-dynamic"
"""The weights take only 7 of their 8 bits."""
SCHEMES = (DYNAMIC, INT4, STATIC, FP16, ROTATED, STATIC_7, DYNAMIC_7)
INTEGER_SCHEMES = (DYNAMIC, INT4, STATIC, ROTATED, STATIC_7, DYNAMIC_7)
FIXED_SCALES = (STATIC, STATIC_7)
PRECISIONS = ("model", "fp16", "fp32")
SUMMARY = "prim.quantization"
"""On a module that has been quantized: the scheme, and how much it took."""
_VERSION = 1
_GLOB = re.compile(r"[*?[]")


@dataclass
class QuantizationPlan:
    """A layer's scheme is the first that applies of: `exclude`, `modules`, `layers` and `scheme`."""

    scheme: str = FLOAT
    exclude: list[str] = field(default_factory=list)
    """Selectors of what stays float."""
    modules: dict[str, str] = field(default_factory=dict)
    """A scheme for each selector. Of those that match a layer, the longest counts."""
    precision: str = "model"
    """As the keyword of `compile`."""
    calibration: dict[str, int] = field(default_factory=dict)
    """How many leading batches of each method calibrate. If empty, all that are given do."""
    layers: dict[str, dict[str, str]] = field(default_factory=dict)
    """A scheme for each method and layer, by the names in the report."""

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes it as JSON, which `quantize` and `--quantize` take."""
        text = json.dumps({"version": _VERSION, **asdict(self)}, indent=1, ensure_ascii=False)
        write_bytes(path, f"{text}\n".encode())

    @staticmethod
    def load(path: str | os.PathLike[str]) -> QuantizationPlan:
        """Reads a file that `save` wrote, and that may have been edited since."""
        try:
            data = json.loads(Path(path).read_bytes())
            if not isinstance(data, dict) or data.pop("version", None) != _VERSION:
                raise ValueError(f'it is no JSON object with "version": {_VERSION}')
            return _from_data(data)
        except (ValueError, RecursionError) as error:
            raise CompileError(f"{path}: cannot read a quantization plan from this file: {error}") from error


def carried(module: ModuleOp) -> QuantizationPlan | None:
    """The plan that a module is to be quantized by, or was."""
    try:
        return None if (data := record(module, PLAN)) is None else _from_data(data)
    except ValueError as error:
        raise CompileError(f"the module's {PLAN} is not valid: {error}") from None


def pending(module: ModuleOp) -> QuantizationPlan | None:
    return None if SUMMARY in module.attributes else carried(module)


def attach(module: ModuleOp, plan: QuantizationPlan) -> None:
    module.attributes[PLAN] = RecordAttr.of({name: value for name, value in asdict(plan).items() if value})


def with_layers(plan: QuantizationPlan, schemes: Mapping[tuple[str, str], str]) -> QuantizationPlan:
    layers: dict[str, dict[str, str]] = {}
    for (method, name), scheme in schemes.items():
        layers.setdefault(method, {})[name] = scheme
    return replace(plan, layers=layers)


def _from_data(data: dict[str, Any]) -> QuantizationPlan:
    if unknown := data.keys() - {each.name for each in fields(QuantizationPlan)}:
        raise ValueError(f"it has the unknown key {min(unknown)!r}")
    return checked(QuantizationPlan(**data))


def checked(plan: QuantizationPlan) -> QuantizationPlan:
    """Raises UsageError for what an edit may have broken."""

    def is_dict_of(kind: type, given: object) -> bool:
        return isinstance(given, dict) and all(isinstance(k, str) and isinstance(v, kind) for k, v in given.items())

    if not (isinstance(plan.exclude, list) and all(isinstance(each, str) for each in plan.exclude)):
        raise UsageError("exclude must be a list of selectors")
    if not is_dict_of(str, plan.modules):
        raise UsageError("modules must map selectors to schemes")
    if not (is_dict_of(dict, plan.layers) and all(is_dict_of(str, each) for each in plan.layers.values())):
        raise UsageError("layers must map each method to the schemes of its layers")
    if not (is_dict_of(int, plan.calibration) and all(count > 0 for count in plan.calibration.values())):
        raise UsageError("calibration must map methods to positive numbers of batches")
    if plan.precision not in PRECISIONS:
        raise UsageError(f"precision must be one of {', '.join(map(repr, PRECISIONS))}, not {plan.precision!r}")
    named = [("the model", plan.scheme), *plan.modules.items()]
    for name, scheme in [*named, *(item for layers in plan.layers.values() for item in layers.items())]:
        if scheme not in (FLOAT, *SCHEMES):
            raise UsageError(f"the scheme of {name} must be one of {', '.join((FLOAT, *SCHEMES))}, not {scheme!r}")
    return plan


def schemes_in(plan: QuantizationPlan) -> set[str]:
    return {plan.scheme, *plan.modules.values(), *(each for layers in plan.layers.values() for each in layers.values())}


def has_fixed_scales(plan: QuantizationPlan) -> bool:
    return not schemes_in(plan).isdisjoint(FIXED_SCALES)


def selects(selector: str, method: str, path: str) -> bool:
    """A selector is a method, a module's path or a glob of one, or `method:path`. A module stands for all in it."""
    pattern = selector.removeprefix(f"{method}:")
    if selector == method or f"{path}.".startswith(f"{pattern}."):
        return True
    parts = path.split(".") if _GLOB.search(pattern) else []
    return any(fnmatchcase(".".join(parts[:count]), pattern) for count in range(1, len(parts) + 1))


def selected_scheme(plan: QuantizationPlan, method: str, path: str) -> str | None:
    """The scheme that the plan's selectors give to a module, if any matches it."""
    if any(selects(each, method, path) for each in plan.exclude):
        return FLOAT
    matching = [each for each in reversed(plan.modules) if selects(each, method, path)]
    return plan.modules[max(matching, key=len)] if matching else None


def module_scheme(plan: QuantizationPlan, method: str, path: str) -> str:
    """Without regard to `layers`, so that what follows from this is the same for all plans that `auto` tries."""
    return selected_scheme(plan, method, path) or plan.scheme


def module_paths(module: ModuleOp) -> set[tuple[str, str]]:
    return {(method.sym_name.data, Origin.of(op).module) for method in methods(module) for op in method.walk()}


def require_matches(selectors: Iterable[str], paths: set[tuple[str, str]]) -> None:
    for selector in selectors:
        if not any(selects(selector, *each) for each in paths):
            raise CompileError(f"{selector!r} matches no method, module or class{close_to(selector, *zip(*paths))}")


def close_to(name: str, *known: Iterable[str]) -> str:
    close = difflib.get_close_matches(name, sorted({each for names in known for each in names}))
    return f"; did you mean {' or '.join(map(repr, close))}?" if close else ""
