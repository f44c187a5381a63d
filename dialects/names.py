"""Checking the names by which patterns speak of ops. A misspelt one would otherwise just never match."""

from collections.abc import Iterable
from difflib import get_close_matches
from functools import cache

from .aten import Aten
from .prim import Prim
from .xnnpack import Xnnpack

_OURS = (Aten, Prim, Xnnpack)
_NAMES = frozenset(op.name for dialect in _OURS for op in dialect.operations)


def unknown_op(name: object, known: Iterable[str]) -> ValueError:
    known = sorted(known)
    overloads = [each for each in known if each.startswith(f"{name}.") or each.endswith(f".{name}")]
    near = overloads or get_close_matches(str(name), known)
    return ValueError(f"there is no op {name!r}" + f"; did you mean {' or '.join(near)}?" * bool(near))


@cache
def require_known(names: tuple[str, ...]) -> None:
    """Raises ValueError unless each names an op of our dialects, or of another that xDSL knows."""
    for name in names:
        if name not in _NAMES and not _is_of_another_dialect(name):
            raise unknown_op(name, _NAMES)


def _is_of_another_dialect(name: str) -> bool:
    from xdsl.universe import Universe

    prefix = str(name).partition(".")[0]
    load = None if any(prefix == each.name for each in _OURS) else Universe.get_multiverse().all_dialects.get(prefix)
    return bool(load) and any(op.name == name for op in load().operations)
