"""The .pte file: the ET12 flatbuffer, its extended header, and the segments behind it."""

import struct
from typing import NamedTuple

from xdsl.dialects.builtin import ModuleOp

from ..base.errors import CompileError, Declined
from ..dialects.constants.blob import Blob
from ..dialects.sizes import static
from ..ir.methods import methods, shared_state
from ..ir.stages import PARTITIONED
from ..targets import backends
from ..targets.formats import ET12, FT01
from ..targets.formats.tables import Table, serialize
from . import debug_info, signature, weights_file
from .debug_info import DebugInfo
from .method import Method
from .nulls import non_null_names
from .segments import SLACK, Segments, Span
from .shared import Shared
from .values import Tensor
from .weights_file import Entry

_HEADER = struct.Struct("<4sIQQQ")
_PAGE = 4096
_MOST_INLINE = 2**31 - 2**24
"""A flatbuffer ends at 2 GiB, and the program's own tables need some of that."""
_LEAST_EXTERNAL = 4096
"""A smaller constant stays in the program: a loader maps each entry of a .ptd by itself."""


class Emitted(NamedTuple):
    program: bytes
    debug_info: dict[str, DebugInfo]
    weights: dict[str, Entry]
    """What the program needs in its .ptd, if it has one."""


def emit(module: ModuleOp, debug_info: bool = False) -> bytes:
    """The file for a partitioned module. The same module always gives the same bytes.

    With `debug_info`, the file itself names modules and source files.
    """
    return emit_parts(module, debug_info).program


def emit_parts(module: ModuleOp, debug_info: bool = False, weights_name: str | None = None) -> Emitted:
    """With `weights_name`, the program leaves its weights to the .ptd of that name."""
    return _program(module, debug_info, None if weights_name is None else _External(weights_name))


class _External:
    def __init__(self, name: str):
        self.name, self.data = name, Segments()
        self._tensors: dict[str, tuple[Span, Table]] = {}

    def key(self, blob: Blob, tensor: Tensor) -> str:
        """The runtime wants an entry with the tensor's own layout, so each view of a constant has a key."""
        span, sizes = self.data.add_blob(blob), static(tensor.shape)
        key = f"{span.digest}.{tensor.dtype.name}.{'x'.join(map(str, sizes))}"
        layout = FT01.TensorLayout(scalar_type=tensor.dtype.scalar_type, sizes=sizes, dim_order=range(len(sizes)))
        self._tensors[key] = span, layout
        return key

    def entries(self) -> dict[str, Entry]:
        data, found = self.data.stream.getbuffer(), self._tensors | {k: (v, None) for k, v in self.data.named.items()}
        return {
            key: Entry(data[span.offset : span.offset + span.size + SLACK], span, layout)
            for key, (span, layout) in found.items()
        }


def _program(module: ModuleOp, with_debug_info: bool, weights: _External | None) -> Emitted:
    PARTITIONED.require(module, "writing a .pte")
    functions = methods(module)
    shared = Shared({read.key for reads in shared_state(module) for read in reads.values()})
    if not functions:
        raise CompileError("the module has no function")
    try:
        plans = [Method(function, shared) for function in functions]
    except Declined as reason:
        raise CompileError(f"the memory cannot be planned: {reason}") from None
    blobs_by_index = {index: each.data for each, index in shared.constants.items()}
    outside = {index: blob for index, blob in blobs_by_index.items() if weights and blob.nbytes >= _LEAST_EXTERNAL}

    def key_of(tensor: Tensor) -> str | None:
        return (
            weights.key(outside[tensor.data], tensor)
            if weights and not tensor.buffer and tensor.data in outside
            else None
        )

    # A loader may read the segments of the program's constants and of initial state whole, so these come first, with
    # nothing between them. A weight that XNNPACK packs too gets a named segment over the same bytes.
    data = Segments()
    segments: list[tuple[int, int]] = []
    offsets: list[Table] = []
    constants = [None if index in outside else blob for index, blob in blobs_by_index.items()]
    for blobs in (constants, [each.data for each in shared.initial_state]):
        spans = [blob and data.add_blob(blob) for blob in blobs]
        start = min((span.offset for span in spans if span), default=0)
        end = max((span.offset + span.size + SLACK for span in spans if span), default=0)
        within = [0, *(span.offset - start if span else 0 for span in spans)]
        offsets.append(ET12.SubsegmentOffsets(segment_index=len(segments), offsets=within))
        segments.append((start, end - start))

    payloads: dict[bytes, int] = {}
    packed = weights.data if weights else data
    written = {
        plan.name: [backends.named(call.backend).payload(call, packed) for call in plan.delegate_calls]
        for plan in plans
    }
    delegates = {name: [payloads.setdefault(each, len(payloads)) for each in calls] for name, calls in written.items()}
    _require_room(sum(map(len, payloads)))
    twins = non_null_names(module)
    tables = [plan.table(delegates[plan.name], key_of) for plan in plans]
    tables += [plan.table(delegates[plan.name], key_of, twins[plan.name]) for plan in plans if plan.name in twins]
    named = {name: (span.offset, span.size + SLACK) for name, span in data.named.items()}
    entries, failures = weights.entries() if weights else {}, {plan.name: plan.failures for plan in plans}
    described = signature.signature(module, weights.name if weights else None, entries, failures)
    named[signature.KEY] = data.add(described)[:2]
    if weights:
        named[weights_file.CHECKSUM_KEY] = data.add(weights_file.checksum(entries, entries))[:2]
    infos = {plan.name: debug_info.of_method(each, plan.handles) for each, plan in zip(functions, plans)}
    if with_debug_info:
        named[debug_info.KEY] = data.add(debug_info.serialize(infos))[:2]

    program = ET12.Program(
        execution_plan=tables,
        backend_delegate_data=[ET12.BackendDelegateInlineData(data=each) for each in payloads],
        segments=[ET12.DataSegment(offset=offset, size=size) for offset, size in (*segments, *named.values())],
        constant_segment=offsets[0],
        mutable_data_segments=offsets[1:],
        named_data=[ET12.NamedData(key=name, segment_index=index) for index, name in enumerate(named, len(segments))],
    )
    return Emitted(_assemble(serialize(program, b"ET12"), data), infos, entries)


def _require_room(payload_bytes: int) -> None:
    if payload_bytes > _MOST_INLINE:
        raise CompileError(
            "the weights that must lie inside the program take more than its 2 GiB; f16 weights do for the targets "
            "host, arm64 and neon, so name another target, or quantize them"
        )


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
