"""The line that `print_declines` prints when a pattern leaves an op alone."""

import traceback
from pathlib import Path

from xdsl.ir import Operation

from ...base.errors import require
from ...dialects.shapes import limit
from ...ir.locations import Origin
from .matching import matched
from .rewriter import Pattern

_RAISING = {each.__code__ for each in (require, matched, limit)}


def describe(pattern: Pattern, op: Operation, declined: Exception) -> str:
    """With the guard's place, and its source where it gives no reason."""
    frames = [each for each in traceback.walk_tb(declined.__traceback__) if each[0].f_code not in _RAISING]
    (guard,) = traceback.StackSummary.extract(iter(frames[-1:]))
    result = f"%{op.results[0].name_hint} = " if op.results and op.results[0].name_hint else ""
    where = f" at {Origin.of(op)}" if Origin.of(op) != Origin() else ""
    reason = str(declined) or guard.line
    return (
        f"{pattern.__name__} declines {result}{op.name}{where}: {reason} ({Path(guard.filename).name}:{guard.lineno})"
    )
