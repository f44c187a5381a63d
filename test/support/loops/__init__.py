"""Functions of a gen.library, written by hand and run both by the interpreter and as printed C."""

import platform
import re
import subprocess
import sys
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

import numpy as np
import pytest
from xdsl.dialects.builtin import MemRefType
from xdsl.ir import Block
from xdsl.parser import Parser
from xdsl.xdsl_opt_main import xDSLOptMain

from xdsl_xnnpack.backends.generated import meanings
from xdsl_xnnpack.backends.generated.printer import print_function
from xdsl_xnnpack.dialects import dtypes, gen
from xdsl_xnnpack.dialects.types import IntType, tensor_type
from xdsl_xnnpack.ir.torch_bridge import to_array, to_tensor

from .. import tools

CONTEXT = xDSLOptMain(args=[]).ctx
_HEADERS = files("xdsl_xnnpack.backends.generated") / "c"
_MAIN = Path(__file__).with_name("main.c")
_DTYPES = {"f32": np.float32, "i64": np.int64, "i32": np.int32, "i8": np.int8}
_DTYPES |= {str(each): each.numpy for each in dtypes.HALVES}


def parse(functions, lanes):
    """A module with one library. In the text, vf32 and the like are vector types, and %cN is the index N."""
    text = re.sub(r"(?<![%\w])v(f32|b?f16|i64|i32|i8|i1)\b", rf"vector<{lanes}x\1>", functions)
    text = text.replace("%cL", f"%c{lanes}")

    def with_constants(function):
        head, body = function.group().split("{\n", 1)
        numbers = sorted(set(re.findall(r"%c(\d+)\b", body)))
        return head + "{\n" + "".join(f"%c{each} = arith.constant {each} : index\n" for each in numbers) + body

    text = re.sub(r"func\.func .*?(?=func\.func |\Z)", with_constants, text, flags=re.DOTALL)
    module = Parser(CONTEXT, f'gen.library "avx2" lanes {lanes} {{ {text} }}').parse_module()
    module.verify()
    return module


def function_in(module, name):
    return module.body.block.first_op.functions[name]


def _empty_result(module, name, size):
    type = function_in(module, name).args[-3].type
    return np.empty(type.element_count() if size is None else size, _DTYPES[str(type.element_type)])


def interpret(module, name, *operands, size=None):
    """`size` is that of the result, if it is not the largest."""

    def type_of(each):
        return IntType(None) if isinstance(each, int) else tensor_type(each.shape, dtypes.of_array(each))

    inputs = Block(arg_types=map(type_of, operands)).args
    call = gen.Call.of(name, inputs, type_of(_empty_result(module, name, size)), [], 0, parallel=True)
    module.body.block.add_op(call)
    try:
        tensors = [each if isinstance(each, int) else to_tensor(each) for each in operands]
        return to_array(meanings.run(call, tensors)[0])
    finally:
        module.body.block.erase_op(call)


@dataclass(frozen=True)
class Build:
    compiler: str
    lanes: int
    cpu: str
    """native, which has the instructions for as many lanes as it has; x86-64, which has no FMA; or neon."""

    def __str__(self):
        return f"{self.compiler}-{self.lanes}-{self.cpu}"

    @property
    def gcc(self):
        return tools.program("aarch64-linux-gnu-gcc" if self.cpu == "neon" else "gcc")

    def compile(self, module, folder, *flags):
        """The kernels' object file, or whatever the flags ask for."""
        if self.cpu not in ("native", "neon") and platform.machine() != "x86_64":
            pytest.skip("it needs a compiler for x86")
        functions = module.body.block.first_op.functions
        printed = [print_function(each, self.lanes) for each in functions.values()]
        source, output = folder / "kernels.c", folder / "kernels.out"
        source.write_text(
            f'#define LANES {self.lanes}\n#include "vectors.h"\n{"".join(each.text for each in printed)}'
            "typedef int Kernel(void *const *, const int64_t *, void *, int64_t, int64_t);"
            f"Kernel *const kernels[] = {{{','.join(functions)}}};"
            f"const int64_t scratch_bytes[] = {{{','.join(str(each.scratch_bytes) for each in printed)}}};\n"
        )
        if self.compiler == "gcc":
            command = [self.gcc, "-ffp-contract=fast", *[f"-march={self.cpu}"] * (self.cpu != "neon")]
        else:
            machine = (
                ["-target", "aarch64-linux-gnu"] if self.cpu == "neon" else [f"-mcpu={self.cpu.replace('-', '_')}"]
            )
            command = [sys.executable, "-m", "ziglang", "cc", "-g0", "-ffp-contract=on", "-Qunused-arguments", *machine]
        strict = ["-std=c11", "-O2", "-ffreestanding", "-Wall", "-Werror", "-Wno-psabi"]
        subprocess.run([*command, *strict, f"-I{_HEADERS}", *(flags or ["-c"]), source, "-o", output], check=True)
        return output

    def program(self, module, folder):
        kernels, path = self.compile(module, folder), folder / "main"
        subprocess.run([self.gcc, _MAIN, kernels, "-o", path], check=True)
        emulator = [tools.program(tools.EMULATOR), "-L", "/usr/aarch64-linux-gnu"] if self.cpu == "neon" else []
        return Program(module, [*emulator, path])


BUILDS = [
    *(Build(compiler, lanes, "native") for compiler in ("clang", "gcc") for lanes in (8, 16)),
    *(Build(compiler, 4, "neon") for compiler in ("clang", "gcc")),
    Build("clang", 4, "x86-64"),
]


@dataclass
class Program:
    module: object
    command: list

    def run(self, name, *operands, size=None):
        """As `interpret`. Each tensor and the scratch end where a page that cannot be touched begins."""
        result = _empty_result(self.module, name, size)
        function = function_in(self.module, name)
        tensors = [each for each, arg in zip(operands, function.args) if isinstance(arg.type, MemRefType)]
        sizes = [each for each in operands if isinstance(each, int)]
        position = list(self.module.body.block.first_op.functions).index(name)
        header = [position, len(tensors), len(sizes), *sizes, *(each.nbytes for each in (*tensors, result))]
        request = np.array(header, np.int64).tobytes() + b"".join(each.tobytes() for each in tensors)
        done = subprocess.run(self.command, input=request, capture_output=True)
        if done.returncode == 1:
            raise IndexError(name)
        assert done.returncode == 0, done.stderr
        return np.frombuffer(done.stdout, result.dtype)
