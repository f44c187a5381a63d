"""Which passes a module has been through, so that compiling it can go on where they stopped.

A second run of a pass is right, but may find more to do and so give another file. An edit, on the other hand, needs all
the passes, as only they make an op fit to run. So the history counts only while its digest is the module's.
"""

import hashlib
from collections.abc import Sequence
from functools import cache

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Attribute, SSAValue

from ..dialects.constants import sidecar
from ..dialects.prim import Constant
from ..dialects.prim.records import RecordAttr
from .settings import IN_IR, options_of, record

HISTORY = "prim.history"


def of(module: ModuleOp) -> list[str]:
    """The passes that have run since the last edit."""
    found = record(module, HISTORY)
    return str(found.get("passes", "")).split(",") if found and found.get("digest") == _digest(module) else []


def take(module: ModuleOp) -> list[str]:
    """Likewise, from a module that is about to change."""
    passes = of(module)
    module.attributes.pop(HISTORY, None)
    return passes


def write(module: ModuleOp, passes: Sequence[str]) -> None:
    if passes:
        module.attributes[HISTORY] = RecordAttr.of({"passes": ",".join(passes), "digest": _digest(module)})


def _digest(module: ModuleOp) -> str:
    """Of the options and the ops, without names, locations and the data of weights."""
    options = options_of(module)
    obeyed = {name: getattr(options, name) for name in IN_IR if name != "debug_info"}
    words = [str(obeyed | {"target": options.target.partition(":")[0]})]
    numbers: dict[SSAValue, int] = {}
    text_of = cache(Attribute.__str__)
    for op in module.body.walk():
        operands = [numbers.setdefault(value, len(numbers)) for value in (*op.operands, *op.results)]
        words += [op.name, str(operands), *map(text_of, op.result_types)]
        if not isinstance(op, Constant):
            words += [f"{name}={text_of(value)}" for name, value in sorted(op.properties.items())]
        elif op.blob.size <= sidecar.LARGEST_LITERAL and not isinstance(op.blob, sidecar.Elided):
            words.append(op.blob.digest)
    return hashlib.sha256(" ".join(words).encode()).hexdigest()[:16]
