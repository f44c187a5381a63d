"""Looking at an op's neighbours."""

from typing import Any

from ...base.errors import Declined, require
from ...dialects import prim
from ...dialects.names import require_known
from ...dialects.types import Value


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


def producer(value: Value | None, *names: str) -> Any:
    """The op that makes a value, if it has one of these names; else None."""
    require_known(names)
    return value.owner if value is not None and getattr(value.owner, "name", None) in names else None


def sole_producer(value: Value | None, *names: str) -> Any:
    """Likewise, if nothing but one op uses the value, and in the same block: work must not move into a loop."""
    made = producer(value, *names)
    return made if value and made and [user.parent for user in users(value)] == [made.parent] else None


def users(value: Value) -> list[Any]:
    return list(dict.fromkeys(use.operation for use in value.uses))


def matched(found: Any) -> Any:
    """Decline without a reason: the op is not of the form that the pattern looks for."""
    if not found:
        raise Declined
    return found
