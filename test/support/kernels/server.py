"""A module's kernels as printed C in a child process, which the interpreter calls in place of their meanings.

Each call runs with 1, 2, 3 and 11 workers, and must give the same bytes. Every tensor, weight and part of the scratch
is an allocation of its own: on AddressSanitizer's heap, and then at either edge of a page beside an unreadable one.
"""

import contextlib
import platform
import re
import subprocess
import tempfile
from importlib.resources import files
from pathlib import Path
from unittest import mock

import numpy as np
from xdsl.dialects import memref

from xdsl_xnnpack.backends.generated import meanings
from xdsl_xnnpack.backends.generated.printer import print_function
from xdsl_xnnpack.backends.generated.toolchain import Toolchain
from xdsl_xnnpack.backends.generated.units import UNITS
from xdsl_xnnpack.dialects import sizes
from xdsl_xnnpack.dialects.types import dtype, is_tensor, shape
from xdsl_xnnpack.ir.torch_bridge import to_array, to_tensor

from .. import tools

_HEADERS = files("xdsl_xnnpack.backends.generated") / "c"
_SERVER = Path(__file__).with_name("server.c")
_FLAGS = ("-O1", "-fPIC", "-ffreestanding", "-fbuiltin", "-fno-math-errno", "-fno-strict-aliasing", "-Wno-psabi")
_SANITIZED = ("-fsanitize=address", "-mllvm", "-asan-stack=0", "-mllvm", "-asan-instrumentation-with-call-threshold=0")
"""Clang adds the checks, ten times as quickly as gcc does for 16 lanes. They call gcc's runtime, as zig has none."""


def _with_own_scratch(function, lanes):
    types = (op.memref.type for op in function.body.block.ops if isinstance(op, memref.AllocaOp))
    counts = (each.element_count() * each.element_type.size for each in types)
    text = print_function(function, lanes).text
    text = re.sub(r"\(\w+ \*\)scratch \+ \d+", lambda _: f"allocate({next(counts)})", text)
    assert next(counts, None) is None
    return text


def _built(library, folder):
    """The command that starts it. Vectors that are wider than this CPU's are the compiler's to split."""
    lanes, source, program = library.lanes.value.data, folder / "kernels.c", folder / "server"
    source.write_text(
        f'#define LANES {lanes}\n#include "vectors.h"\nvoid *allocate(__SIZE_TYPE__);\n'
        + "".join(_with_own_scratch(each, lanes) for each in library.functions.values())
        + "typedef int Kernel(void *const *, const int64_t *, void *, int64_t, int64_t);\n"
        + f"Kernel *const kernels[] = {{{', '.join(library.functions)}}};\n"
    )
    if (unit := UNITS[library.cpu.data]).architecture == "aarch64":
        machine, linker = ["--target=aarch64-linux-gnu", *unit.flags], [tools.program("aarch64-linux-gnu-gcc")]
        emulator = [tools.program(tools.EMULATOR), "-L", "/usr/aarch64-linux-gnu"]
    else:
        machine, linker, emulator = ["-march=native", *_SANITIZED], [tools.program("gcc"), "-fsanitize=address"], []
    zig, kernels = Toolchain.find(platform.machine()).zig, folder / "kernels.o"
    includes = ["-nostdinc", "-isystem", zig.with_name("lib") / "include", f"-I{_HEADERS}"]
    subprocess.run([zig, "clang", *machine, *_FLAGS, *includes, "-c", source, "-o", kernels], check=True)
    subprocess.run([*linker, _SERVER, kernels, "-lm", "-o", program], check=True)
    return [*emulator, program]


def _empty_result(call, operands):
    symbols = {str(x.type.data): int(each) for x, each in zip(call.inputs, operands) if not is_tensor(x)}
    return np.empty([sizes.substitute(each, symbols) for each in shape(call.result)], dtype(call.result).numpy)


@contextlib.contextmanager
def serving(library):
    """Inside, the interpreter has a gen.call run by this library's C. One that fails raises IndexError."""
    names = list(library.functions)

    def run(call, operands):
        result = _empty_result(call, operands)
        tensors = [to_array(each).tobytes() for x, each in zip(call.inputs, operands) if is_tensor(x)]
        integers = [int(each) for x, each in zip(call.inputs, operands) if not is_tensor(x)]
        header = [names.index(call.function), len(tensors), len(integers), *integers, *map(len, tensors), result.nbytes]
        server.stdin.write(np.array(header, np.int64).tobytes() + b"".join(tensors))
        server.stdin.flush()
        answer = server.stdout.read(8 + result.nbytes)
        assert len(answer) == 8 + result.nbytes, (
            f"{call.function} at {integers} ended with {server.wait()}: {server.stderr.read().decode()[:2000]}"
        )
        if any(answer[:8]):
            raise IndexError(f"a position is out of range in {call.function}")
        return [to_tensor(np.frombuffer(answer[8:], result.dtype).reshape(result.shape).copy())]

    with tempfile.TemporaryDirectory() as folder:
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        command, environment = _built(library, Path(folder)), {"ASAN_OPTIONS": "detect_leaks=0"}
        with subprocess.Popen(command, env=environment, **pipes) as server, mock.patch.object(meanings, "run", run):
            yield
