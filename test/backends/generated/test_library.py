"""A model's library, loaded beside the stock runtime."""

import ctypes
import gc
import multiprocessing
import struct
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import torch
from xdsl.dialects.builtin import ModuleOp

from support import cpp, devices
from support.generated.lookup import MOST, ROWS, Lookup
from support.numeric import check
from support.runtime import run_file, run_files
from xdsl_xnnpack.backends.generated.library import Kernels
from xdsl_xnnpack.backends.generated.program import fixed_sources
from xdsl_xnnpack.backends.generated.toolchain import Source, Toolchain
from xdsl_xnnpack.emitter import emit_parts, weights_file
from xdsl_xnnpack.runtime import internals
from xdsl_xnnpack.targets.cpus import host_family

IDS = torch.tensor([7, 0, ROWS - 1, 7, 31])
in_an_app = pytest.mark.devices("app")


def run_app(folder, files, calls, *flags, device="app"):
    """The results of each (file index, method, inputs), from C++."""
    paths = [folder / f"{at}.pte" for at in range(len(files))]
    for path, file in zip(paths, files):
        path.write_bytes(file)
    return cpp.run([*devices.DEVICES[device].command(), *flags, *paths], calls)


def in_child(function, *args):
    internals.set_thread_count(1)  # a pool would not survive the fork
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
        return pool.submit(function, *args).result()


def load_method(path, name="forward"):
    from executorch.runtime import Runtime

    return Runtime.get().load_program(path).load_method(name)


