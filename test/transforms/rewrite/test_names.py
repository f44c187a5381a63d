"""A misspelt op name is an error wherever a pattern gives one."""

import pytest
from xdsl.ir import Block

from xdsl_xnnpack.dialects import aten, prim, traits, xnnpack
from xdsl_xnnpack.dialects.dtypes import F32
from xdsl_xnnpack.ir.builder import Builder
from xdsl_xnnpack.transforms.rewrite import Patterns, producer, sole_producer

B = Builder(Block())
ROOT = B.unary("sqrt", B.tensor(2.0, F32))


@pytest.mark.parametrize(
    ("use", "message"),
    [
        (lambda: producer(ROOT, "aten.sqrt", "aten.sqtr"), "no op 'aten.sqtr'; did you mean aten.sqrt"),
        (lambda: sole_producer(None, "xnnpack.ad"), "no op 'xnnpack.ad'; did you mean .*xnnpack.add"),
        (lambda: producer(ROOT, "aten.mul"), "did you mean aten.mul.Scalar or aten.mul.Tensor"),
        (lambda: producer(ROOT, "sqrt"), "did you mean aten.sqrt or xnnpack.sqrt"),
        (lambda: Patterns().on("aten.rellu")(print), "no op 'aten.rellu'; did you mean aten.relu"),
        (lambda: B.unary("rsqtr", ROOT), "no op 'rsqtr'; did you mean rsqrt"),
    ],
)
def test_a_name_that_no_op_has(use, message):
    with pytest.raises(ValueError, match=message):
        use()


def test_a_class_that_no_op_has():
    with pytest.raises(AttributeError, match=r"no op class 'Div'; did you mean DivScalar or .*DivTensor"):
        _ = aten.Div
    with pytest.raises(AttributeError, match="no op class 'Sqtr'; did you mean Sqrt"):
        _ = aten.Sqtr


def test_ops_of_other_dialects_can_be_named():
    assert producer(ROOT, "func.call", "aten.sqrt") is ROOT.owner


def test_a_class_a_base_class_or_a_trait_stands_for_names():
    assert sole_producer(ROOT.owner.input, prim.Constant) is ROOT.owner.input.owner
    for kind in (aten.Sqrt, aten.AtenOp, traits.Elementwise):
        assert producer(ROOT, aten.Exp, kind) is ROOT.owner
    assert producer(ROOT, aten.Rsqrt, xnnpack.Sqrt, xnnpack.Node, traits.Reduction) is None
