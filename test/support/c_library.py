"""Building a model's C library as a user would, and calling its example program."""

import subprocess
import sysconfig
from pathlib import Path

import numpy as np
import torch

from xdsl_xnnpack.backends.generated.toolchain import Toolchain

from . import tools

STRICT = ("-std=c11", "-pedantic", "-Wall", "-Wextra", "-Werror")


def zig():
    return Toolchain.find("x86_64").zig


def zig_headers(*folders):
    return [word for each in folders for word in ("-isystem", zig().with_name("lib") / each)]


def compiler(name):
    """Zig's clang is started as clang itself, which takes the system's headers and assumes no CPU. It cannot link."""
    if name == "clang":
        return [zig(), "clang", *zig_headers("include")]
    return [tools.program(name)]


def sources(folder):
    """Without the example."""
    return sorted(each for each in folder.glob("*.c") if each.name != "example.c")


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, errors="replace", **options)
    assert done.returncode == 0, f"exit code {done.returncode}:\n{done.stdout[-3000:]}\n{done.stderr[-3000:]}"
    return done.stdout


def cmake_build(source, build, *definitions):
    cmake = Path(sysconfig.get_path("scripts"), "cmake")
    programs = f"-DCMAKE_C_COMPILER={tools.program('gcc')}", f"-DCMAKE_MAKE_PROGRAM={tools.program('make')}"
    run(cmake, "-S", source, "-B", build, *programs, *definitions)
    run(cmake, "--build", build)


def write_raw(path, tensor):
    tensor.numpy().tofile(path)
    return path


def read_raw(path, like):
    return torch.from_numpy(np.fromfile(path, like.numpy().dtype)).reshape(like.shape)
