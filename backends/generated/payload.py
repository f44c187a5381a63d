"""What a delegate call is loaded from: the digest of its library, its entry there, and its weights.

c/backend.cpp reads this.
"""

import struct
from weakref import WeakKeyDictionary

from xdsl.ir import Operation

from ...dialects.gen.kernels import BACKEND
from ...dialects.regions import DelegateOp
from ...emitter.segments import aligned
from ...targets.backends import NamedData
from .program import Program

MAGIC = b"XGK1"
_HEADER = struct.Struct("<4s32sIII")
"""The magic, the digest, the entry, the number of weights, and the bytes of the small ones."""
_WEIGHT = struct.Struct("<QQ32s")
"""Its bytes, and either its offset among the small weights or its name."""
_LEAST_NAMED = 4096
"""A loader maps each named weight by itself, which takes at least a page."""

_programs: WeakKeyDictionary[NamedData, Program] = WeakKeyDictionary()
"""For each file that is being written. Its module does not change meanwhile."""


def payload(call: DelegateOp, data: NamedData) -> bytes:
    if data not in _programs or call not in _programs[data].entries:
        module = call.get_toplevel_object()
        assert isinstance(module, Operation)
        _programs[data] = Program.of(module)
    program = _programs[data]
    records, small = [], bytearray()
    for blob in program.entries[call].weights:
        if blob.nbytes >= _LEAST_NAMED:
            records.append(_WEIGHT.pack(blob.nbytes, 0, data.add_named(blob, (BACKEND,)).encode()))
        else:
            records.append(_WEIGHT.pack(blob.nbytes, len(small), b""))
            small += blob.raw().tobytes().ljust(aligned(blob.nbytes), b"\0")
    entry = list(program.entries).index(call)
    return b"".join([_HEADER.pack(MAGIC, program.digest.encode(), entry, len(records), len(small)), *records, small])
