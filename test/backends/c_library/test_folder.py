"""A C library builds with plain commands, keeps its promises to an app, and replaces nothing of a user's."""

import platform
import subprocess
from pathlib import Path

import pytest
import torch
from torch import nn
from torch.export import Dim

import xdsl_xnnpack
from support import assert_close, export, function
from support.c_library import STRICT, cmake_build, compiler, read_raw, run, sources, write_raw
from xdsl_xnnpack.decide import schedule_tuning

NAME = "7 modèles-à 'moi'; ${x}"
only_on_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="it needs an x86-64 CPU")


class Scorer(nn.Module):
    def __init__(self):
        super().__init__()
        self.add_module("é??/\\", nn.Linear(96, 96))

    def forward(self, int, new):
        scores = next(self.children())(int).sigmoid() + new
        return scores, scores.argmax(1)


@pytest.fixture(scope="module")
def scorer(tmp_path_factory):
    """The model, and its folder for the family of this CPU."""
    torch.manual_seed(0)
    model, folder = Scorer().eval(), tmp_path_factory.mktemp("scorer") / "out" / NAME
    program = export(model, (torch.randn(4, 96), torch.randn(96)), ({0: Dim("n", min=2, max=64)}, None))
    family = "x86-64" if platform.machine() == "x86_64" else "arm64"
    assert xdsl_xnnpack.compile(program, emit="c", target=family).save(folder) == [folder]
    return model, folder


def assert_example_is_right(example, scorer, scratch, *flags):
    model, folder = scorer
    inputs = torch.randn(37, 96), torch.randn(96)
    inputs[0][3, 5] = torch.inf
    given = [write_raw(scratch / f"in{at}", each) for at, each in enumerate(inputs)]
    outputs = scratch / "scores", scratch / "best"
    printed = run(*example, *flags, folder / f"{NAME}.weights", *given, *outputs)
    with torch.no_grad():
        expected = model(*inputs)
    assert_close(list(map(read_raw, outputs, expected)), expected)
    assert "scores: [37, 96]\n" in printed


@pytest.mark.parametrize(("name", "flags"), [("gcc", ()), ("clang", ()), ("gcc", ("-DXDSL_PORTABLE",))])
def test_a_plain_command_builds_the_example(name, flags, scorer, tmp_path):
    run(*compiler(name), "-O2", *STRICT, *flags, "-c", *scorer[1].glob("*.c"), cwd=tmp_path)
    run(*compiler("gcc"), *tmp_path.glob("*.o"), "-lm", "-lpthread", "-o", tmp_path / "example")
    assert_example_is_right([tmp_path / "example"], scorer, tmp_path, "-t", "3", "-r", "2")


