"""The little that the tools read from a .pte: its methods' inputs, kernels and memory, and named data."""

import json
import mmap
import os
import struct
import zlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from xdsl.utils.exceptions import ParseError

from ..dialects import dtypes
from ..emitter import debug_file, debug_info, signature, weights_file
from ..emitter.debug_file import DebugFile
from ..emitter.debug_info import DebugInfo
from ..targets.formats import ET12
from ..targets.formats.tables import Reader
from ..targets.runtimes import release
from .signatures import Signature

_EXTENDED_HEADER = struct.Struct("<4sIQQ")
_OUR_KEYS = signature.KEY, debug_info.KEY, weights_file.CHECKSUM_KEY
_GENERATED_PAYLOAD = struct.Struct("4s32s")
"""How a call of generated kernels starts: with a magic, and the digest of its library."""
DELEGATE_CALL = "delegate call"


@dataclass(frozen=True)
class Plan:
    name: str
    signature: dict[str, Any]
    """As emitter/signature.py writes it. For a file from another compiler, what the plan itself tells."""
    kernels: list[str]
    arenas: list[int]
    """In bytes: activations, and then state if there is any."""
    instructions: list[str]
    """The kernel that each calls, or DELEGATE_CALL. A jump is an empty string."""

    @property
    def is_constant(self) -> bool:
        return self.signature.get("constant", not (self.instructions or self.signature["inputs"] or self.arenas))


@dataclass(frozen=True)
class Contents:
    plans: list[Plan]
    """Without the second copies that methods with null values have."""
    runtime: str | None
    """The oldest version that runs the file, if the file says."""
    needs_cache_off: bool
    """Whether it is from xdsl-xnnpack 0.1, whose files are wrong or crash with XNNPACK's weights cache on."""
    weights: str | None = None
    """The name of the .ptd that it was saved with."""
    weight_keys: list[str] = field(default_factory=list)
    debug_info: dict[str, DebugInfo] = field(default_factory=dict)
    weights_checksum: bytes | None = None
    kernels_digest: str | None = None
    """That of the library of generated kernels that it needs."""


def read_plans(data: Any) -> list[Plan]:
    return read_contents(data).plans


def signatures_of(data: Any) -> dict[str, Signature]:
    return {plan.name: Signature(plan.name, plan.signature) for plan in read_plans(data)}


def read_file(path: str | os.PathLike[str]) -> Contents:
    with open(path, "rb") as stream:
        if not os.fstat(stream.fileno()).st_size:
            return read_contents(b"")
        with mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as data:
            return read_contents(data)


def read_debug_file(pte: Path) -> DebugFile | None:
    """None if there is none beside the .pte. Raises ValueError for one that is damaged, or another program's."""
    if not (path := debug_file.beside(pte)).is_file():
        return None
    with pte.open("rb") as stream, mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as data:
        return debug_file.read(path.read_bytes(), data)


def require_weights(contents: Contents, path: str, name: str) -> None:
    """Raises ValueError, which calls it `name`, unless that .ptd has all that the program needs."""
    try:
        entries = weights_file.read(np.memmap(path, mode="r").data if os.path.getsize(path) else b"")
    except ValueError as error:
        raise ValueError(f"{name}: {error}") from None
    if missing := set(contents.weight_keys) - entries.keys():
        raise ValueError(f"{name} lacks {len(missing)} of the program's {len(contents.weight_keys)} weights")
    if contents.weights_checksum not in (None, weights_file.checksum(entries, contents.weight_keys)):
        raise ValueError(f"{name}: the program's weights are damaged in this file; save the model again to repair it")


