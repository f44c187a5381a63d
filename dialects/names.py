"""Checking the names by which patterns speak of ops. A misspelt one would otherwise just never match."""

from collections.abc import Iterable
from difflib import get_close_matches
from functools import cache

from xdsl.ir import Operation
from xdsl.traits import OpTrait

from .aten import Aten, having
from .prim import Prim
from .xnnpack import Xnnpack

OpKind = str | type[Operation] | type[OpTrait]
"""An op's name or class, a base class of ops, or a trait of aten ops."""

_OURS = (Aten, Prim, Xnnpack)
_NAMES = frozenset(op.name for dialect in _OURS for op in dialect.operations)


def unknown_op(name: object, known: Iterable[str]) -> ValueError:
    known = sorted(known)
    overloads = [each for each in known if each.startswith(f"{name}.") or each.endswith(f".{name}")]
    near = overloads or get_close_matches(str(name), known)
    return ValueError(f"there is no op {name!r}" + f"; did you mean {' or '.join(near)}?" * bool(near))


@cache
def names_of(kinds: tuple[OpKind, ...]) -> tuple[str, ...]:
    """Raises ValueError for a name that is no op of our dialects, or of another that xDSL knows."""
    return tuple(dict.fromkeys(name for kind in kinds for name in _names_of(kind)))


def _names_of(kind: OpKind) -> Iterable[str]:
    if isinstance(kind, str):
        if kind not in _NAMES and not _is_of_another_dialect(kind):
            raise unknown_op(kind, _NAMES)
        return [kind]
    if issubclass(kind, OpTrait):
        return having(kind)
    return [op.name for dialect in _OURS for op in dialect.operations if issubclass(op, kind)] or [kind.name]


def _is_of_another_dialect(name: str) -> bool:
    from xdsl.universe import Universe

    prefix = str(name).partition(".")[0]
    load = None if any(prefix == each.name for each in _OURS) else Universe.get_multiverse().all_dialects.get(prefix)
    return bool(load) and any(op.name == name for op in load().operations)
