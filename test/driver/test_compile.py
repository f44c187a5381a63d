import dataclasses
import gc
import re
import shlex
import signal
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import torch
from torch import nn
from torch.export import Dim
from xdsl.xdsl_opt_main import xDSLOptMain

import xdsl_xnnpack
from support import assert_close, export, function, instructions, run_file
from xdsl_xnnpack import CompileError
from xdsl_xnnpack.dialects.constants import sidecar
from xdsl_xnnpack.driver.cli import main
from xdsl_xnnpack.transforms.lowering.partition import Partition


def test_every_form_of_a_model_gives_the_same_file(net, tmp_path):
    args = (torch.randn(4, 16),)
    program = torch.export.export(net, args)
    torch.export.save(program, tmp_path / "net.pt2")
    module = xdsl_xnnpack.import_model(program)
    xdsl_xnnpack.save_ir(module, tmp_path / "net.mlir")
    buffer = xdsl_xnnpack.compile(net, args).buffer
    for form in (program, (net, args), {"forward": program}, tmp_path / "net.pt2", str(tmp_path / "net.mlir"), module):
        assert xdsl_xnnpack.compile(form).buffer == buffer
    assert "xnnpack." not in str(module), "the caller's IR was changed"
    assert_close(run_file(buffer, [args])[0], net(*args))
    assert gc.isenabled()


def test_fx_graph_module(net):
    x = torch.randn(4, 16)
    assert_close(run_file(xdsl_xnnpack.compile(torch.fx.symbolic_trace(net), (x,)).buffer, [(x,)])[0], net(x))


def test_report_agrees_with_the_file_and_names_the_line(net):
    result = xdsl_xnnpack.compile(net, (torch.randn(4, 16),), target="arm64")
    (method,) = result.report.methods
    assert (method.delegate_calls, [op.op for op in method.on("kernel")]) == (1, ["aten.argmax"])
    assert instructions(result.buffer) == (1, ["argmax"]) and method.kernels == ["aten::argmax.out"]
    text = str(result.report)
    assert re.search(r"1 x aten.argmax: XNNPACK has no such operator \(.*fixtures.py:\d+\)", text)
    assert "tuned for arm64" in text and result.report.file_bytes == len(result.buffer)


def test_a_static_view_is_not_counted_as_a_kernel():
    result = xdsl_xnnpack.compile(function(lambda x: x.view(6)), (torch.ones(2, 3, dtype=torch.long),))
    assert "none outside" in str(result.report) and instructions(result.buffer) == (0, [])


def test_quantize_is_reported_and_verified():
    layer, x = torch.nn.Linear(128, 128).eval(), torch.randn(4, 128)
    result = xdsl_xnnpack.compile(layer, (x,), quantize="int8", calibration=iter([(x,), (-x,)]))
    assert len(result.buffer) < 128 * 128 * 2 and "quantized to int8" in str(result.report)
    assert "quantized IR" in result.verify().reference


def test_a_generator_that_refills_one_tensor_calibrates_as_its_batches_do():
    layer, batches = torch.nn.Conv2d(3, 4, 3), [torch.randn(1, 3, 8, 8) * scale for scale in (1, 0.02)]
    reused = torch.empty_like(batches[0])
    forms = batches, (reused.copy_(each) for each in batches), {"forward": ([reused.copy_(each)] for each in batches)}
    files = {xdsl_xnnpack.compile(layer, batches[:1], quantize="int8", calibration=each).buffer for each in forms}
    assert len(files) == 1


def test_the_report_keeps_guards_apart_and_says_what_they_do(net):
    x = torch.randn(4, 16)
    (method,) = xdsl_xnnpack.compile(net, (x,), exact_nonfinite=True).report.methods
    assert method.kernels == ["aten::argmax.out"] and method.on_extreme_values == "takes a slower, exact branch"
    assert "aten::lt.Scalar_out" in method.guard_kernels and len(method.on("xnnpack")) == 7


def test_an_unbounded_size_shows_how_to_give_a_bound(net):
    with pytest.raises(CompileError, match=r'axis 0 of the input x .*"x": \{0: torch.export.Dim\("n", max='):
        xdsl_xnnpack.compile(net, (torch.randn(4, 16),), dynamic_shapes=({0: Dim("n")},))
    assert gc.isenabled()


def test_a_number_cannot_vary():
    with pytest.raises(CompileError, match="is a number that varies"):
        xdsl_xnnpack.compile(export(lambda x, n: x * n, (torch.ones(3), 4), (None, Dim.DYNAMIC)))


