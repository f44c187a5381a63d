"""A run of consecutive ops of a method, cut out as a module of its own with the inputs that it had."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp, ReturnOp
from xdsl.ir import Block, Operation, Region

from ...dialects import prim
from ...dialects.regions import captured
from ...dialects.types import Value, is_encoded, is_tensor
from ...interpreter import Machine
from ...ir import methods
from ...ir.settings import inherit


@dataclass(frozen=True)
class Window:
    module: ModuleOp
    inputs: list[Any]
    expected: list[Any]


class Trace:
    """Every value of a method in the last of some calls."""

    def __init__(self, module: ModuleOp, method: str, calls: Sequence[Sequence[Any]]):
        self.values: dict[Value, Any] = {}
        self._function = methods.method_named(module, method)
        machine = Machine(module, self._record)
        for flat in calls:
            machine(*flat, method=method)
        channels_last = methods.channels_last_inputs(self._function)
        for value, given in zip(self._function.args, calls[-1]):
            self.values[value] = given.permute(0, 2, 3, 1) if value.index in channels_last else given
        apart = prim.Constant | prim.ReadState | prim.WriteState | ReturnOp
        self.ops = [op for op in self._function.body.block.ops if not isinstance(op, apart)]

    def _record(self, op: Operation, results: tuple[Any, ...]) -> None:
        if not isinstance(op, prim.Constant):
            self.values.update(zip(op.results, results))

    def window(self, start: int, stop: int, only: int | None = None) -> Window:
        """Returns each tensor of ops[start:stop] that is needed later, or `only` that one of them."""
        inside, earlier = set(self.ops[start:stop]), set(self.ops[:stop])
        within = {each for op in earlier for each in op.walk()}
        made = [value for op in self.ops[start:stop] for value in op.results if _is_plain(value)]
        outputs = [value for value in made if any(use.operation not in within for use in value.uses)]
        outputs = outputs if only is None else [outputs[only]]

        # Constants, sizes, tuples and quantized tensors cannot be arguments, so their producers come along.
        needed: set[Operation] = set()
        arguments: dict[Value, None] = {}
        pending = list(outputs)
        while pending:
            value = pending.pop()
            op = value.owner
            if isinstance(op, Block) or (op not in inside and _is_plain(value) and not isinstance(op, prim.Constant)):
                arguments[value] = None
            elif op not in needed:
                needed.add(op)
                pending += captured(op)

        block = Block(arg_types=[value.type for value in arguments])
        mapping: dict[Value, Value] = dict(zip(arguments, block.args))
        for old, new in mapping.items():
            new.name_hint = old.name_hint
        block.add_ops(op.clone(mapping) for op in self._function.body.block.ops if op in needed)
        block.add_op(ReturnOp(*(mapping[value] for value in outputs)))
        function = FuncOp("forward", (block.arg_types, [value.type for value in outputs]), Region(block))
        inputs = [self.values[value] for value in arguments]
        inherit(module := ModuleOp([function]), self._function.parent_op() or function)
        return Window(module, inputs, [self.values[value] for value in outputs])

    def narrowed(self, fails: Callable[[Window], bool]) -> tuple[Window, Operation] | None:
        """A short window that fails, and its last op, without which nothing before it does."""
        if not fails(self.window(0, len(self.ops))):
            return None
        stop = _edge(0, len(self.ops), lambda stop: fails(self.window(0, stop)))
        start = _edge(stop, 0, lambda start: fails(self.window(start, stop)))
        whole = self.window(start, stop)
        singles = (self.window(start, stop, index) for index in reversed(range(len(whole.expected))))
        op = self.ops[stop - 1]
        taken_from = op.operands[0].owner if isinstance(op, prim.GetItem | prim.ListUnpack) else None
        return next(filter(fails, singles), whole), taken_from if isinstance(taken_from, Operation) else op


def _is_plain(value: Value) -> bool:
    return is_tensor(value) and not is_encoded(value)


def _edge(good: int, bad: int, fails: Callable[[int], bool]) -> int:
    """A position that fails beside one that does not."""
    while abs(bad - good) > 1:
        middle = (good + bad) // 2
        good, bad = (good, middle) if fails(middle) else (middle, bad)
    return bad
