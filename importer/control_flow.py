"""Branches and loops, as regions. A body is a function on variables: an fx graph, or part of an expansion."""

from collections.abc import Callable, Sequence
from typing import Any

from xdsl.ir import Block

from ..base.errors import CompileError, require
from ..dialects import prim
from ..dialects.dtypes import BOOL, I64
from ..dialects.shapes import compatible
from ..dialects.sizes import Dim, bounds
from ..dialects.types import Value, dtype, shape, with_shape
from ..ir.builder import Builder
from ..ir.inserter import retype
from ..ir.locations import Origin
from .functionalize import Variable
from .sizes.scalars import Number

Body = Callable[..., Sequence[Any]]


class _Operands:
    """What a region is given. It gets variables of its own, so that its writes do not rebind those outside."""

    def __init__(self, b: Builder, operands: Sequence[Any]):
        self.b, self.operands = b, operands
        self.before = {each: each.read(b) for each in operands if isinstance(each, Variable)}

    def call(self, body: Body, *first: Variable) -> tuple[Sequence[Any], dict[Variable, Value]]:
        """The body's results, and the new values of the operands that it writes to."""
        own = {each: Variable(value, each.fake) for each, value in self.before.items()}
        initial = [each.read(self.b) for each in first]
        results = body(*first, *(own[each] if isinstance(each, Variable) else each for each in self.operands))
        if [each.read(self.b) for each in first] != initial:
            raise self.refusal("writes to a tensor that the loop carries or steps through; clone it")
        after = {each: copy.read(self.b) for each, copy in own.items()}
        written = {each: value for each, value in after.items() if value is not self.before[each]}
        roots = [each.root for each in self.operands if isinstance(each, Variable)]
        if any(roots.count(each.root) > 1 or each.repeats_elements for each in written):
            raise self.refusal("writes to an operand that overlaps another or itself; clone it")
        return results, written

    def refusal(self, reason: str) -> CompileError:
        return CompileError(f"the branch or loop at {Origin.at(self.b.location)} {reason}")


def _flag(b: Builder, item: Variable | Number | bool) -> Value:
    if isinstance(item, Variable):
        return b.cast(item.read(b), BOOL)
    return item.value if isinstance(item, Number) else b.tensor(item, BOOL)


def cond(
    b: Builder,
    predicate: Any,
    bodies: Sequence[Body],
    operands: Sequence[Any],
    new_count: Callable[[float, float], Dim],
) -> list[Variable]:
    """What either branch writes to is a further result. Where the branches differ in a size, the result has its own."""

    def either(one: Dim, other: Dim) -> Dim:
        lows, highs = zip(bounds(one), bounds(other))
        return one if one == other else new_count(min(lows), max(highs))

    flag, given = _flag(b, predicate), _Operands(b, operands)
    outputs: dict[Block, list[Value]] = {}
    writes: dict[Block, dict[Variable, Value]] = {}
    results: Sequence[Any] = ()
    for body in bodies:
        with b.inside(block := Block()):
            results, writes[block] = given.call(body)
            require(all(isinstance(each, Variable) for each in results), "its branches must return tensors")
            outputs[block] = [each.read(b) for each in results]
    written = [each for each in given.before if any(each in after for after in writes.values())]
    for block, after in writes.items():
        outputs[block] += [after.get(each, given.before[each]) for each in written]
    values = b.with_regions(prim.Cond, [flag], outputs)
    for value, one, other in zip(values[: len(results)], *outputs.values()):
        retype(value, with_shape(one, map(either, shape(one), shape(other))))
    for variable, value in zip(written, values[len(results) :]):
        variable.write(b, value)
    return [Variable(value, each.fake) for value, each in zip(values, results)]


class _Loop:
    """A prim.while_loop in the making. What it must carry is partly known only once its body is."""

    def __init__(self, b: Builder, operands: Sequence[Any]):
        self.b, self.given = b, _Operands(b, operands)
        self.condition, self.body = Block(), Block()
        self.initial: list[Value] = []

    def carry(self, initial: Value) -> tuple[Value, Value]:
        """The value as the condition and as the body see it."""
        self.initial.append(initial)
        in_condition = self.condition.insert_arg(initial.type, len(self.condition.args))
        return in_condition, self.body.insert_arg(initial.type, len(self.body.args))

    def finish(self, flag: Value, following: list[Value], written: dict[Variable, Value]) -> Sequence[Value]:
        """An operand that the body writes to is carried too."""
        for variable in written:
            old = self.given.before[variable]
            for block, new in zip((self.condition, self.body), self.carry(old)):
                old.replace_uses_with_if(new, lambda use, block=block: block.is_ancestor(use.operation))
            flag = self.condition.args[-1] if flag is old else flag
            following = [self.body.args[-1] if each is old else each for each in following]
        following = [*following, *written.values()]
        pairs = zip(self.initial, following, strict=True)
        require(all(compatible(old.type, new.type) for old, new in pairs), "what it carries changes its type")
        results = self.b.with_regions(prim.WhileLoop, self.initial, {self.condition: [flag], self.body: following})
        for result, initial in zip(results, self.initial):
            retype(result, initial.type)
        for variable, value in zip(written, results[len(results) - len(written) :]):
            variable.write(self.b, value)
        return results


def while_loop(
    b: Builder, condition: Body, body: Body, carried: Sequence[Variable], operands: Sequence[Any]
) -> list[Variable]:
    loop, fakes = _Loop(b, operands), [each.fake for each in carried]
    for each in carried:
        loop.carry(each.read(b))
    with b.inside(loop.condition):
        (answer,), written = loop.given.call(condition, *map(Variable, loop.condition.args, fakes))
        if written:
            raise loop.given.refusal("writes to a tensor in its condition; do that in its body")
        flag = _flag(b, answer)
    with b.inside(loop.body):
        results, written = loop.given.call(body, *map(Variable, loop.body.args, fakes))
        following = [each.read(b) for each in results]
    return list(map(Variable, loop.finish(flag, following, written), fakes))


def scan(
    b: Builder, body: Body, carried: Sequence[Variable], sequences: Sequence[Variable], operands: Sequence[Any]
) -> list[Variable]:
    """The body takes the carried tensors and a row of each sequence, and gives the next carried ones and rows."""
    loop, sources = _Loop(b, operands), [each.read(b) for each in sequences]
    states = [Variable(loop.carry(each.read(b))[1], each.fake) for each in carried]
    count = shape(sources[0])[0]
    steps, (done, step) = b.tensor(count, I64), loop.carry(b.array([0], I64))
    with b.inside(loop.condition):
        flag = b.compare("lt", done, steps)
    with b.inside(loop.body):
        rows = [b.split_axis(b.index_select(each, 0, step), 0) for each in sources]
        fakes = [each.fake.new_empty(each.fake.shape[1:]) for each in sequences]
        results, written = loop.given.call(body, *states, *map(Variable, rows, fakes))
        values = [each.read(b) for each in results]
        following = [*values[: len(carried)], b.add(step, 1)]
    for row in values[len(carried) :]:
        _, stacked = loop.carry(b.full((count, *shape(row)), 0, dtype(row)))
        with b.inside(loop.body):
            following.append(b.put_rows(stacked, 0, step, b.unsqueeze(row, 0)))
    finals = list(loop.finish(flag, following, written))
    del finals[len(carried)]  # the counter
    stacks = [each.fake.new_empty(sequences[0].fake.shape[0], *each.fake.shape) for each in results[len(carried) :]]
    return list(map(Variable, finals, [*(each.fake for each in carried), *stacks]))
