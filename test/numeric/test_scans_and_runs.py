"""associative_scan, and runs of equal slices along an axis."""

import pytest
import torch
from torch._higher_order_ops.associative_scan import associative_scan
from torch.export import Dim

from support import check, export
from xdsl_xnnpack import CompileError, compile


def scanning(join, leaves, dim, reverse=False):
    def run(x):
        mode = "pointwise" if torch.compiler.is_exporting() else "generic"  # eager has only the second on a CPU
        return associative_scan(join, leaves(x), dim, reverse, mode)

    return run


def recurrence(early, late):
    return early[0] * late[0], early[1] * late[0] + late[1]


def gated(x):
    return x.sigmoid(), x


def test_a_pointwise_scan_joins_all_rows_at_once():
    assert not check(scanning(recurrence, gated, 1, True), torch.randn(2, 7, 4), each_pass=False).ops["prim.while_loop"]


def test_a_scan_of_varying_length():
    more, shapes = [(torch.randn(length, 3),) for length in (2, 9)], [{0: Dim.DYNAMIC(min=2, max=9)}]
    check(scanning(recurrence, gated, 0), torch.randn(5, 3), more=more, dynamic_shapes=shapes, each_pass=False)


def test_a_scan_with_a_tensor_from_outside_joins_row_by_row():
    def model(x, shift):
        return scanning(lambda a, b: a + b + shift, torch.tanh, 0)(x)

    check(model, torch.randn(5, 3), torch.randn(3), each_pass=False)


def without_blanks(x):
    merged = x.unique_consecutive(dim=-1)
    return merged[merged != 0] - 1, merged * merged.shape[0]


@pytest.mark.parametrize(
    ("model", "shape"),
    [
        (without_blanks, (12,)),
        (lambda x: x.unique_consecutive(True, True, dim=0), (8, 2)),
        (lambda x: x.unique_consecutive(True, True, dim=-1), (2, 8)),
        (lambda x: x.unique(return_counts=True, dim=-1), (2, 8)),
    ],
)
def test_runs_along_an_axis(model, shape):
    check(model, torch.randint(2, shape), more=[(torch.randint(3, shape),), (torch.zeros(shape).long(),)])


def test_a_size_that_export_got_wrong_is_refused():
    def model(x):
        merged = x.unique_consecutive(dim=-1)
        return merged * merged.shape[-1]

    with pytest.raises(CompileError, match="count that axis from the front"):
        compile(export(model, [torch.arange(12)]))
