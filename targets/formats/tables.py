"""FlatBuffers tables by the names of their fields.

A line of a description gives a table's fields in the order of their slots, as far as we use them. A field's kind is a
scalar, `string`, `bytes`, a table, a `[vector]`, a `union|of|tables`, or `_` if we leave it out.
"""

from __future__ import annotations

from pathlib import Path
from types import SimpleNamespace
from typing import Any, NamedTuple

import flatbuffers
import numpy as np
from flatbuffers import number_types
from flatbuffers.table import Table as Cursor

BYTES_ALIGNMENT = 16
SCALARS = {
    name: getattr(number_types, f"{name.title()}Flags")
    for name in ("bool", "int8", "uint8", "int16", "int32", "uint32", "int64", "uint64", "float32", "float64")
}


class Field(NamedTuple):
    slot: int
    kind: str


class TableType:
    def __init__(self, format: Format, name: str, description: str):
        self.format, self.name, self.slots = format, name, 0
        self.fields: dict[str, Field] = {}
        for field, kind in (each.split() for each in description.split(",") if each):
            self.slots += 1 + ("|" in kind)  # a union's code has a slot before it
            self.fields[field] = Field(self.slots - 1, kind)

    def __call__(self, **values: object) -> Table:
        return Table(self, values)


class Table(NamedTuple):
    type: TableType
    values: dict[str, Any]


class Format(SimpleNamespace):
    """Its attributes are its types of table: `ET12.DataSegment(offset=0, size=64)`."""

    def __init__(self, name: str):
        lines = Path(__file__).with_name(f"{name}.txt").read_text("utf-8").splitlines()
        for names, fields in (line.split(":") for line in lines if not line.startswith("#")):
            vars(self).update({name: TableType(self, name, fields) for name in names.split()})


def serialize(root: Table, identifier: bytes) -> bytes:
    builder = flatbuffers.Builder(1 << 16)
    builder.Finish(_Writer(builder).table(root), identifier)
    return bytes(builder.Output())


class _Writer:
    def __init__(self, builder: flatbuffers.Builder):
        self.builder = builder
        self.vectors: dict[tuple[str, bytes], int] = {}

    def table(self, table: Table) -> int:
        builder, fields = self.builder, table.type.fields
        given = sorted([(fields[name], value) for name, value in table.values.items() if value is not None])
        children = {slot: self.child(kind, value) for (slot, kind), value in given if kind not in SCALARS}
        builder.StartObject(table.type.slots)
        for (slot, kind), value in given:
            if "|" in kind:
                builder.PrependUint8Slot(slot - 1, kind.split("|").index(value.type.name) + 1, 0)
            if slot in children:
                builder.PrependUOffsetTRelativeSlot(slot, children[slot], 0)
            elif value or kind.startswith("f"):  # zero is every default, but -0.0 is not zero
                builder.Prepend(SCALARS[kind], value)
                builder.Slot(slot)
        return builder.EndObject()

    def child(self, kind: str, value: Any) -> int:
        if isinstance(value, Table):
            return self.table(value)
        if kind == "string":
            return self.builder.CreateString(value)
        if kind == "bytes":
            self.builder.Prep(BYTES_ALIGNMENT, len(value))
            return self.builder.CreateByteVector(value)
        if kind[1:-1] in SCALARS:
            array = np.array(value, kind[1:-1])
            if (key := (kind, array.tobytes())) not in self.vectors:
                self.vectors[key] = self.builder.CreateNumpyVector(array)
            return self.vectors[key]
        items = [self.table(each) for each in value]
        self.builder.StartVector(4, len(items), 4)
        for item in reversed(items):
            self.builder.PrependUOffsetTRelative(item)
        return self.builder.EndVector()


class Reader:
    """The table that the offset at `position` points to. A field that the file omits reads as 0, empty or None."""

    def __init__(self, type: TableType, data: Any, position: int = 0):
        self.type, self._cursor = type, Cursor(data, Cursor(data, 0).Indirect(position))

    def __getattr__(self, name: str) -> Any:
        (slot, kind), cursor, types = self.type.fields[name], self._cursor, vars(self.type.format)
        at, data = cursor.Offset(4 + 2 * slot), cursor.Bytes
        if kind in SCALARS:
            return cursor.Get(SCALARS[kind], cursor.Pos + at) if at else 0
        if kind == "string":
            return cursor.String(cursor.Pos + at).decode() if at else ""
        if kind == "bytes":
            return data[cursor.Vector(at) : cursor.Vector(at) + cursor.VectorLen(at)] if at else b""
        if kind.startswith("["):
            item, count, start = (kind[1:-1], cursor.VectorLen(at), cursor.Vector(at)) if at else ("", 0, 0)
            if item in SCALARS:
                return np.frombuffer(data, item, count, start).tolist()
            return [Reader(types[item], data, start + 4 * index) for index in range(count)]
        if at and "|" in kind:
            kind = kind.split("|")[data[cursor.Pos + cursor.Offset(2 + 2 * slot)] - 1]
        return Reader(types[kind], data, cursor.Pos + at) if at else None
