"""Methods with string and None values, called with nulls and as Java and Swift must call them."""

import pytest
import torch

import xdsl_xnnpack
from support import assert_close, export, run_file
from support.runtime import read_program


def with_nulls(x, mode, count, mask):
    return None, x * count if mode == "scale" and mask is None else x, x.sum()


PROGRAM = export(with_nulls, (torch.ones(3), "scale", 2, None))


@pytest.mark.devices("wheel", "app")
def test_both_conventions_give_the_same_results(device):
    result, x = xdsl_xnnpack.compile(PROGRAM), torch.randn(3)
    both = run_file(result.buffer, [(x, None, 2, None), ("forward_non_null", (x, 2))])
    assert_close(both, [(None, x * 2, x.sum()), (x * 2, x.sum())])


def test_the_second_method_has_only_what_java_and_swift_can_pass():
    first, second = read_program(xdsl_xnnpack.compile(PROGRAM).buffer).execution_plan
    kinds = [type(second.values[index].val).__name__ for index in (*second.inputs, *second.outputs)]
    assert (first.name, second.name, kinds) == ("forward", "forward_non_null", ["Tensor", "Int", "Tensor", "Tensor"])


def test_the_report_names_it_and_load_hides_it():
    plain = export(torch.neg, [torch.ones(3)])
    result = xdsl_xnnpack.compile({"step": PROGRAM, "step_non_null": plain})
    assert [each.non_null_method for each in result.report.methods] == ["step_non_null_", None]
    assert "from Java, Kotlin or Swift, call step_non_null_" in str(result.report)
    model, x = xdsl_xnnpack.load(result.buffer, threads=1), torch.randn(3)
    assert list(model.methods) == ["step", "step_non_null"]
    assert_close([model.step(x, "scale", 2, None), model.step_non_null(x)], [(None, x * 2, x.sum()), -x])


def test_a_method_without_nulls_stands_once():
    assert len(read_program(xdsl_xnnpack.compile(export(torch.mul, (torch.ones(3), 2))).buffer).execution_plan) == 1
