"""The sources of a model's library: their digest and tables, and building them with CMake."""

import subprocess
import sysconfig
from pathlib import Path

import pytest
import torch
from xdsl.dialects.builtin import ArrayAttr, IndexType, IntegerAttr, SymbolRefAttr
from xdsl.ir import Block
from xdsl.rewriter import Rewriter

from support import cpp, tools
from support.generated.lookup import MOST, Lookup
from xdsl_xnnpack import CompileError
from xdsl_xnnpack.backends.generated import program
from xdsl_xnnpack.dialects import gen, prim
from xdsl_xnnpack.ir.locations import Origin
from xdsl_xnnpack.ir.settings import settle
from xdsl_xnnpack.targets.cpus import host_family


def first(model, kind):
    return next(op for op in model.module.walk() if isinstance(op, kind))


def located(origin, **options):
    model = Lookup()
    first(model, gen.Call).origins = ArrayAttr([origin.location()])
    settle(model.module, options)
    return model


def test_the_digest_is_of_the_code_and_not_of_the_weights():
    digest = Lookup().kernels.digest
    assert Lookup(seed=1).kernels.digest == digest != Lookup(width=6).kernels.digest
    assert b"XGK1" + digest.encode() in Lookup().file


def test_a_comment_names_the_line_and_changes_nothing_else():
    model = located(Origin("mul", "block\n#error ??/\\", "/home/someone/net.py", 12))
    assert b"  // aten.mul.Tensor at net.py:12 in block_#error __/_\n" in model.kernels.files("net")["program.c"]
    assert (model.file, model.library) == (Lookup().file, Lookup().library)


def test_no_comment_without_debug_info():
    files = located(Origin("mul", "secret", "secret.py", 12), debug_info=False).kernels.files("net")
    assert not any(b"secret" in each for each in files.values())


def test_a_function_is_printed_again_only_after_an_edit(monkeypatch):
    printed, print_function = [], program.print_function
    monkeypatch.setattr(program, "print_function", lambda *args: printed.append(args[0]) or print_function(*args))
    model = Lookup(target="arm64", methods=("forward", "again"))
    before = model.file
    assert (model.file, len(printed)) == (before, 3)
    first(model, gen.Require).size.owner.value = IntegerAttr(1, IndexType())
    assert model.kernels.digest.encode() not in before
    assert (model.kernels.digest.encode() in model.file, len(printed)) == (True, 4)


def test_steps_reuse_the_workspace():
    (entry,) = Lookup(width=16).kernels.program.entries.values()
    size = MOST * 16 * 4
    assert [step.tensors[-1] for step in entry.steps[:3]] == [("workspace", at) for at in (0, size, 0)]
    assert entry.workspace_bytes == 2 * size


def test_a_kernel_without_loops():
    model = Lookup()
    call = first(model, gen.Call)
    block = Block(arg_types=[call.result.type])
    block.add_op(prim.Yield.create(operands=block.args))
    Rewriter.replace_op(call.next_op, gen.Fused.of([call.result], block))
    with pytest.raises(CompileError, match="run lower-kernels-to-loops"):
        _ = model.file


@pytest.mark.parametrize(("callee", "message"), [("other", "has no function 'other'"), ("scale", "does not fit")])
def test_a_call_of_the_wrong_function(callee, message):
    model = Lookup()
    first(model, gen.Call).callee = SymbolRefAttr(callee)
    with pytest.raises(CompileError, match=message):
        _ = model.file


_APP = """
cmake_minimum_required(VERSION 3.24)
project(app CXX)
set(CMAKE_CXX_STANDARD 20)
find_package(executorch CONFIG REQUIRED)
add_subdirectory(0)
add_subdirectory(1)
set(BUILD_SHARED_LIBS ON)
add_subdirectory(2)
add_executable(app runner.cpp)
target_link_libraries(app PRIVATE ${EXECUTORCH_LIBRARIES} a_kernels b_20_22_24_7bx_7d_3b_c3_a9_kernels shared_kernels)
"""


def test_an_app_builds_several_models_with_cmake_and_loads_one_more(tmp_path):
    models = [Lookup(width, target=host_family()) for width in (5, 6, 7, 8)]
    for at, name in enumerate(["a", 'b "${x};é', "shared"]):
        (tmp_path / str(at)).mkdir()
        for file, data in models[at].kernels.files(name).items():
            (tmp_path / str(at) / file).write_bytes(data)
    (tmp_path / "CMakeLists.txt").write_text(_APP)
    (tmp_path / "runner.cpp").symlink_to(Path(cpp.__file__).with_name("runner.cpp"))
    cmake, build = Path(sysconfig.get_path("scripts"), "cmake"), tmp_path / "build"
    programs = f"-DCMAKE_CXX_COMPILER={tools.program('g++')}", f"-DCMAKE_MAKE_PROGRAM={tools.program('make')}"
    subprocess.run([cmake, "-S", tmp_path, "-B", build, f"-DCMAKE_PREFIX_PATH={tools.wheel()}", *programs], check=True)
    subprocess.run([cmake, "--build", build, "--parallel", "2"], check=True)
    assert (build / "0" / "liba.a").exists() and (build / "2" / "libshared.so").exists()

    paths, ids = [tmp_path / f"{at}.pte" for at in range(len(models))], torch.tensor([3, 1, 4])
    for path, model in zip(paths, models):
        path.write_bytes(model.file)
    command = [build / "app", f"--library={models[-1].library}", "--threads=2", *paths]
    results = cpp.run(command, [(at, "forward", [ids]) for at in range(len(models))])
    for model, (rows, marks) in zip(models, results, strict=True):
        assert torch.equal(rows, model.expected(ids))
        assert marks.tolist() == [2, 2]
