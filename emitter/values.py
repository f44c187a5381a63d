"""The table of values of one method: tensors with their storage, numbers and lists."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from ..dialects.dtypes import DType
from ..dialects.errors import CompileError
from ..ir.sizes import Shape, is_static, largest
from ..targets.formats.tables import ABSENT, Table, union
from .memory import Buffer

_NULL, _INT, _BOOL, _DOUBLE, _TENSOR, _STRING, _INTS, _DOUBLES, _BOOLS, _TENSORS, _OPTIONAL_TENSORS = range(1, 12)
_LARGEST_SIZE = 2**31 - 1


@dataclass
class Tensor:
    shape: Shape
    dtype: DType
    buffer: Buffer | None = None
    """Planned memory. A view of varying size has that of its base, but gets its address at run time."""
    data: int = 0
    """For a constant, its index in the constant segment; for state, that of its initial bytes."""
    planned: bool = True
    channels_last: bool = False

    def table(self) -> Table:
        sizes = [largest(dim) for dim in self.shape]
        if self.dtype.scalar_type is None or max(sizes, default=0) > _LARGEST_SIZE:
            raise CompileError(f"the runtime cannot hold a tensor of {self.dtype} with the sizes {sizes}")
        allocation = ABSENT
        if self.buffer and self.planned:
            high, low = divmod(self.buffer.offset, 1 << 32)
            allocation = ("", Table(("I", self.buffer.arena), ("I", low), ("I", high)))
        return Table(
            ("b", self.dtype.scalar_type),
            ("i", 0),
            ("[i]", sizes),
            ("[B]", (0, 2, 3, 1) if self.channels_last else range(len(sizes))),
            ("?", False),
            ("I", self.data),
            allocation,
            ("b", 0),
            ("b", 0 if is_static(self.shape) else 1),
        )


class Values:
    def __init__(self) -> None:
        self.entries: list[Tensor | tuple[int, Table]] = []
        self._literals: dict[str, int] = {}

    def add(self, entry: Tensor | tuple[int, Table]) -> int:
        self.entries.append(entry)
        return len(self.entries) - 1

    def tensor(self, index: int) -> Tensor | None:
        entry = self.entries[index]
        return entry if isinstance(entry, Tensor) else None

    def is_null(self, index: int) -> bool:
        entry = self.entries[index]
        return isinstance(entry, tuple) and entry[0] == _NULL

    def variable(self, initial: Any) -> int:
        """A number that an instruction or the caller may overwrite."""
        match initial:
            case None:
                return self.add((_NULL, Table()))
            case bool():
                return self.add((_BOOL, Table(("?", initial))))
            case int():
                return self.add((_INT, Table(("q", initial))))
            case float():
                return self.add((_DOUBLE, Table(("d", initial))))
        return self.add((_STRING, Table(("", initial))))

    def literal(self, value: Any) -> int:
        if repr(value) not in self._literals:
            self._literals[repr(value)] = self.variable(value)
        return self._literals[repr(value)]

    def list_of(self, kind: str, items: list[Any], optional_items: bool = False) -> int:
        """Floats and bools are given as they are; ints and tensors as value indices."""
        if kind == "tensor":
            return self.add((_OPTIONAL_TENSORS if optional_items else _TENSORS, Table(("[i]", items))))
        code, vector = {"int": (_INTS, "[q]"), "float": (_DOUBLES, "[d]"), "bool": (_BOOLS, "[?]")}[kind]
        return self.add((code, Table((vector, items))))

    def tables(self) -> list[Table]:
        entries = ((_TENSOR, each.table()) if isinstance(each, Tensor) else each for each in self.entries)
        return [Table(*union(*entry)) for entry in entries]
