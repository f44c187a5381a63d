"""The options that a module carries, so that IR from any stage compiles the same way with no flags."""

from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache
from typing import Any

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from ..base.errors import CompileError, UsageError
from ..dialects.prim.records import RecordAttr
from ..targets import backends, cpus
from ..targets.backends import Backend
from ..targets.options import Options, described

OPTIONS, PLAN, TIMINGS = "prim.options", "prim.plan", "prim.timings"
IN_IR = tuple(each.name for each, about in described(Options) if about.in_ir)


def record(module: Operation, name: str) -> dict[str, Any] | None:
    if (found := module.attributes.get(name)) is None:
        return None
    if not isinstance(found, RecordAttr):
        raise CompileError(f"the module's {name} must be a #prim.record")
    return found.entries


def options_of(module: Operation) -> Options:
    """What it does not state has the default."""
    found = module.attributes.get(OPTIONS)
    return _options(found if isinstance(found, RecordAttr) else RecordAttr.of(record(module, OPTIONS) or {}))


def backends_of(module: Operation) -> list[Backend]:
    return backends.in_order(options_of(module).backend_names)


def settle(module: ModuleOp, given: Mapping[str, object]) -> Options:
    """Adds to the module's options, and gives them all. One that it states otherwise is an error."""
    stated, before = record(module, OPTIONS) or {}, options_of(module)
    after = replace(before, **given)
    for name in stated.keys() & given.keys():
        old, new = getattr(before, name), getattr(after, name)
        if new is not None and old != new and not (name == "target" and cpus.are_alike(old, new)):
            raise CompileError(
                f"this IR was made with {name}={old!r}, which conflicts with {name}={new!r}; "
                "leave that option out, or start from the model or from IR that `import` wrote"
            )
    # None chooses nothing.
    added = {name: getattr(after, name) for name in IN_IR if name in given and given[name] is not None} | stated
    if added:
        module.attributes[OPTIONS] = RecordAttr.of({name: added[name] for name in IN_IR if name in added})
    return replace(options_of(module), **{name: value for name, value in given.items() if name not in IN_IR})


def settle_all(module: ModuleOp, pin_host: bool = False) -> None:
    """From here on the defaults count as chosen. Finding out what the host is takes torch, which is slow to import."""
    options = options_of(module)
    stated = {name: value for name in IN_IR if (value := getattr(options, name)) is not None}
    module.attributes[OPTIONS] = RecordAttr.of(stated | {"target": cpus.pinned(options.target)} if pin_host else stated)


def inherit(part: ModuleOp, whole: Operation) -> None:
    """For ops that were cut out of a module, and are to be lowered as they would have been there."""
    part.attributes.update({name: whole.attributes[name] for name in (OPTIONS, TIMINGS) if name in whole.attributes})


@lru_cache
def _options(stated: RecordAttr) -> Options:
    if unknown := stated.entries.keys() - IN_IR:
        raise CompileError(f"the module has the unknown option {min(unknown)!r}; a later release may have written it")
    try:
        return Options(**stated.entries)
    except UsageError as error:
        raise CompileError(f"in the module's options, {error}") from None
