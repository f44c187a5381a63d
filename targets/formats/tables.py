"""FlatBuffers tables written as Python data.

A `Table` lists its fields in schema order, each as (kind, value). The kind is a `struct` code for a scalar, the code
in brackets for a vector of scalars, and "" for a string, bytes, a table or a list of tables.
A union is two fields.
"""

from __future__ import annotations

from typing import Any

import flatbuffers
import numpy as np
from flatbuffers import number_types

_SCALARS = {
    "?": number_types.BoolFlags,
    "b": number_types.Int8Flags,
    "B": number_types.Uint8Flags,
    "h": number_types.Int16Flags,
    "i": number_types.Int32Flags,
    "I": number_types.Uint32Flags,
    "q": number_types.Int64Flags,
    "Q": number_types.Uint64Flags,
    "f": number_types.Float32Flags,
    "d": number_types.Float64Flags,
}

BYTES_ALIGNMENT = 16

Field = tuple[str, Any]
ABSENT: Field = ("", None)


class Table:
    def __init__(self, *fields: Field):
        self.fields = fields


def union(code: int, table: Table) -> tuple[Field, Field]:
    return ("B", code), ("", table)


def serialize(root: Table, identifier: bytes) -> bytes:
    builder = flatbuffers.Builder(1 << 16)
    builder.Finish(_Writer(builder).table(root), identifier)
    return bytes(builder.Output())


class _Writer:
    def __init__(self, builder: flatbuffers.Builder):
        self.builder = builder
        self.vectors: dict[tuple[str, bytes], int] = {}

    def table(self, table: Table) -> int:
        builder, fields = self.builder, table.fields
        children = {
            i: self.child(kind, v) for i, (kind, v) in enumerate(fields) if kind not in _SCALARS and v is not None
        }
        builder.StartObject(len(fields))
        for slot, (kind, value) in enumerate(fields):
            if slot in children:
                builder.PrependUOffsetTRelativeSlot(slot, children[slot], 0)
            elif value or isinstance(value, float):  # zero is every default, but -0.0 is not zero
                builder.Prepend(_SCALARS[kind], value)
                builder.Slot(slot)
        return builder.EndObject()

    def child(self, kind: str, value: Any) -> int:
        if kind:
            array = np.array(value, f"<{kind[1]}")
            key = kind, array.tobytes()
            if key not in self.vectors:
                self.vectors[key] = self.builder.CreateNumpyVector(array)
            return self.vectors[key]
        if isinstance(value, str):
            return self.builder.CreateString(value)
        if isinstance(value, bytes):
            self.builder.Prep(BYTES_ALIGNMENT, len(value))
            return self.builder.CreateByteVector(value)
        if isinstance(value, Table):
            return self.table(value)
        items = [self.table(each) for each in value]
        self.builder.StartVector(4, len(items), 4)
        for item in reversed(items):
            self.builder.PrependUOffsetTRelative(item)
        return self.builder.EndVector()
