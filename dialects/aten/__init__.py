"""The aten dialect: torch's operators with value semantics, one for each line of `ops.txt`.

`aten.OPS["var.correction"]` is an op class, and so is `aten.VarCorrection`.
"""

from __future__ import annotations

import re
from dataclasses import dataclass
from importlib.resources import files
from typing import TYPE_CHECKING, Any, ClassVar

from xdsl.ir import Dialect

from ...ir.sizes import bounds
from ..schema import SchemaOp, schema_op
from ..types import BoolType, DimsAttr, FloatType, IntType, shape
from .verifiers import check

__all__ = ["OPS", "Aten", "AtenOp"]

REINTERPRETING = ("view.dtype", "view_as_real", "view_as_complex")
"""Ops that give the same bytes another dtype. With static sizes they take no instruction."""
BROADCASTING_KERNELS = ("add.Tensor", "sub.Tensor", "mul.Tensor", "div.Tensor", "le.Tensor")
"""Ops whose kernels have fast paths for broadcasting."""


@dataclass(frozen=True)
class Kernel:
    """The runtime's out-variant of an op."""

    name: str
    arguments: tuple[str, ...]
    """What it takes before its outputs: the op's argument names, or literals for what the dialect leaves out."""


class AtenOp(SchemaOp):
    short_name: ClassVar[str]
    """The name without `aten.`."""
    returns: ClassVar[tuple[str, ...]]
    tags: ClassVar[frozenset[str]]
    kernel: ClassVar[Kernel | None]

    def check(self) -> None:
        check(self)

    def runtime_features(self) -> set[str]:
        if self.short_name in BROADCASTING_KERNELS and _larger_may_have_fewer_axes(self):
            return {"broadcast_to_higher_rank"}
        return set()

    if TYPE_CHECKING:

        def __getattr__(self, argument: str) -> Any: ...


def _larger_may_have_fewer_axes(op: AtenOp) -> bool:
    """As in [4, 8] + [1, 1, 8]: the operand with more axes adds only leading ones, and is itself broadcast."""
    short, long = sorted((shape(each) for each in op.operands), key=len) if len(op.operands) == 2 else ((), ())
    added, aligned = long[: len(long) - len(short)], long[len(long) - len(short) :]
    adds_only_ones = bool(added) and all(bounds(dim)[0] <= 1 for dim in added)
    return adds_only_ones and any(dim != other and bounds(dim)[0] <= 1 for dim, other in zip(aligned, short))


def _define(line: str) -> type[AtenOp]:
    match = re.fullmatch(r"(\S+?)\((.*?)\) -> ([^|]+?)(?: \|((?: \w+)*)(?: kernel=([\w.]+)(?:\((.*)\))?)?)?", line)
    assert match, line
    key, signature, returns, tags, kernel, arguments = match.groups()
    names = re.findall(r"(\w+): ", signature) if arguments is None else re.findall(r"\w+", arguments)
    fields = {
        "name": f"aten.{key}",
        "short_name": key,
        "signature": signature,
        "returns": tuple(returns.split(", ")),
        "tags": frozenset((tags or "").split()),
        "pure": "random" not in (tags or ""),
        "kernel": kernel and Kernel(kernel, tuple(names)),
    }
    class_name = "_" * key.startswith("_") + "".join(word[0].upper() + word[1:] for word in re.findall(r"[^._]+", key))
    return schema_op(type(class_name, (AtenOp,), fields))


_LINES = files(__name__).joinpath("ops.txt").read_text("utf-8").splitlines()
OPS: dict[str, type[AtenOp]] = {op.short_name: op for op in map(_define, (s for s in _LINES if s and s[0] != "#"))}
_BY_CLASS_NAME = {op.__name__: op for op in OPS.values()}

Aten = Dialect("aten", list(OPS.values()), [DimsAttr, IntType, FloatType, BoolType])


def __getattr__(name: str) -> type[AtenOp]:
    if name not in _BY_CLASS_NAME:
        raise AttributeError(f"the aten dialect has no op class {name}")
    return _BY_CLASS_NAME[name]


def tagged(tag: str) -> list[str]:
    """The names of the ops that have a tag."""
    return [op.name for op in OPS.values() if tag in op.tags]
