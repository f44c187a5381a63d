"""The table of our own expansions, and the choice between them and torch's."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from torch._decomp import decomposition_table
from torch._ops import OpOverload

from ...dialects.errors import require
from ...ir.torch_bridge import op_name

Expansion = Callable[..., Any]
ExpansionT = TypeVar("ExpansionT", bound=Expansion)

EXPANSIONS: dict[str, Expansion] = {}


def expands(*names: str) -> Callable[[ExpansionT], ExpansionT]:
    """Register a function, written in torch, for ops by name. It may call ops of the dialect and other expansions."""

    def register(function: ExpansionT) -> ExpansionT:
        EXPANSIONS.update({name if name.startswith("prims.") else f"aten.{name}": function for name in names})
        return function

    return register


def expansion_of(op: OpOverload) -> Expansion | None:
    if op_name(op) in EXPANSIONS:
        return EXPANSIONS[op_name(op)]
    if op._can_decompose():
        return op.decompose
    # torch's expansions end in `prims` ops, each of which knows its aten form.
    return getattr(op, "impl_aten", None) or decomposition_table.get(op)


def static_sizes(sizes: Sequence[Any], what: str = "its spatial sizes") -> list[int]:
    require(all(isinstance(size, int) for size in sizes), f"{what} must be static")
    return list(sizes)
