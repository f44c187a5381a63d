"""A model's C library in the examples for Android, Swift and the web: run where that is possible, or else compiled."""

import shutil
import sys
from pathlib import Path

import pytest
import torch
from torch import nn
from torch.export import Dim

import xdsl_xnnpack
from support import assert_close, tools
from support.c_library import STRICT, cmake_build, compiler, read_raw, run, sources, write_raw, zig, zig_headers

EXAMPLES = Path(__file__).parents[2] / "examples"
CALLERS = Path(__file__).with_name("callers")
SIZES = (3, 3, 6, 6)
WORDS = list(map(str, SIZES))
REFUSALS = ["the weights have the wrong size: they are another model's, or cut short", "must be float32[1..4, 3, 6, 6]"]


@pytest.fixture(scope="module")
def model():
    torch.manual_seed(0)
    layers = nn.Conv2d(3, 8, 3), nn.GELU(), nn.Flatten(), nn.Linear(128, 10), nn.LayerNorm(10)
    return nn.Sequential(*layers).eval().requires_grad_(False)


def saved(model, folder, **options):
    batch = ({0: Dim("n", min=1, max=4)},)
    xdsl_xnnpack.compile(model, (torch.randn(SIZES),), dynamic_shapes=batch, emit="c", **options).save(folder / "net")
    return folder / "net"


@pytest.fixture(scope="module")
def net(model, tmp_path_factory):
    return saved(model, tmp_path_factory.mktemp("phones"), target="arm64")


@pytest.fixture(scope="module")
def net_in_halves(model, tmp_path_factory):
    """It has kernels for an extension, which their file must switch on by itself."""
    return saved(model, tmp_path_factory.mktemp("halves"), target="arm64", precision="fp16")


@pytest.fixture
def assert_right(model, tmp_path):
    """For a command that takes the weights, an input, an output and then the input's sizes. Gives what it prints."""

    def call(command, folder, sizes=WORDS, tolerance=None):
        x, output = torch.randn(SIZES, generator=torch.Generator().manual_seed(1)), tmp_path / "output"
        x[1, 0, 0, 0] = torch.nan
        printed = run(*command, folder / "net.weights", write_raw(tmp_path / "input", x), output, *sizes)
        assert_close(read_raw(output, model(x)), model(x), tolerance)
        return printed

    return call


def test_java_calls_it_through_jni(net, assert_right, tmp_path):
    javac = Path(tools.program("javac")).resolve()
    cmake_build(EXAMPLES / "android", tmp_path, f"-DNET={net}", f"-DJAVA_HOME={javac.parents[1]}")
    run(javac, "--release", "8", "-d", tmp_path, EXAMPLES / "android" / "Net.java", CALLERS / "Caller.java")
    java = javac.with_name("java"), "-Xcheck:jni", f"-Djava.library.path={tmp_path}", "-cp", tmp_path, "Caller"
    printed = assert_right(java, net)
    assert all(each in printed for each in REFUSALS) and "WARNING" not in printed


def test_webassembly_runs_under_wasmtime_and_node(net, assert_right, tmp_path):
    flags = "--target=wasm32", "-O2", "-msimd128", "-mbulk-memory", "-nostdlib", f"-I{net}"
    run(*compiler("clang"), *flags, *STRICT, "-c", EXAMPLES / "wasm" / "net_wasm.c", *sources(net), cwd=tmp_path)
    run(zig(), "wasm-ld", "--no-entry", *tmp_path.glob("*.o"), "-o", module := tmp_path / "net.wasm")
    assert_right([sys.executable, CALLERS / "in_wasmtime.py", module], net)
    printed = assert_right([tools.program("node"), CALLERS / "in_node.mjs", module], net)
    assert all(each in printed for each in REFUSALS)


@pytest.mark.parametrize("name", ["aarch64-linux-gnu-gcc", "clang"])
def test_arm_cpus_with_and_without_f16_run_it(name, net_in_halves, assert_right, tmp_path):
    for_arm = ["--target=aarch64-linux-gnu", "-isystem", "/usr/aarch64-linux-gnu/include"] * (name == "clang")
    run(*compiler(name), *for_arm, "-O2", *STRICT, "-c", *net_in_halves.glob("*.c"), cwd=tmp_path)
    run(*compiler("aarch64-linux-gnu-gcc"), "-static", *tmp_path.glob("*.o"), "-lm", "-o", tmp_path / "example")
    outputs = set()
    for cpu in ("cortex-a53", "cortex-a76"):
        # The tolerance of `verify` for layers that sum in f16.
        assert_right([tools.program(tools.EMULATOR), "-cpu", cpu, tmp_path / "example"], net_in_halves, (), 1e-2)
        outputs.add((tmp_path / "output").read_bytes())
    assert len(outputs) == 2, "only the second CPU computes in f16"


@pytest.mark.parametrize(
    "target", ["aarch64-linux-android24", "armv7a-linux-androideabi24", "x86_64-linux-android24", "arm64-apple-ios15"]
)
def test_it_compiles_for_phones(target, net_in_halves, tmp_path):
    flags = f"--target={target}", "-ffreestanding", "-O1", *STRICT
    run(*compiler("clang"), *flags, "-c", *sources(net_in_halves), cwd=tmp_path)
    assert len(list(tmp_path.glob("*.o"))) == len(sources(net_in_halves)) == 3


def test_the_swift_package_finds_its_module_and_leaves_out_the_rest(net, tmp_path):
    """Swift reads a module map through clang."""
    target = shutil.copytree(EXAMPLES / "swift" / "Sources" / "CNet", tmp_path / "CNet")
    shutil.copytree(net, target / "net")
    (tmp_path / "use.m").write_text("@import CNet;\nint use(xdsl_model *model) { return net_init(model); }\n")
    modules = "-fmodules", f"-fmodules-cache-path={tmp_path}", f"-I{target / 'include'}"
    for_ios = "--target=arm64-apple-ios15", "-ffreestanding"
    run(*compiler("clang"), *for_ios, *modules, "-Werror", "-c", "use.m", cwd=tmp_path)
    manifest = (EXAMPLES / "swift" / "Package.swift").read_text()
    kept = {each.name for each in net.iterdir() if f'"net/{each.name}"' not in manifest}
    assert kept == {"net.h", "detail", *(each.name for each in sources(net))}


def test_the_back_end_compiles_for_ios(model, tmp_path):
    """With the runtime's headers from its wheel, and Apple's from zig."""
    result = xdsl_xnnpack.compile(model, (torch.randn(SIZES),), kernels="generated", target="arm64")
    for name, data in result._built.kernels.files("model").items():
        (tmp_path / name).write_bytes(data)
    include = tools.wheel() / "include"
    runtime = f"-I{include}", f"-I{include}/executorch/runtime/core/portable_type/c10"
    run(*compiler("clang"), "--target=arm64-apple-ios15", "-ffreestanding", "-c", *tmp_path.glob("*.c"), cwd=tmp_path)
    for_ios = "-target", "aarch64-ios", *zig_headers("libc/include/any-darwin-any")
    cxx = "-std=c++17", "-w", "-DC10_USING_CUSTOM_GENERATED_MACROS", "-DET_USE_THREADPOOL"
    caches = {name: str(tmp_path) for name in ("ZIG_GLOBAL_CACHE_DIR", "ZIG_LOCAL_CACHE_DIR")}
    run(zig(), "c++", *for_ios, *cxx, *runtime, "-c", "backend.cpp", cwd=tmp_path, env=caches)
    assert {each.stem for each in tmp_path.glob("*.o")} == {"backend", "program", "kernels_neon"}
