"""Looking at an op's neighbours."""

from typing import Any, TypeVar, overload

from xdsl.ir import Operation

from ...base.errors import Declined, require
from ...dialects import prim
from ...dialects.names import OpKind, names_of
from ...dialects.types import Value

OpT = TypeVar("OpT", bound=Operation)


def elements(whole: Value) -> list[tuple[int, Value]]:
    """The used values that are taken out of a tuple, with their indices. Declines if it is used in another way."""
    found: list[tuple[int, Value]] = []
    for use in whole.uses:
        user = use.operation
        if isinstance(user, prim.GetItem):
            require(isinstance(user.index, int), "the index is known only at run time")
            found.append((user.index % len(whole.type.types), user.result))
        else:
            require(isinstance(user, prim.ListUnpack), "the tuple is used whole")
            found += enumerate(user.results)
    return [(index, value) for index, value in found if value.first_use is not None]


@overload
def producer(value: Value | None, *ops: type[OpT]) -> OpT | None: ...
@overload
def producer(value: Value | None, *ops: OpKind) -> Any: ...
def producer(value: Value | None, *ops: OpKind) -> Any:
    """The op that makes a value, if it is one of these; else None. Given classes, the result has their type."""
    names = names_of(ops)
    return value.owner if value is not None and getattr(value.owner, "name", None) in names else None


@overload
def sole_producer(value: Value | None, *ops: type[OpT]) -> OpT | None: ...
@overload
def sole_producer(value: Value | None, *ops: OpKind) -> Any: ...
def sole_producer(value: Value | None, *ops: OpKind) -> Any:
    """As `producer`, if nothing but one op uses the value, and in the same block: work must not move into a loop."""
    made = producer(value, *ops)
    return made if value and made and [user.parent for user in users(value)] == [made.parent] else None


def users(value: Value) -> list[Any]:
    """The ops that use a value, each once."""
    return list(dict.fromkeys(use.operation for use in value.uses))


@overload
def matched(found: OpT | None) -> OpT: ...
@overload
def matched(found: object) -> Any: ...
def matched(found: object) -> Any:
    """Gives its argument if that is true. Else it declines without a reason: the op is not of the pattern's form."""
    if not found:
        raise Declined
    return found
