"""The error that lists every op that cannot run, with the user's lines."""

from collections import Counter
from collections.abc import Iterable

from xdsl.dialects.builtin import StringAttr
from xdsl.ir import Operation

from ..base.errors import CompileError
from ..dialects import prim
from .locations import Origin

_MOST_LISTED = 50


def refuse(refused: Iterable[tuple[Operation, str]]) -> None:
    """Raise CompileError if there is any (op, reason)."""
    named = ((op.op if isinstance(op, prim.Unsupported) else op.name, op, reason) for op, reason in refused)
    lines = Counter(f"  {name} at {Origin.of(op)}: {reason}" for name, op, reason in named)
    if not lines:
        return
    listed = [line + (f" ({count} times)" if count > 1 else "") for line, count in lines.items()]
    more = [f"  and {len(listed) - _MOST_LISTED} more"] if len(listed) > _MOST_LISTED else []
    heading = "1 op cannot" if lines.total() == 1 else f"{lines.total()} ops cannot"
    raise CompileError("\n".join([f"{heading} be compiled:", *listed[:_MOST_LISTED], *more]))


DECLINED = "declined"
"""The attribute that says why the last pattern that could have taken an op did not."""


def why_declined(op: Operation) -> str:
    reason = op.attributes.get(DECLINED)
    return reason.data if isinstance(reason, StringAttr) else "XNNPACK has no such operator"