@pytest.mark.devices("wheel", "app", "app-mmap", "app-buffer", "cortex-a53", "runtime-1.4", "runtime-1.5")
def test_sizes_vary(device):
    model, calls = Lookup(), [(torch.randint(ROWS, (count,)),) for count in (4, MOST, 1)]
    for (ids,), (rows, marks) in zip(calls, model.run(*calls), strict=True):
        assert torch.equal(rows, model.expected(ids))
        assert marks.shape == ((len(ids) + 1) // 2,)


@pytest.mark.devices("wheel", "cortex-a53")
def test_a_compiled_model(device):
    model = torch.nn.Sequential(torch.nn.Linear(70, 33), torch.nn.ReLU(), torch.nn.Linear(33, 5))
    assert check(model, torch.randn(7, 70), kernels="generated", stock_kernels=(), each_pass=False).ops["gen.call"]


@in_an_app
def test_more_libraries_than_the_runtime_has_room_for(device):
    models = [Lookup(width) for width in range(1, 21)]
    calls = [(at, "forward", [IDS]) for at in range(len(models))]
    results = run_files([each.file for each in models], calls, libraries=[each.library for each in models])
    for model, (rows, _) in zip(models, results, strict=True):
        assert torch.equal(rows, model.expected(IDS))


@in_an_app
def test_one_library_serves_other_weights(device):
    first, second = Lookup(seed=1), Lookup(seed=2)
    calls = [(0, "forward", [IDS]), (1, "forward", [IDS])]
    results = run_files([first.file, second.file], calls, libraries=[first.library])
    assert torch.equal(results[0][0], first.expected(IDS))
    assert torch.equal(results[1][0], second.expected(IDS))


@pytest.mark.parametrize("threads", [1, 2, 3])
def test_each_thread_of_the_pool_is_a_worker_and_keeps_subnormals(threads, tmp_path):
    model = Lookup()
    model.table *= np.float32(1e-40)
    flags = f"--library={model.library}", f"--threads={threads}"
    ((rows, marks),) = run_app(tmp_path, [model.file], [(0, "forward", [IDS])], *flags)
    assert rows.any() and torch.equal(rows, model.expected(IDS))
    assert marks.tolist() == [threads] * 3


@pytest.mark.parametrize("threads", [1, 2])
def test_models_run_at_once(threads, tmp_path):
    models = [Lookup(width) for width in (5, 20, 5)]
    calls = [(at, "forward", [torch.randint(ROWS, (MOST,))]) for _ in range(200) for at in range(len(models))]
    flags = *(f"--library={each.library}" for each in models), f"--threads={threads}", "--at-once"
    results = run_app(tmp_path, [each.file for each in models], calls, *flags)
    for (at, _, (ids,)), (rows, _) in zip(calls, results, strict=True):
        assert torch.equal(rows, models[at].expected(ids))


@pytest.mark.parametrize("runtime", ["runtime-1.5", "runtime-1.6"])
def test_weights_in_a_ptd(runtime, tmp_path):
    model, weights = Lookup(methods=("forward", "again")), tmp_path / "weights.ptd"
    emitted = emit_parts(model.module, weights_name=weights.name)
    weights.write_bytes(weights_file.write(emitted.weights))
    assert model.table.tobytes() not in emitted.program
    assert weights.read_bytes().count(model.table.tobytes()) == 1
    calls, library = [(0, name, [IDS]) for name in model.methods], f"--library={model.library}"
    for rows, _ in run_app(
        tmp_path, [emitted.program], calls, library, f"--weights={weights}", "--mmap", device=runtime
    ):
        assert torch.equal(rows, model.expected(IDS))
    with pytest.raises(RuntimeError, match=r"is missing or cut short\. If the file has a \.ptd"):
        run_app(tmp_path, [emitted.program], calls, library)


def _mappings_as_methods_come_and_go(path, library, names):
    from executorch.runtime import Runtime

    def mappings():
        return Path("/proc/self/maps").read_text().count(str(path))

    ctypes.CDLL(library)
    program = Runtime.get().load_program(path)
    counts = [mappings(), *(program.load_method(name) and mappings() for name in names)]
    del program
    gc.collect()
    return [*counts, mappings()]


def test_methods_map_a_weight_once_and_let_it_go(tmp_path):
    model, path = Lookup(width=20, methods=("forward", "again")), tmp_path / "model.pte"
    path.write_bytes(model.file)
    assert model.file.count(model.table.tobytes()) == 1 and model.file.index(model.table.tobytes()) % 64 == 0
    before, first, second, after = in_child(_mappings_as_methods_come_and_go, path, model.library, model.methods)
    assert before < first == second and after == 0


def _observed_steps(path, libraries):
    *_, last = map(ctypes.CDLL, libraries)
    method, seen = load_method(path, "again"), []
    observer = ctypes.CFUNCTYPE(None, *[ctypes.c_int64] * 3)(lambda *step: seen.append(step))
    for each in (observer, None):
        last.xdsl_kernels_profile(each)
        method.execute([IDS])
    return seen


def test_profiling_through_a_second_copy_of_the_library(tmp_path):
    model, path, copy = Lookup(width=20, methods=("forward", "again")), tmp_path / "model.pte", tmp_path / "copy.so"
    path.write_bytes(model.file)
    copy.write_bytes(model.library.read_bytes())
    seen = in_child(_observed_steps, path, [model.library, copy])
    assert [(entry, step) for entry, step, _ in seen] == [(1, step) for step in range(5)]
    assert all(nanoseconds >= 0 for *_, nanoseconds in seen)


def _exported(library):
    loaded = ctypes.CDLL(library)
    loaded.xdsl_kernels_digest.restype = ctypes.c_char_p
    return loaded.xdsl_kernels_digest().decode(), loaded.xdsl_kernels_supported()


def test_a_module_without_kernels_has_a_library():
    kernels = Kernels.of(ModuleOp([]))
    assert in_child(_exported, kernels.built()) == (kernels.digest, 1)


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("wrong", [-1, ROWS])
def test_an_index_out_of_range(wrong, threads, tmp_path):
    model, call = Lookup(), (0, "forward", [torch.tensor([1, wrong])])
    with pytest.raises(RuntimeError, match=r"(?s)index out of range.*error 0x12"):
        run_app(tmp_path, [model.file], [call], f"--library={model.library}", f"--threads={threads}")


@in_an_app
def test_a_missing_library(device):
    with pytest.raises(RuntimeError, match="GeneratedKernels1 is not registered"):
        run_file(Lookup().file, [(IDS,)])


@in_an_app
def test_another_models_library(device):
    model = Lookup()
    with pytest.raises(RuntimeError, match=f"No loaded library has this file's .*{model.kernels.digest}"):
        run_file(model.file, [(IDS,)], libraries=[Lookup(width=6).library])


@in_an_app
@pytest.mark.parametrize(
    ("offset", "number", "message"),
    [
        pytest.param(0, 0, "has no header", id="magic"),
        pytest.param(36, 1, "have no call 1", id="entry"),
        pytest.param(40, 3, "its weights are not those", id="number of weights"),
        pytest.param(44, 1 << 20, "its weights are not those", id="bytes of the small weights"),
        pytest.param(48, 4, "its weights are not those", id="size of a weight"),
        pytest.param(64, 0x78787878, "is missing or cut short", id="name of a weight"),
        pytest.param(104, 60, "its weights are not those", id="offset of a small weight"),
    ],
)
def test_a_damaged_payload(offset, number, message, device):
    model = Lookup()
    file = bytearray(model.file)
    struct.pack_into("<I", file, file.index(b"XGK1") + offset, number)
    with pytest.raises(RuntimeError, match=message):
        run_file(bytes(file), [(IDS,)], libraries=[model.library])


def _run_with_tables(model, folder, old, new):
    """On a library with the right digest, whose tables do not describe the file's call."""
    program = model.kernels.program
    assert old in program.tables
    sources = [Source(program.tables.replace(old, new)), *(Source(v.text(), v.unit.flags) for v in program.variants)]
    library = Toolchain.find(program.architecture).library(sources, program.headers, fixed_sources(".cpp"))
    run_app(folder, [model.file], [(0, "forward", [IDS])], f"--library={library}")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        pytest.param("{2, 2, (const", "{2, 1, (const", "take 3 arguments, not 4", id="count"),
        pytest.param("{XDSL_FLOAT32,", "{XDSL_INT32,", "must be a tensor of scalar type 3", id="dtype"),
        pytest.param(f"0, 1, {MOST}}}", "0, 1, 4}", "must be a size from 1 to 4", id="bounds"),
        pytest.param("sizes[0] = ", "sizes[0] = 1 + ", "has the size 5, not 6", id="input"),
        pytest.param("sizes[2] = ", "sizes[2] = 9 + ", "resize a bounded tensor", id="output"),
    ],
)
def test_arguments_that_do_not_fit(old, new, message, tmp_path):
    with pytest.raises(RuntimeError, match=message):
        _run_with_tables(Lookup(), tmp_path, old, new)