def test_cmake_builds_the_example_which_names_what_is_wrong(scorer, tmp_path):
    build, folder = tmp_path / "build", tmp_path / "a b"
    folder.symlink_to(scorer[1])  # make itself takes no path with a semicolon
    cmake_build(folder, build)
    assert_example_is_right([build / "example"], scorer, tmp_path)
    weights = folder / f"{NAME}.weights"
    for arguments, code, message in (
        ((weights, "in0"), 2, "WEIGHTS int new output0 output1"),
        (("in0", "in0", "in1", "a", "b"), 1, "in0: the weights have the wrong size"),
        ((weights, "in1", "in1", "a", "b"), 1, "the input int must be float32[2..64, 96]"),
        ((weights, "in0:36x96", "in1", "a", "b"), 1, "in0: it has 14208 bytes, and int takes 13824"),
        ((weights, "in0", "none", "a", "b"), 1, "none: No such file"),
        (("-m", "other", weights), 1, "other: the model has no such method"),
    ):
        done = subprocess.run([build / "example", *arguments], cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == code and message in done.stderr and not (tmp_path / "a").exists()


@only_on_x86
def test_a_cpu_without_the_features_gets_an_error(scorer, tmp_path):
    """The C library's own tests of the CPU come from the header that this replaces."""
    lacking = "#include_next <cpuid.h>\n#define __get_cpuid_count(leaf, part, a, b, c, d) (*(b) = 0, 1)\n"
    (tmp_path / "cpuid.h").write_text(lacking)
    run(*compiler("gcc"), "-w", "-I", tmp_path, *scorer[1].glob("*.c"), "-lm", "-lpthread", "-o", tmp_path / "example")
    done = subprocess.run([tmp_path / "example", scorer[1] / f"{NAME}.weights", *"abcd"], capture_output=True)
    assert done.returncode == 1 and b"this CPU lacks AVX2" in done.stderr


def test_fast_math_is_refused(scorer):
    done = subprocess.run([*compiler("gcc"), "-ffast-math", "-E", *sources(scorer[1])], capture_output=True)
    assert done.returncode and b"Build this file with -fno-fast-math" in done.stderr


def test_two_models_keep_the_contract_in_one_program(tmp_path):
    def store(m, rows, positions, token):
        m.cache[positions] = rows
        return m.cache.index_select(0, token)

    cache, example = torch.ones(4), (torch.ones(2), torch.tensor([0, 1]), torch.tensor([0]))
    methods = {
        "store": export(function(store, cache=cache), example),
        "total": export(function(lambda m: m.cache.sum(), cache=cache), ()),
    }
    xdsl_xnnpack.compile(methods, emit="c").save(tmp_path / "memory")
    xdsl_xnnpack.compile(nn.Linear(96, 96), (torch.randn(64, 96),), emit="c").save(tmp_path / "wide")
    code = Path(__file__).with_name("contract.c"), *sources(tmp_path / "memory"), *sources(tmp_path / "wide")
    sanitized = "-fsanitize=address,undefined", "-fno-sanitize-recover=all"
    run(*compiler("gcc"), "-O1", *STRICT, *sanitized, "-I.", *code, "-o", "contract", cwd=tmp_path)
    assert run("./contract", cwd=tmp_path) == "done\n"


def test_the_library_calls_nothing_but_copies_and_has_no_variable(scorer, tmp_path):
    run(*compiler("clang"), "-O2", "-fno-pic", "-fno-stack-protector", "-c", *sources(scorer[1]), cwd=tmp_path)
    symbols = [line.split()[:2] for line in run("nm", "--portability", *tmp_path.glob("*.o")).splitlines()]
    by_kind = {kind: {name for name, *rest in symbols if rest == [kind]} for kind in "UbBdD"}
    from_outside = {each for each in by_kind.pop("U") if not each.startswith("xdsl_")}
    assert from_outside <= {"memcpy", "memmove", "memset", "getauxval"} and not any(by_kind.values())


def test_the_command_writes_the_folder_and_spares_the_users_files(folder, command):
    code, out, _ = command("compile model.pt2 --emit c -o out/net")
    assert code == 0 and "forward(x: float32[4, 16]) -> int64[4], float32[4, 8]" in out and "wrote out/net\n" in out
    assert {"net.h", "net.weights", "CMakeLists.txt", "example.c"} < {each.name for each in Path("out/net").iterdir()}
    assert [each.name for each in Path("out").iterdir()] == ["net"]
    Path("out/net/mine.c").write_text("mine")
    assert command("compile model.pt2 --emit c --target arm64 -o out/net").code == 0
    assert [each.name for each in sources(Path("out/net"))] == ["mine.c", "net_kernels_neon.c", "net_methods.c"]
    Path("out/net/example.c").write_text("edited")
    Path("empty").mkdir()
    assert command("compile model.pt2 --emit c -o empty").code == 0 and Path("empty/empty.h").is_file()
    for flags, code, message in (
        ("-o out/net", 1, "example.c was edited"),
        ("-o out", 1, "out is in the way of the model's C library"),
        ("-o model.pt2", 1, "would replace the input"),
        ("-o model.pt2/net", 1, "model.pt2 is not a folder"),
        ("-o 'a\"b'", 1, "no C file can include"),
        ("--weights a.ptd", 2, "--weights goes with a .pte"),
        ("--kernels stock", 2, "neither stock kernels nor a back end"),
    ):
        refused = command(f"compile model.pt2 --emit c {flags}")
        assert refused.code == code and message in refused.err
    assert Path("out/net/example.c").read_text() == "edited"
    assert {each.name for each in folder.iterdir()} == {"model.pt2", "out", "empty"}


def test_saved_ir_gives_the_same_library(folder, command):
    assert command("import model.pt2 --emit c --no-debug-info").code == 0
    assert "add --emit c" in command("compile model.mlir").err
    assert command("compile model.mlir --emit c -o one/net").code == 0
    assert command("compile model.pt2 --emit c --no-debug-info -o other/net").code == 0
    one, other = ({each.name: each.read_bytes() for each in Path(top).rglob("*.*")} for top in ("one", "other"))
    assert one == other and b"fixtures.py" not in b"".join(one.values())


def test_an_op_with_no_kernel_is_refused_with_its_line():
    class Angles(nn.Module):
        def forward(self, x):
            return x.relu().atan()

    line = Angles.forward.__code__.co_firstlineno + 1
    with pytest.raises(xdsl_xnnpack.CompileError, match=rf"aten.atan at \S*test_folder.py:{line}.*has no runtime"):
        xdsl_xnnpack.compile(Angles(), (torch.ones(3),), emit="c")


def test_a_quantized_library_is_verified_only_for_this_cpu(one_child):
    model, x = nn.Linear(16, 8), torch.randn(4, 16)
    assert xdsl_xnnpack.compile(model, (x,), emit="c", quantize="int8-dynamic").verify().quantized_nodes
    other = "arm64" if platform.machine() == "x86_64" else "x86-64"
    with pytest.raises(ValueError, match="compile it with target="):
        xdsl_xnnpack.compile(model, (x,), emit="c", quantize="int8-dynamic", target=other).verify()


def test_tuning_takes_a_library(one_child, tmp_path, monkeypatch):
    monkeypatch.setattr(schedule_tuning, "_TRIAL_SECONDS", 0)
    options = {"tune": True, "tune_seconds": 1e-3, "tuning_file": tmp_path / "times.json"}
    result = xdsl_xnnpack.compile(nn.Linear(32, 32), (torch.randn(16, 32),), emit="c", **options)
    assert result.report.tuning.startswith("tuned 1 of 1 generated kernels")
