"""Ops of other libraries: a call of their out variant, which the app links."""

import pytest
import torch

import xdsl_xnnpack
from support import assert_close, check, export, function
from support.runtime import read_program
from xdsl_xnnpack.interpreter import interpret

pytestmark = pytest.mark.usefixtures("one_thread")

LIBRARY = torch.library.Library("test_ops", "DEF")
for _name in ("scaled", "without_out"):
    LIBRARY.define(f"{_name}(Tensor x, int[] axes, float? factor=None) -> (Tensor, Tensor)")
    LIBRARY.impl(_name, lambda x, axes, factor=None: (x.sum(axes) * (factor or 1), x + 1), "CompositeExplicitAutograd")
LIBRARY.define(
    "scaled.out(Tensor x, int[] axes, float? factor=None, *, Tensor(a!) y, Tensor(b!) z) -> (Tensor(a!), Tensor(b!))"
)


@pytest.fixture
def llama():
    import executorch.extension.llm.custom_ops.custom_ops  # noqa: F401

    return torch.ops.llama


def test_an_out_variant_becomes_a_kernel_call():
    x, model = torch.randn(2, 3), function(lambda x: torch.ops.test_ops.scaled(x.tanh(), [1], 2))
    result = xdsl_xnnpack.compile(model, (x,))
    assert "the app must link 1 custom kernel: test_ops::scaled.out" in str(result.report)
    assert_close(interpret(result.module, x), model(x))
    (plan,) = read_program(result.buffer).execution_plan
    kinds = [type(plan.values[index].val).__name__ for index in plan.chains[0].instructions[-1].instr_args.args]
    assert kinds == ["Tensor", "IntList", "Double", "Tensor", "Tensor", "TensorList"]
    with pytest.raises(ValueError, match="test_ops::scaled"):
        xdsl_xnnpack.load(result.buffer)


def test_without_one_the_refusal_says_so():
    with pytest.raises(xdsl_xnnpack.CompileError, match=r"test_ops\.without_out at .* give it an `out` overload"):
        xdsl_xnnpack.compile(function(lambda x: torch.ops.test_ops.without_out(x, [1])), (torch.randn(2, 3),))


@pytest.mark.parametrize(
    ("start", "masked", "causal"), [(0, False, True), (2, False, True), (2, False, False), (2, True, False)]
)
def test_attention_at_a_fixed_position_runs_on_xnnpack(llama, start, masked, causal, device):
    mask = torch.randn(3, 7) if masked else None
    inputs = torch.randn(1, 3, 4, 8), torch.randn(1, 7, 2, 8), torch.randn(1, 7, 2, 8)
    check(lambda *qkv: llama.custom_sdpa(*qkv, start, mask, 0.0, causal), *inputs, kernels=())


@pytest.mark.parametrize("functional", [False, True])
def test_decoding_with_executorchs_cache(llama, functional):
    def step(m, x, position):
        at = position.item()
        torch._check(at >= 0)
        torch._check(at < 6)
        llama.update_cache(x.cos(), m.keys, at)
        llama.update_cache(x.sin(), m.values, at)
        return llama.custom_sdpa(x, m.keys, m.values, at, None, 0.0, True)

    model = function(step, keys=torch.zeros(1, 6, 2, 8), values=torch.zeros(1, 6, 2, 8))
    calls = [(torch.randn(1, 1, 2, 8), torch.tensor([at])) for at in range(4)]
    program = export(model, calls[0])
    result = xdsl_xnnpack.compile(program.run_decompositions({}) if functional else program)
    assert result.report.methods[0].custom_kernels == ["llama::custom_sdpa.out", "llama::update_cache.out"]
    assert "aten::clone.out" not in result.report.methods[0].kernels
    assert result.verify(calls).error < 1e-6