@pytest.mark.parametrize(
    "keywords, error, message",
    [
        ({"target": "x86"}, ValueError, "target must be one of 'host', 'x86-64', 'arm64', 'avx2'"),
        ({"optimize": 3}, ValueError, "optimize must be one of"),
        ({"exact_nonfinite": "no"}, ValueError, "exact_nonfinite must be one of"),
        ({"quantize": "int3"}, ValueError, "quantize must be one of"),
        ({"calibration": []}, ValueError, "needs a scheme"),
        ({"passes": ["no-such-pass"]}, ValueError, "cannot use the pass 'no-such-pass'"),
        ({"passes": {"nowhere": "dce"}}, ValueError, "no stage 'nowhere'"),
        ({"passes": [len]}, TypeError, "instance of ModulePass"),
        ({}, TypeError, "needs a tuple of example arguments"),
        ({"example_args": torch.ones(4, 16)}, TypeError, "needs a tuple of example arguments"),
        ({"example_args": (torch.ones(4, 15),)}, CompileError, "torch.export cannot trace Net"),
    ],
)
def test_wrong_arguments(net, keywords, error, message):
    with pytest.raises(error, match=re.escape(message)):
        xdsl_xnnpack.compile(net, **keywords)


def test_wrong_models():
    program = export(lambda x: -x, (torch.ones(2),))
    for args, keywords, message in [
        ((3,), {}, "got a int"),
        (({},), {}, "at least one entry"),
        ((program, (torch.ones(2),)), {}, "exported already"),
        (({"a": program},), {"dynamic_shapes": {"b": None}}, "keys are among"),
    ]:
        with pytest.raises(TypeError, match=message):
            xdsl_xnnpack.compile(*args, **keywords)


def test_output_classes_that_nobody_imported_become_dicts(tmp_path):
    @dataclasses.dataclass
    class Scores:
        best: torch.Tensor
        missing: torch.Tensor | None
        rest: torch.Tensor

    torch.export.register_dataclass(Scores, serialized_type_name="somewhere.else.Scores")
    x = torch.randn(3)
    torch.export.save(export(lambda x: Scores(x + 1, None, -x), (x,)), tmp_path / "scores.pt2")
    torch.utils._pytree._deregister_pytree_node(Scores)
    got = xdsl_xnnpack.load(xdsl_xnnpack.compile(tmp_path / "scores.pt2").buffer)(x)
    assert list(got) == ["best", "rest"]
    assert_close(got, [x + 1, -x])


def test_threads_compile_at_once_and_leave_torch_as_it_was():
    x = torch.randn(5, 2, 3)
    models = [nn.LSTM(3, 4).eval(), nn.GRU(3, 4).eval(), nn.TransformerEncoderLayer(3, 1, 8).eval(), nn.Softmin(0)]

    def compiled(model):
        return xdsl_xnnpack.compile(model, (x,)).buffer

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(compiled, models * 2)) == list(map(compiled, models)) * 2
    assert torch.backends.mkldnn.enabled and gc.isenabled()


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has files without a name")
def test_a_kill_while_writing_leaves_no_file(tmp_path):
    script = """
import os, resource, signal, sys
from xdsl_xnnpack.base.files import write_bytes
signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
write_bytes(sys.argv[1], bytes(5000))
"""
    (tmp_path / "model.pte").write_bytes(b"old")
    assert subprocess.run([sys.executable, "-B", "-c", script, tmp_path / "model.pte"], check=False).returncode < 0
    assert [each.read_bytes() for each in tmp_path.iterdir()] == [b"old"]


def test_a_terminated_command_removes_its_temporary_file(tmp_path, monkeypatch):
    torch.export.save(export(nn.Linear(40, 40), (torch.ones(40),)), tmp_path / "model.pt2")
    monkeypatch.setattr(sidecar, "save_file", lambda *_: signal.raise_signal(signal.SIGTERM))
    with pytest.raises(SystemExit):
        main(["import", str(tmp_path / "model.pt2")])
    assert [each.name for each in tmp_path.iterdir()] == ["model.pt2"]


def test_verify_says_what_it_is_doing():
    steps = []
    xdsl_xnnpack.compile(nn.Tanh(), (torch.ones(2),)).verify(progress=steps.append)
    assert steps[1:] == ["running forward on eager PyTorch: 1 call", "running forward on the runtime: 1 call"]


def test_a_program_with_sizes_from_data_can_be_traced_again_after_compiling():
    program = export(lambda x: x.unique(), (torch.tensor([3, 1, 3]),))
    xdsl_xnnpack.compile(program)
    assert xdsl_xnnpack.compile(program.run_decompositions()).verify().error == 0


@pytest.mark.parametrize("keywords", [{}, {"quantize": "auto", "calibration": [torch.randn(4, 16)] * 2}])
def test_a_crash_leaves_the_ir_before_the_pass_and_its_command(net, keywords, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr(Partition, "rewrite", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError) as crash:
        xdsl_xnnpack.compile(net, (torch.randn(4, 16),), runtime="1.4", **keywords)
    program, *arguments = shlex.split(crash.value.__notes__[-1])
    assert (program, arguments[1:]) == ("xdsl-opt", ["-p", "partition"])
    text = Path(arguments[0]).read_text()
    assert "xnnpack.fully_connected" in text and "xnnpack.subgraph" not in text and 'runtime = "1.4"' in text
    with pytest.raises(ZeroDivisionError):
        xDSLOptMain(args=arguments).run()
