"""A module's methods, and the attributes that say how a caller's values map to their arguments and results."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from xdsl.dialects.builtin import ArrayAttr, DictionaryAttr, IntegerAttr, ModuleOp, StringAttr
from xdsl.dialects.func import FuncOp
from xdsl.ir import Attribute

from ..dialects import prim
from ..dialects.sizes import Dim, symbol
from ..dialects.types import DimsAttr, dtype, shape, tensor_type

CHANNELS_LAST = "prim.channels_last"
"""On an argument: the caller passes a channels-last NCHW tensor, and the argument is its memory, as NHWC."""
WRITES_INPUT = "prim.writes_input"
"""On a result: it is the new value of the argument with this index."""
INPUTS = "prim.inputs"
"""On a method: how arguments nest, as the Python literal `(args, kwargs)` with argument indices for leaves."""
OUTPUTS = "prim.outputs"
"""On a method: how results nest, likewise. Written inputs are not counted."""
ASSUMES = "prim.assumes"
"""On a method: conditions on its inputs' sizes, without which a call fails."""
IN_CHUNKS = "prim.in_chunks"
"""On a method of a sequence [1, n, ...] and its position [1]: a caller may pass this many elements, which is more than
the type allows. The body runs on one chunk after another, each at its own position, and the last gives the
results."""
KEEPS_INPUT = "prim.keeps_input"
"""On a method whose last argument is a position [1]: the argument with this index is the same from one call at position
0 to the next. A .pte copies it then and in its first call, and no other call reads what the caller passes."""
CONSTANT = "prim.constant_method"
"""On a method: it only tells a runner about the model."""


@dataclass(frozen=True)
class Assumption:
    condition: str
    where: str
    """The line of the model that asserts it, if one does."""
    slack: Dim | None = None
    """A size that is negative where the condition fails, which the file tests on entry. Older IR may have none."""

    def attribute(self) -> DictionaryAttr:
        slack = {} if self.slack is None else {"slack": DimsAttr((self.slack,))}
        return DictionaryAttr({"condition": StringAttr(self.condition), "at": StringAttr(self.where), **slack})


def assumptions(method: FuncOp) -> list[Assumption]:
    listed: Any = method.attributes.get(ASSUMES, ())
    fields = ({key: each.data for key, each in entry.data.items()} for entry in listed)
    return [Assumption(each["condition"], each["at"], *each.get("slack", ())) for each in fields]


def assume(method: FuncOp, further: Iterable[Assumption]) -> None:
    if every := dict.fromkeys([*assumptions(method), *further]):
        method.attributes[ASSUMES] = ArrayAttr(each.attribute() for each in every)


def methods(module: ModuleOp) -> list[FuncOp]:
    return [op for op in module.ops if isinstance(op, FuncOp) and op.body.blocks]


def method_named(module: ModuleOp, name: str) -> FuncOp:
    (found,) = (each for each in methods(module) if each.sym_name.data == name)
    return found


def _marked(attributes: ArrayAttr[DictionaryAttr] | None, key: str) -> dict[int, Attribute]:
    return {index: each.data[key] for index, each in enumerate(attributes or ()) if key in each.data}


def channels_last_inputs(method: FuncOp) -> set[int]:
    return set(_marked(method.arg_attrs, CHANNELS_LAST))


def longest_sequence(method: FuncOp) -> int | None:
    """For a method that runs in chunks."""
    mark = method.attributes.get(IN_CHUNKS)
    return mark.value.data if isinstance(mark, IntegerAttr) else None


def kept_input(method: FuncOp) -> int | None:
    mark = method.attributes.get(KEEPS_INPUT)
    return mark.value.data if isinstance(mark, IntegerAttr) else None


def passed_types(method: FuncOp) -> list[Attribute]:
    """What a caller may pass for each argument."""
    types = list(method.body.block.arg_types)
    if most := longest_sequence(method):
        types[0] = tensor_type((1, symbol("length", 1, most), *shape(types[0])[2:]), dtype(types[0]))
    return types


def written_inputs(method: FuncOp) -> list[int]:
    """For each leading result that returns a written input, the index of that input."""
    marks = _marked(method.res_attrs, WRITES_INPUT).values()
    return [mark.value.data for mark in marks if isinstance(mark, IntegerAttr)]


def nesting(method: FuncOp, key: str) -> str | None:
    attribute = method.attributes.get(key)
    return attribute.data if isinstance(attribute, StringAttr) else None


def shared_state(module: ModuleOp) -> list[dict[FuncOp, prim.ReadState]]:
    """For each buffer that several methods use and one of them writes, the read of it in each of them."""
    written: set[str] = set()
    reads: defaultdict[str, dict[FuncOp, prim.ReadState]] = defaultdict(dict)
    for method in methods(module):
        for op in method.walk():
            if isinstance(op, prim.ReadState):
                reads[op.key][method] = op
            elif isinstance(op, prim.WriteState):
                written.add(op.key)
    return [by_method for key, by_method in reads.items() if len(by_method) > 1 and key in written]