def read_contents(data: Any) -> Contents:
    """Raises ValueError unless the bytes or memory map `data` hold a whole .pte."""
    if data[4:8] != b"ET12":
        hint = "; compile it first" if data[:2] == b"PK" else ""
        raise ValueError(f"this is not a .pte file{hint}" if len(data) else "the file is empty")
    try:
        program = Reader(ET12.Program, data)
        magic, _, _, base = _EXTENDED_HEADER.unpack(data[8 : 8 + _EXTENDED_HEADER.size])
        base = base if magic == b"eh00" else 0
        spans = [(base + each.offset, each.size) for each in program.segments]
        if any(start + size > len(data) for start, size in spans if size):
            raise IndexError
        ours = {each.key: spans[each.segment_index] for each in program.named_data if each.key in _OUR_KEYS}
        named = {key: data[start : start + size] for key, (start, size) in ours.items()}
        stored: dict[str, Any] = json.loads(named.get(signature.KEY, "{}"))
        described = stored["methods"] if stored and stored["version"] <= signature.VERSION else {}
        copies = {each.get("non_null") for each in described.values()}
        plans = [_plan(each, described) for each in program.execution_plan if each.name not in copies]
        if described and {plan.name for plan in plans} != described.keys():
            raise KeyError
        runtime = stored.get("runtime") and ".".join(map(str, release(stored["runtime"])))
        infos = debug_info.deserialize(named[debug_info.KEY]) if debug_info.KEY in named else {}
        weights, checksum = (stored.get("weights"), stored.get("weight_keys", [])), named.get(weights_file.CHECKSUM_KEY)
        return Contents(plans, runtime, stored.get("version") == 1, *weights, infos, checksum, _kernels_digest(program))
    except (struct.error, zlib.error, AttributeError, LookupError, TypeError, ValueError):
        raise ValueError("the file is truncated or damaged") from None


def _kernels_digest(program: Reader) -> str | None:
    for delegate in (each for plan in program.execution_plan for each in plan.delegates):
        if delegate.id.startswith("GeneratedKernels"):
            payload = program.backend_delegate_data[delegate.processed.index].data
            magic, digest = _GENERATED_PAYLOAD.unpack_from(bytes(payload[: _GENERATED_PAYLOAD.size]))
            return digest.decode() if magic == b"XGK1" else None
    return None


def _plan(plan: Reader, described: dict[str, Any]) -> Plan:
    kernels = [f"{each.name}.{each.overload}".rstrip(".") for each in plan.operators]
    if plan.name in described:
        _check_signature(plan, described[plan.name])
    calls = [_called(each, kernels) for chain in plan.chains for each in chain.instructions]
    inputs = described.get(plan.name) or _bare_signature(plan)
    return Plan(plan.name, inputs, kernels, plan.non_const_buffer_sizes[1:], calls)


def _called(instruction: Reader, kernels: list[str]) -> str:
    call = instruction.instr_args
    return kernels[call.op_index] if call.type is ET12.KernelCall else DELEGATE_CALL * (call.type is ET12.DelegateCall)


def _check_signature(plan: Reader, described: dict[str, Any]) -> None:
    """Reads all of it now, so that damage is reported as such and not in the middle of a call."""
    try:
        signature = Signature(plan.name, described)
        arguments, results = signature.leaves()
    except (ParseError, SyntaxError) as error:
        raise ValueError from error
    inputs, outputs = range(len(plan.inputs)), range(len(plan.outputs) - len(signature.written))
    fits = sorted(arguments) == list(inputs) and len(signature.inputs) == len(inputs)
    if not (fits and {*signature.written} <= {*inputs} and {*results} <= {*outputs} and "stateful" in described):
        raise ValueError


def _bare_signature(plan: Reader) -> dict[str, Any]:
    values, inputs = plan.values, []
    for position, index in enumerate(plan.inputs):
        inputs.append({"name": ""})
        if (tensor := values[index].val).type is ET12.Tensor:
            shape = tensor.sizes
            if tensor.shape_dynamism:  # the plan has only upper bounds, and does not say which axes vary
                shape = [f"n{position}_{i} where n{position}_{i} in [0, {size}]" for i, size in enumerate(shape)]
            dtype = {each.scalar_type: each.name for each in dtypes.ALL}[tensor.scalar_type]
            inputs[-1].update(dtype=dtype, shape=shape, channels_last=tensor.dim_order == [0, 2, 3, 1])
    return {"inputs": inputs, "written": [], "stateful": True, "input_nesting": None, "output_nesting": None}