_CPUID_WITHOUT = """
#include_next <cpuid.h>
static int without(unsigned leaf, unsigned part, unsigned *eax, unsigned *ebx, unsigned *ecx, unsigned *edx) {
  int found = __get_cpuid_count(leaf, part, eax, ebx, ecx, edx);
  *ebx &= ~LACKING;
  return found;
}
#define __get_cpuid_count without
"""


def _library_on_a_cpu_without(feature, model):
    program = model.kernels.program
    tables = Source(program.tables, ("-I.", f"-DLACKING=bit_{feature}"))
    sources = [tables, *(Source(each.text(), each.unit.flags) for each in program.variants)]
    headers = {**program.headers, "cpuid.h": _CPUID_WITHOUT}
    return Toolchain.find(program.architecture).library(sources, headers, fixed_sources(".cpp"))


@in_an_app
@pytest.mark.skipif(host_family() != "x86-64", reason="every Arm CPU has NEON")
def test_a_cpu_without_the_features(device):
    model = Lookup(target="x86-64")
    ((rows, _),) = run_file(model.file, [(IDS,)], libraries=[_library_on_a_cpu_without("AVX512BW", model)])
    assert torch.equal(rows, model.expected(IDS))
    library = _library_on_a_cpu_without("AVX2", model)
    assert in_child(_exported, library) == (model.kernels.digest, 0)
    with pytest.raises(RuntimeError, match=r"This CPU cannot run .* need AVX2, FMA and F16C"):
        run_file(model.file, [(IDS,)], libraries=[library])
