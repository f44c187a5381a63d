"""Patterns and passes that know nothing of this project's own driver."""

from dataclasses import dataclass

import pytest
import torch
from torch import nn
from xdsl.dialects.builtin import ModuleOp
from xdsl.parser import Parser
from xdsl.passes import ModulePass
from xdsl.pattern_rewriter import PatternRewriteWalker, RewritePattern, op_type_rewrite_pattern

import xdsl_xnnpack
from support import error, run_file
from xdsl_xnnpack import MismatchError
from xdsl_xnnpack.base.errors import PatternError
from xdsl_xnnpack.dialects import aten, xnnpack
from xdsl_xnnpack.ir.locations import Origin
from xdsl_xnnpack.transforms.rewrite import PatternPass, Patterns

torch.manual_seed(0)
MODEL, X = nn.Sequential(nn.Linear(32, 32), nn.ReLU(), nn.Linear(32, 8)).eval(), torch.randn(4, 32)
SCHEMES = [{}, {"quantize": "int8-dynamic"}, {"quantize": "int8", "calibration": [X]}]


class ReluToTanh(RewritePattern):
    """`decompose` would have made a clamp of the relu, so this matches only the model as imported."""

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: aten.Relu, rewriter):
        rewriter.replace(op, aten.Tanh.make(op.result_types, op.input))


def names(module):
    return [op.name for op in module.walk()]


@pytest.mark.parametrize("keywords", SCHEMES, ids=lambda each: each.get("quantize", "float"))
def test_a_plain_pattern_sees_the_float_model_as_imported(keywords):
    result = xdsl_xnnpack.compile(MODEL, (X,), passes=[ReluToTanh()], **keywords)
    (got,) = run_file(result.buffer, [(X,)])[0]
    assert error(got, MODEL[2](MODEL[0](X).tanh())) < (0.02 if keywords else 1e-6)
    (tanh,) = (op for op in result.module.walk() if isinstance(op, xnnpack.Tanh))
    assert Origin.of(tanh).module == "1"
    assert all(bool(op.scales) == bool(keywords) for op in result.module.walk() if isinstance(op, xnnpack.Weighted))


@pytest.mark.parametrize("keywords", SCHEMES[:2], ids=["float", "quantized"])
def test_verify_names_a_plain_pattern_that_changes_the_results(keywords, tmp_path):
    result = xdsl_xnnpack.compile(MODEL, (X,), passes=[ReluToTanh()], **keywords)
    with pytest.raises(MismatchError, match=r"first wrong pass: ReluToTanh\nfirst wrong op: aten\.relu"):
        result.verify(reproducer=tmp_path / "mismatch.mlir")


def test_a_plain_pass_can_parse_our_ops_with_its_context():
    @dataclass(frozen=True)
    class AddMethod(ModulePass):
        name = "add-method"

        def apply(self, ctx, op: ModuleOp):
            text = "func.func @twice(%x: T) -> T {\n %0 = aten.add.Tensor %x, %x : T\n return %0 : T\n}"
            op.body.block.add_op(Parser(ctx, text.replace(" T", " tensor<2xf32>")).parse_op())

    result = xdsl_xnnpack.compile(MODEL, (X,), passes=[AddMethod(), "canonicalize", "cse"])
    assert run_file(result.buffer, [("twice", (torch.tensor([1.0, 2.0]),))])[0][0].tolist() == [2, 4]


def test_dump_ir_shows_quantization_step_by_step(tmp_path):
    xdsl_xnnpack.compile(MODEL, (X,), quantize="int8", calibration=[X], dump_ir=tmp_path)
    files = {path.stem.partition("-")[2]: path for path in sorted(tmp_path.glob("*.mlir"), reverse=True)}
    assert files["import"].name < files["calibrate"].name < files["quantize"].name < files["partition"].name
    assert "prim.ranges" in files["calibrate"].read_text() and "prim.dequantize" in files["quantize"].read_text()
    resumed = xdsl_xnnpack.compile(files["quantize"])
    assert resumed.buffer == xdsl_xnnpack.compile(MODEL, (X,), quantize="int8", calibration=[X]).buffer


def test_our_patterns_run_under_the_stock_walker():
    patterns, module = Patterns(), xdsl_xnnpack.import_model(MODEL, (X,))
    patterns.on("aten.relu")(lambda op, b: b.maximum(op.input, 0.0))
    PatternRewriteWalker(patterns).rewrite_module(module)
    module.verify()
    assert "aten.maximum" in names(module) and "aten.relu" not in names(module)


def pass_of(pattern):
    patterns = Patterns()
    patterns.on("aten.relu")(pattern)
    return type("Mine", (PatternPass,), {"name": "mine", "patterns": patterns})()


@pytest.mark.parametrize(
    ("pattern", "cause"),
    [
        (lambda op, b: op.missing, "AttributeError"),
        (lambda op, b: b.reshape(op.input, [7]), r"\[4, 32\] cannot be viewed as \[7\]"),
        (lambda op, b: b.reshape(op.input, [128]), "it replaced a tensor<4x32xf32> by a tensor<128xf32>"),
    ],
)
def test_a_bug_in_a_pattern_names_the_pass_and_the_op(pattern, cause):
    with pytest.raises(PatternError, match=rf"of mine failed on aten\.relu at .* in 1: .*{cause}"):
        xdsl_xnnpack.compile(MODEL, (X,), passes=[pass_of(pattern)])


def test_a_bug_in_a_plain_pattern_names_it_and_the_op():
    class Broken(RewritePattern):
        @op_type_rewrite_pattern
        def match_and_rewrite(self, op: aten.Relu, rewriter):
            raise KeyError("slip")

    with pytest.raises(PatternError, match=r"the pattern Broken failed on aten\.relu at .* in 1: KeyError"):
        xdsl_xnnpack.compile(MODEL, (X,), passes=[Broken()])


def test_a_limit_of_the_runtime_only_declines():
    too_many_axes = pass_of(lambda op, b: b.node(xnnpack.Reshape, op.input, [1, 1, 1, 1, 1, 4, 32]))
    result = xdsl_xnnpack.compile(MODEL, (X,), passes=[too_many_axes])
    assert result.buffer == xdsl_xnnpack.compile(MODEL, (X,)).buffer
