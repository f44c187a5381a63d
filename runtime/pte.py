"""The little that the tools read from a .pte: its methods' inputs, kernels and memory, and named data."""

from __future__ import annotations

import json
import mmap
import os
import struct
from dataclasses import dataclass
from typing import Any

from flatbuffers.table import Table

from ..dialects import dtypes
from ..emitter import signature

_TENSOR = 5
_EXTENDED_HEADER = struct.Struct("<4sIQQ")


@dataclass(frozen=True)
class Plan:
    name: str
    signature: dict[str, Any]
    """As emitter/signature.py writes it. For a file from another compiler, what the plan itself tells."""
    kernels: list[str]
    arenas: list[int]
    """In bytes: activations, and then state if there is any."""


@dataclass(frozen=True)
class Contents:
    plans: list[Plan]
    """Without the second copies that methods with null values have."""
    runtime: str | None
    """The oldest version that runs the file, if the file says."""
    needs_cache_off: bool
    """Whether it is from the first release, whose files are wrong or crash with XNNPACK's weights cache on."""


def read_plans(data: Any) -> list[Plan]:
    return read_contents(data).plans


def read_file(path: str | os.PathLike[str]) -> Contents:
    with open(path, "rb") as stream:
        if not os.fstat(stream.fileno()).st_size:
            return read_contents(b"")
        with mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as data:
            return read_contents(data)


def read_contents(data: Any) -> Contents:
    """Raises ValueError unless the bytes or memory map `data` hold a whole .pte."""
    if data[4:8] != b"ET12":
        hint = "; compile it first" if data[:2] == b"PK" else ""
        raise ValueError(f"this is not a .pte file{hint}" if len(data) else "the file is empty")
    try:
        program = Reader(data, int.from_bytes(data[:4], "little"))
        magic, _, _, base = _EXTENDED_HEADER.unpack(data[8 : 8 + _EXTENDED_HEADER.size])
        base = base if magic == b"eh00" else 0
        spans = [(base + each.number(0, "Q"), each.number(1, "Q")) for each in program.tables(4)]
        if any(start + size > len(data) for start, size in spans if size):
            raise IndexError
        stored: dict[str, Any] = {}
        for entry in program.tables(7):
            if entry.text(0) == signature.KEY:
                start, size = spans[entry.number(1, "I")]
                stored = json.loads(data[start : start + size])
        described = stored["methods"] if stored and stored["version"] <= signature.VERSION else {}
        copies = {each.get("non_null") for each in described.values()}
        plans = [_plan(each, described) for each in program.tables(1) if each.text(0) not in copies]
        return Contents(plans, stored.get("runtime"), stored.get("version") == 1)
    except (struct.error, AttributeError, LookupError, TypeError, ValueError):
        raise ValueError("the file is truncated or damaged") from None


def _plan(plan: Reader, described: dict[str, Any]) -> Plan:
    name = plan.text(0)
    kernels = [".".join(filter(None, (each.text(0), each.text(1)))) for each in plan.tables(6)]
    return Plan(name, described.get(name) or _bare_signature(plan), kernels, plan.numbers(8, "q")[1:])


def _bare_signature(plan: Reader) -> dict[str, Any]:
    values, inputs = plan.tables(2), []
    for position, index in enumerate(plan.numbers(3, "i")):
        inputs.append({"name": ""})
        if values[index].number(0, "B") == _TENSOR:
            tensor = values[index].table(1)
            shape: list[Any] = list(tensor.numbers(2, "i"))
            if tensor.number(8, "b"):  # the plan has only upper bounds, and does not say which axes vary
                shape = [f"n{position}_{i} where n{position}_{i} in [0, {size}]" for i, size in enumerate(shape)]
            dtype = {each.scalar_type: each.name for each in dtypes.ALL}[tensor.number(0, "b")]
            inputs[-1].update(dtype=dtype, shape=shape, channels_last=tensor.numbers(3, "B") == [0, 2, 3, 1])
    return {"inputs": inputs, "written": [], "stateful": True, "input_nesting": None, "output_nesting": None}


class Reader:
    """A table's fields by their position in the schema."""

    def __init__(self, data: Any, position: int):
        self._table = Table(data, position)

    def _offset(self, field: int) -> int:
        return self._table.Offset(4 + 2 * field)

    def has(self, field: int) -> bool:
        return bool(self._offset(field))

    def number(self, field: int, code: str) -> int:
        at = self._offset(field)
        return struct.unpack_from(f"<{code}", self._table.Bytes, self._table.Pos + at)[0] if at else 0

    def numbers(self, field: int, code: str) -> list[int]:
        table, at = self._table, self._offset(field)
        return list(struct.unpack_from(f"<{table.VectorLen(at)}{code}", table.Bytes, table.Vector(at))) if at else []

    def text(self, field: int) -> str:
        at = self._offset(field)
        return self._table.String(self._table.Pos + at).decode() if at else ""

    def table(self, field: int) -> Reader:
        return Reader(self._table.Bytes, self._table.Indirect(self._table.Pos + self._offset(field)))

    def tables(self, field: int) -> list[Reader]:
        start = self._table.Vector(self._offset(field)) if self._offset(field) else 0
        return [Reader(self._table.Bytes, start + 4 * i + step) for i, step in enumerate(self.numbers(field, "I"))]
