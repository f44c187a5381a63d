"""A back end from outside the compiler claims ops, and its C++ side runs them beside XNNPACK."""

import subprocess
from pathlib import Path

import pytest
import torch
from torch import nn
from xdsl.ir import Dialect
from xdsl.irdl import IRDLOperation, irdl_op_definition, operand_def, result_def

import xdsl_xnnpack
from support import assert_close, cpp, function, tools
from xdsl_xnnpack import Backend, CompileError, register_backend
from xdsl_xnnpack.dialects import aten, prim
from xdsl_xnnpack.dialects.dtypes import F32
from xdsl_xnnpack.dialects.types import dtype
from xdsl_xnnpack.interpreter import interpret
from xdsl_xnnpack.transforms.rewrite import PatternPass, Patterns


class OneOp(Backend):
    runtime_id = "UnaryBackend"
    claimed: type

    def claims(self, op):
        return isinstance(op, self.claimed) and dtype(op.results[0]) is F32

    def delegates(self, ops):
        return [prim.Delegate.named(self.name, [op]) for op in ops]

    def payload(self, call, data):
        (op,) = call.ops
        return op.name.encode()


class Erf(OneOp):
    """Without it, the op runs on a kernel."""

    name, claimed = "erf", aten.Erf


class Silu(OneOp):
    """Without it, the op is decomposed and runs on XNNPACK."""

    name, claimed = "silu", aten.Silu


@irdl_op_definition
class OwnErf(IRDLOperation):
    name = "own.erf"
    input = operand_def()
    result = result_def()


class ConvertToOwn(PatternPass):
    name = "convert-to-own"
    patterns = Patterns()

    @patterns.on(aten.Erf)
    def erf(op, b):
        return b.insert(OwnErf.create(operands=[op.input], result_types=[op.result.type])).result


class Own(OneOp):
    """With a dialect and a pass."""

    name, claimed = "own", OwnErf
    dialect, passes = Dialect("own", [OwnErf]), (ConvertToOwn(),)

    def payload(self, call, data):
        return b"aten.erf"

    def run(self, op, operands):
        return [operands[0].erf()]


@pytest.fixture(scope="module", autouse=True)
def _registered():
    for each in (Erf, Silu, Own):
        register_backend(each())


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """Calls a file from C++, on the stock runtime with the back end's library loaded."""
    folder, wheel = tmp_path_factory.mktemp("unary"), tools.wheel()
    source, library = Path(__file__).with_name("unary.cpp"), folder / "libunary.so"
    subprocess.run([*cpp.build_command("g++", wheel, source), "-shared", "-fPIC", "-o", library], check=True)

    def call(result, *inputs):
        result.save(folder / "model.pte")
        command = ["env", f"LD_PRELOAD={library}", cpp.runner("g++", wheel), folder / "model.pte"]
        return cpp.run(command, [(0, "forward", [each]) for each in inputs])

    return call


@pytest.fixture
def model():
    def forward(self, x):
        return self.last(nn.functional.silu(self.first(x)).erf().erf())

    return function(forward, first=nn.Linear(8, 16), last=nn.Linear(16, 4))


def places(result):
    return {(op.op, op.runs_on) for op in result.report.methods[0].ops if op.runs_on != "xnnpack"}


@pytest.mark.parametrize(
    ("backends", "expected"),
    [
        ([], {("aten.erf", "kernel")}),
        (["erf"], {("aten.erf", "erf")}),
        (["silu", "erf"], {("aten.silu", "silu"), ("aten.erf", "erf")}),
        (["own"], {("own.erf", "own")}),
    ],
)
def test_it_runs_what_it_claims(model, run, backends, expected):
    inputs, shapes = [torch.randn(rows, 8) for rows in (3, 7)], (({0: torch.export.Dim("n", min=1, max=9)},),)
    result = xdsl_xnnpack.compile(model, (inputs[0],), dynamic_shapes=shapes, backends=backends)
    assert places(result) == expected
    for x, got in zip(inputs, run(result, *inputs)):
        assert_close(got, [model(x)])
        assert_close(interpret(result.module, x), [model(x)])


def test_the_ir_and_the_report_name_it(model, tmp_path):
    result = xdsl_xnnpack.compile(model, (torch.randn(3, 8),), backends=["erf"], dump_ir=tmp_path)
    assert "on XNNPACK and 2 on erf in 4 delegate calls, none outside" in str(result.report)
    stages = sorted(tmp_path.glob("*.mlir"))
    assert 'prim.delegate "erf"' in stages[-1].read_text()
    assert {xdsl_xnnpack.compile(each).buffer for each in stages} == {result.buffer}


def test_an_op_that_it_does_not_claim_stays(tmp_path):
    result = xdsl_xnnpack.compile(function(torch.erf), (torch.randn(3, dtype=torch.float64),), backends=["erf"])
    assert places(result) == {("aten.erf", "kernel")}


def test_an_unknown_or_taken_name(model):
    with pytest.raises(CompileError, match=r"no back end is named 'gpu'.*xnnpack"):
        xdsl_xnnpack.compile(model, backends=["gpu"])
    with pytest.raises(ValueError, match="named 'xnnpack' already"):
        register_backend(type("Impostor", (Erf,), {"name": "xnnpack"})())
