"""What a compiled model runs where, and why."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from xdsl.dialects.builtin import ModuleOp, StringAttr
from xdsl.dialects.func import FuncOp
from xdsl.ir import Attribute, Operation

from ..dialects import prim, xnnpack
from ..dialects.aten import AtenOp
from ..dialects.constant import blob_of
from ..dialects.locations import Origin
from ..dialects.methods import methods
from ..dialects.sizes import largest
from ..dialects.types import dtype, is_tensor, members, nbytes, shape
from ..transforms.patterns import DECLINED, Options, why_declined
from ..transforms.speed.targets import resolve
from .pte import read_plans

Place = Literal["xnnpack", "kernel", "view", "size"]
_MOST_REASONS = 8


@dataclass(frozen=True)
class OpReport:
    op: str
    runs_on: Place
    """A view shares its input's memory, and `size` is arithmetic on sizes. Neither touches a tensor's data."""
    reason: str
    """Why it is not on XNNPACK; for an op on XNNPACK, why it is not quantized."""
    module: str
    file: str
    line: int
    result: str
    result_bytes: int
    weight_bytes: int

    @property
    def where(self) -> str:
        """A library's file is named from its package on."""
        return str(Origin("", self.module, self.file.rpartition(f"-packages{os.sep}")[2], self.line))


@dataclass(frozen=True)
class MethodReport:
    name: str
    delegate_calls: int
    ops: list[OpReport]
    arena_bytes: int
    """Planned memory for inputs, outputs and what passes between calls. XNNPACK's own workspace comes on top."""
    state_bytes: int
    kernels: list[str]
    """The kernels that an app must link."""

    def on(self, place: Place) -> list[OpReport]:
        return [each for each in self.ops if each.runs_on == place]

    def summary(self, most_reasons: int | None = _MOST_REASONS) -> Iterator[str]:
        inside, outside = self.on("xnnpack"), self.on("kernel")
        yield (
            f"{self.name}: {counted(len(inside), 'op')} on XNNPACK in {counted(self.delegate_calls, 'delegate call')}, "
            f"{len(outside) or 'none'} outside"
        )
        yield from _reasons(outside, most_reasons)
        if floats := [each for each in inside if each.reason]:
            yield f"  {counted(len(floats), 'quantized op')} on XNNPACK in float:"
            yield from _reasons(floats, most_reasons)


@dataclass(frozen=True)
class Report:
    target: str
    file_bytes: int
    seconds: float
    """From the exported program to the bytes of the file."""
    methods: list[MethodReport]
    quantization: str | None

    def __str__(self) -> str:
        return "\n".join([*(line for each in self.methods for line in each.summary()), *self.totals()])

    def totals(self) -> Iterator[str]:
        if self.quantization:
            yield self.quantization
        yield f"{in_units(self.file_bytes)}, tuned for {self.target}, compiled in {self.seconds:.2f} s"


def report_of(module: ModuleOp, buffer: bytes, options: Options, seconds: float, quantization: object) -> Report:
    described = [
        MethodReport(
            plan.name,
            sum(isinstance(op, xnnpack.Subgraph) for op in method.walk()),
            [describe(op) for op in running_ops(method)],
            plan.arenas[0],
            sum(plan.arenas[1:]),
            sorted(plan.kernels),
        )
        for method, plan in zip(methods(module), read_plans(buffer))
    ]
    summary = None if quantization is None else str(quantization)
    return Report(resolve(options.target).name, len(buffer), seconds, described, summary)


def running_ops(method: FuncOp) -> list[Operation]:
    return [op for op in method.walk() if isinstance(op, xnnpack.Node | AtenOp | prim.ScalarOp)]


def place_of(op: Operation) -> Place:
    if isinstance(op, xnnpack.Node):
        return "xnnpack"
    if isinstance(op, prim.ScalarOp) or op.name.startswith("aten.sym_"):
        return "size"
    return "view" if op.name == "aten.view" else "kernel"


def describe(op: Operation) -> OpReport:
    place, origin, declined = place_of(op), Origin.of(op), op.attributes.get(DECLINED)
    inside = declined.data if place == "xnnpack" and isinstance(declined, StringAttr) else ""
    tensors = [type for result in op.results for type in members(result.type) if is_tensor(type)]
    weights = {blob for blob in map(blob_of, op.operands) if blob is not None}
    return OpReport(
        op.name,
        place,
        why_declined(op) if place == "kernel" else inside,
        origin.module,
        origin.file,
        origin.line,
        ", ".join(map(type_text, tensors)),
        sum(map(nbytes, tensors)),
        sum(blob.nbytes for blob in weights),
    )


def type_text(type: Attribute) -> str:
    dims = (str(dim) if isinstance(dim, int) else f"<={largest(dim)}" for dim in shape(type))
    return f"{dtype(type)}[{', '.join(dims)}]"


def _reasons(ops: Sequence[OpReport], most: int | None) -> Iterator[str]:
    counts = Counter((each.op, each.reason) for each in ops)
    first = {(each.op, each.reason): each for each in reversed(ops)}
    for (op, reason), count in counts.most_common(most):
        yield f"  {count} x {op}: {reason} ({'first at ' if count > 1 else ''}{first[op, reason].where})"
    if most is not None and len(counts) > most:
        yield f"  and {counted(len(counts) - most, 'more kind')}; `xdsl-xnnpack explain` lists them all"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def in_units(size: int) -> str:
    for unit, scale in (("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if size >= scale:
            return f"{size / scale:.1f} {unit}"
    return f"{size} B"
