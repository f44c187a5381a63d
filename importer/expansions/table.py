"""The table of our own expansions, and the choice between them and torch's."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import torch
from torch import Tensor

from ...base.errors import require
from ...base.torch_internals import OpOverload, can_decompose, decomposition_table
from ...ir.torch_bridge import op_name

Expansion = Callable[..., Any]
ExpansionT = TypeVar("ExpansionT", bound=Expansion)

EXPANSIONS: dict[str, Expansion] = {}
PRECONDITIONS: dict[str, Expansion] = {}


def expands(*names: str) -> Callable[[ExpansionT], ExpansionT]:
    """Register a function, written in torch, for ops by name. It may call ops of the dialect and other expansions.

    An op outside aten is named as in `torchvision::nms`. One that writes to an argument must do so here too.
    """

    def register(function: ExpansionT) -> ExpansionT:
        EXPANSIONS.update({name.replace("::", ".") if "::" in name else f"aten.{name}": function for name in names})
        return function

    return register


def requires(*names: str) -> Callable[[ExpansionT], ExpansionT]:
    """Register a function that takes an aten op's arguments, and calls `check` with what eager demands of them."""

    def register(function: ExpansionT) -> ExpansionT:
        PRECONDITIONS.update({f"aten.{name}": function for name in names})
        return function

    return register


def check(condition: Tensor, message: str) -> None:
    """Fails the call unless every element is true."""
    torch.ops.aten._assert_async.msg(condition, message)


def expansion_of(op: OpOverload) -> Expansion | None:
    if op_name(op) in EXPANSIONS:
        return EXPANSIONS[op_name(op)]
    if can_decompose(op):
        return op.decompose
    # torch's expansions end in `prims` ops, each of which knows its aten form.
    return getattr(op, "impl_aten", None) or decomposition_table.get(op)


def static_sizes(sizes: Sequence[Any], what: str = "its spatial sizes") -> list[int]:
    require(all(isinstance(size, int) for size in sizes), f"{what} must be static")
    return list(sizes)


def while_loop(condition: Callable[..., Tensor], body: Callable[..., Sequence[Tensor]], *carried: Tensor) -> Any:
    """torch.while_loop without its tracer. The functions may use any tensor around them, and write to none."""
    return torch.ops.higher_order.while_loop(lambda *each: [condition(*each)], body, carried, ())


def for_each(count: Any, body: Callable[..., Sequence[Tensor]], *carried: Tensor) -> Any:
    """A loop whose body first takes the round's number, as a tensor of one element."""
    first = torch.zeros(1, dtype=torch.long)
    return while_loop(lambda i, *_: i < count, lambda i, *each: (i + 1, *body(i, *each)), first, *carried)[1:]


def is_empty(x: Tensor) -> bool:
    """Whether a fixed size is 0. Asking of one that varies would tie the result to the example."""
    return any(isinstance(size, int) and size == 0 for size in x.shape)
