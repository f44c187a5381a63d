import re
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

import pytest
import torch
from xdsl.context import Context
from xdsl.passes import ModulePass
from xdsl.universe import Universe

import xdsl_xnnpack
from support import error, export, function
from xdsl_xnnpack import CompileError, MismatchError
from xdsl_xnnpack.decide import programs
from xdsl_xnnpack.dialects import prim
from xdsl_xnnpack.driver.universe import UNIVERSE
from xdsl_xnnpack.interpreter import interpret
from xdsl_xnnpack.ir.text import load_ir
from xdsl_xnnpack.runtime.child import Child, RuntimeFailure
from xdsl_xnnpack.transforms.rewrite import PatternPass, Patterns

wrong = Patterns()
wrong.on("aten.tanh")(lambda op, b: b.unary("sigmoid", op.input))


@dataclass(frozen=True)
class BreakTanh(PatternPass):
    name = "break-tanh"
    patterns = wrong


@dataclass(frozen=True)
class ForgetState(ModulePass):
    name = "forget-state"

    def apply(self, ctx, op):
        for write in [each for each in op.walk() if isinstance(each, prim.WriteState)]:
            write.operands[1] = write.state


@pytest.fixture(scope="module")
def _child():
    with Child() as child:
        yield child


@pytest.fixture(autouse=True)
def _shared_child(_child, monkeypatch):
    """Each new child would import torch."""
    monkeypatch.setattr("xdsl_xnnpack.driver.verify.Child", lambda: nullcontext(_child))


def test_a_right_model_passes_and_is_left_as_it_was(counter):
    result = xdsl_xnnpack.compile(counter, (torch.ones(3),))
    assert (result.verify().calls, result.verify().error) == (2, 0)
    assert result.verify([(torch.randn(3),) for _ in range(3)]).calls == 3
    assert counter.total.tolist() == [10, 10, 10]


def test_written_inputs_and_functional_programs(counter):
    model, x = function(lambda self, x: self.counter(x.mul_(2)), counter=counter), torch.ones(3)
    program = torch.export.export(model, (x,))
    for each in (program, program.run_decompositions({})):
        assert xdsl_xnnpack.compile(each).verify().error == 0
    assert x.tolist() == [1, 1, 1]


def test_a_wrong_pass_is_named_with_its_op_and_line(folder, command, monkeypatch):
    monkeypatch.setitem(UNIVERSE.all_passes, BreakTanh.name, lambda: BreakTanh)
    assert BreakTanh.name in Universe.get_multiverse().all_passes
    Path("model.pte").write_text("old")
    code, _, err = command("compile model.pt2 --verify --pass-after decompose break-tanh --reproducer small.mlir")
    assert code == 3 and Path("model.pte").read_text() == "old"
    assert "first wrong pass: break-tanh" in err and "xdsl-opt small.mlir -p " in err
    file, line = re.search(r"first wrong op: aten.tanh at (.*):(\d+) in gate", err).groups()
    assert "the gate's line" in Path(file).read_text().splitlines()[int(line) - 1]

    module, inputs = load_ir("small.mlir"), torch.load("small.inputs.pt")
    assert [op.name for op in module.walk() if op.name.startswith("aten.")] == ["aten.tanh"]
    before = interpret(module, *inputs)
    BreakTanh().apply(Context(), module)
    assert error(interpret(module, *inputs)[0], before[0]) > 0.1


def test_a_wrong_write_to_state_shows_in_the_second_call(counter, tmp_path):
    result = xdsl_xnnpack.compile(counter, (torch.ones(3),), passes=[ForgetState()])
    with pytest.raises(MismatchError, match=r"(?s)in call 2.*first wrong pass: forget-state"):
        result.verify(reproducer=tmp_path / "small.mlir")


def test_a_fault_of_the_file_is_told_from_one_of_a_pass(with_buffer, net, tmp_path, monkeypatch):
    real = programs.emit

    def emit(module):
        module = module.clone()
        for op in [op for op in module.walk() if op.name == "xnnpack.tanh"]:
            op.results[0].replace_all_uses_with(op.operands[0])
        return real(module)

    monkeypatch.setattr(programs, "emit", emit)
    result = xdsl_xnnpack.compile(net, (torch.randn(4, 16),))
    with pytest.raises(MismatchError, match=r"(?s)right after every pass.*first wrong op: aten.tanh.*in gate"):
        with_buffer(result, emit(result.module)).verify(reproducer=tmp_path / "small.mlir")


def test_random_numbers_are_named():
    result = xdsl_xnnpack.compile(function(lambda x: x + torch.rand(3)), (torch.ones(3),))
    with pytest.raises(MismatchError, match=r"aten.rand at .*draws random numbers"):
        result.verify()


def test_given_inputs_and_ir(folder, command):
    torch.save((torch.randn(4, 16),), "good.pt")
    torch.save((torch.randn(5, 16),), "bad.pt")
    assert "matches eager PyTorch" in command("verify model.pt2 --inputs good.pt").out
    code, _, err = command("verify model.pt2 --inputs bad.pt")
    assert code == 1 and "bad.pt: forward, input x: expected the shape [4, 16]; given [5, 16]" in err
    command("import model.pt2")
    assert "matches the interpreter on the given IR" in command("verify model.mlir").out


def test_demo(command):
    code, out, err = command("demo")
    assert (code, err) == (0, "") and "none outside" in out
    assert float(re.search(r"matches eager PyTorch: error (\S+)", out)[1]) < 1e-4


def test_a_pass_that_leaves_invalid_ir_is_named(net):
    @dataclass(frozen=True)
    class Shuffle(ModulePass):
        name = "shuffle"

        def apply(self, ctx, op):
            gate = next(each for each in op.walk() if each.name == "aten.tanh")
            block = gate.parent
            gate.detach()
            block.insert_op_before(gate, block.first_op)

    with pytest.raises(CompileError, match=r"after the pass shuffle, .*aten.tanh .*is used where it is not defined"):
        xdsl_xnnpack.compile(net, (torch.ones(4, 16),), passes=[Shuffle()])


def test_a_child_that_dies_is_reported_and_replaced(_child):
    buffer = xdsl_xnnpack.compile(function(lambda x: -x), (torch.ones(1),)).buffer
    _child._process.kill()
    with pytest.raises(RuntimeFailure, match="died with exit code"):
        _child.run(buffer, {"forward": [[torch.ones(1)]]})
    assert _child.run(buffer, {"forward": [[torch.ones(1)]]}) == {"forward": [[-1]]}


def test_a_functional_program_that_passes_a_token():
    """torch orders the error check of `inv` by a token, an input and an output with no name."""
    program = export(torch.linalg.inv, (torch.eye(3) * 2,)).run_decompositions()
    assert xdsl_xnnpack.compile(program).verify().error == 0


def test_inputs_that_the_file_refuses_are_reported_with_its_message():
    x = torch.randn(4, 64)
    result = xdsl_xnnpack.compile(torch.nn.Linear(64, 64), (x,), quantize="int8-dynamic")
    with pytest.raises(xdsl_xnnpack.MismatchError, match=r"forward failed: input 0 holds NaN"):
        result.verify((x * torch.nan,))
