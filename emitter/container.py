"""The .pte file: the ET12 flatbuffer, its extended header, and the segments behind it."""

import struct

from xdsl.dialects.builtin import ModuleOp

from ..dialects.errors import CompileError, Declined
from ..ir.methods import methods, shared_state
from ..ir.stages import PARTITIONED
from ..targets.formats import ET12
from ..targets.formats.tables import Table, serialize
from . import signature
from .method import Method, Shared
from .nulls import non_null_names
from .segments import SLACK, Segments
from .xn01 import payload

_HEADER = struct.Struct("<4sIQQQ")
_PAGE = 4096


def emit(module: ModuleOp) -> bytes:
    """The file for a partitioned module. The same module always gives the same bytes."""
    PARTITIONED.require(module, "writing a .pte")
    functions = methods(module)
    shared = Shared({read.key for reads in shared_state(module) for read in reads.values()})
    if not functions:
        raise CompileError("the module has no function")
    try:
        plans = [Method(function, shared) for function in functions]
    except Declined as reason:
        raise CompileError(f"the memory cannot be planned: {reason}") from None

    # A loader may read the segments of the program's constants and of initial state whole, so these come first, with
    # nothing between them. A weight that XNNPACK packs too gets a named segment over the same bytes.
    data = Segments()
    segments: list[tuple[int, int]] = []
    offsets: list[Table] = []
    for blobs in (shared.constants, shared.initial_state):
        spans = [data.add_blob(blob) for blob in blobs]
        start = min((span.offset for span in spans), default=0)
        within = [0, *(span.offset - start for span in spans)]
        offsets.append(ET12.SubsegmentOffsets(segment_index=len(segments), offsets=within))
        segments.append((start, max((span.offset + span.size + SLACK for span in spans), default=0) - start))

    payloads: dict[bytes, int] = {}
    written = {plan.name: [payload(*call, data) for call in plan.delegate_calls] for plan in plans}
    delegates = {name: [payloads.setdefault(each, len(payloads)) for each in calls] for name, calls in written.items()}
    second_names = non_null_names(module)
    tables = [plan.table(delegates[plan.name]) for plan in plans]
    tables += [plan.table(delegates[plan.name], second_names[plan.name]) for plan in plans if plan.name in second_names]
    named = {name: (span.offset, span.size + SLACK) for name, span in data.named.items()}
    described = data.add(signature.signature(module))
    named[signature.KEY] = described.offset, described.size

    program = ET12.Program(
        execution_plan=tables,
        backend_delegate_data=[ET12.BackendDelegateInlineData(data=each) for each in payloads],
        segments=[ET12.DataSegment(offset=offset, size=size) for offset, size in (*segments, *named.values())],
        constant_segment=offsets[0],
        mutable_data_segments=offsets[1:],
        named_data=[ET12.NamedData(key=name, segment_index=index) for index, name in enumerate(named, len(segments))],
    )
    return _assemble(serialize(program, b"ET12"), data)


def _assemble(flatbuffer: bytes, data: Segments) -> bytes:
    """Puts the flatbuffer in front of the data in the same allocation, so that the weights never exist twice."""
    size, program_size = data.size, len(flatbuffer) + _HEADER.size
    base = -(-program_size // _PAGE) * _PAGE if size > 64 * _PAGE else -(-program_size // 64) * 64
    root = struct.pack("<I", int.from_bytes(flatbuffer[:4], "little") + _HEADER.size)
    head = root + flatbuffer[4:8] + _HEADER.pack(b"eh00", _HEADER.size, program_size, base, size) + flatbuffer[8:]
    data.stream.write(bytes(base))
    with data.stream.getbuffer() as view:
        view[base:] = view[:size]
        view[:base] = head.ljust(base, b"\0")
    return data.stream.getvalue()
