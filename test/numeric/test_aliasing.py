"""Writes in place, inputs and outputs that are not plain tensors, and control flow."""

import pytest
import torch
import torch.nn.functional as F

from support import assert_close, case, check, check_cases, function, run_file

pytestmark = pytest.mark.usefixtures("device")


def through_views(x):
    y = x + 1
    row, before = y[1], y * 1
    y[:, ::2].mul_(3)
    y.t()[1].relu_()
    y.view(-1)[2:5] = 7
    y.chunk(2, 1)[1].neg_()
    y.narrow(1, -2, 1).add_(2)
    y.diagonal().zero_()
    return before, row, y


def reshape_copies_or_not(x):
    y = x * 2
    y.t().reshape(-1).add_(1)
    y.reshape(-1).add_(10)
    y.t().contiguous().zero_()
    y.contiguous().mul_(2)
    y.float().add_(100)
    y.to(torch.float32, copy=True).zero_()
    F.dropout(y, 0.5, False).sub_(1)
    return y


def shape_changes_in_place(x):
    y = x * 2
    column = y[:, 0]
    y.unsqueeze_(0).transpose_(1, 2)
    y[0, 0].add_(5)
    return y, column


def keeps_its_dtype(x):
    counts = torch.zeros(3, 4, dtype=torch.int32)
    counts += x > 0
    counts[0] = x[1] * 4
    flags = x.clone().gt_(0)
    return counts, flags, torch.add(x, 1, out=torch.empty(3, 4))


def through_other_dtypes(x):
    y = x * 1
    y.view(torch.int32).bitwise_and_(0x7FFFFFFF)
    torch.view_as_complex(y.view(3, 2, 2)).mul_(1j)
    return y


def expanded_view_sees_the_write(x):
    y = x[0] * 2
    wide = y.expand(2, 4)
    y.add_(1)
    return wide + 0


def through_views_that_repeat_elements(x):
    y = x * 2
    wide, windows = y.expand(2, 3, 4), y.unfold(1, 2, 1)
    wide[0, 1:].relu_()
    windows[:, 1].add_(3)
    return y, wide + 0, windows + 0


WRITERS = (through_views, reshape_copies_or_not, shape_changes_in_place, keeps_its_dtype, through_other_dtypes)
test_writes = check_cases(
    *(case(each.__name__, each, (3, 4)) for each in (*WRITERS, expanded_view_sees_the_write)),
    case("repeated elements", through_views_that_repeat_elements, (3, 4)),
    case("after functionalisation", through_views, (3, 4), decomposed=True),
    case("inside an expansion", lambda x: x.quantile(torch.tensor([0.25, 0.5]), 0), (3, 4)),
    case("state", function(lambda m, x: m.sum[1:].add_(x) * m.sum[:1], sum=torch.ones(3)), (2,), more=[[(2,)]] * 2),
    kernels=None,
)


@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last])
def test_written_inputs_come_first(layout):
    def model(x, y):
        y[:, 0].mul_(2)
        return x + y

    x, y = torch.randn(2, 2, 3, 4), torch.randn(2, 2, 3, 4).contiguous(memory_format=layout)
    (got,) = run_file(check(model, x, y).buffer, [(x, y)])
    total = model(x, y)
    assert_close(got, [y, total])


test_signatures = check_cases(
    case("nothing but a copy", lambda x: x.clone(), (2, 3)),
    case("an input comes back", lambda x, unused, y: (y, x + y, y), (2,), (5,), (2,)),
    case("constant outputs", function(lambda m, x: (m.c, m.c + 1, x * m.c), c=torch.arange(3.0)), (3,)),
    case(
        "nested",
        lambda pair, named: {"a": pair[0] + named["k"], "b": [pair[1] * 2]},
        [torch.ones(2)] * 2,
        {"k": torch.rand(2)},
    ),
    case("numbers in", lambda x, n, scale, flag: x[:n] * scale if flag else x, (4,), 2, 0.5, True),
    case("numbers out", lambda x: (x + 1, 3, None, 0.5, x.shape[0]), (4,)),
)


def branches(x):
    return torch.cond(x.sum() > 0, lambda v: (v.sin() @ v.t(), v + 1), lambda v: (v @ v.t(), v * 2), (x.tanh(),))


def items(x, n):
    count = n.item()
    torch._check(count >= 1)
    torch._check(count <= 3)
    return x[:count] * x.max().item(), x + (-count) % 2, x * x.half()[0, 0].item()


test_decided_by_data = check_cases(
    case("cond", branches, torch.rand(3, 4), more=[[-torch.rand(3, 4)], [torch.rand(3, 4)]]),
    case("item", items, (3, 4), torch.tensor(2), more=[[(3, 4), torch.tensor(n)] for n in (1, 3)]),
    kernels=None,
)


def writes_in_branches(m, x):
    def counted(v):
        m.total.add_(v)
        return torch.cond(v[0] > 1, lambda: m.deep[1:].mul_(2).sum() + v, lambda: v + 1, ())

    def cleared(v):
        m.last.copy_(m.total)
        v.relu_()
        return v - 1

    return torch.cond(x.sum() > 0, counted, cleared, (x,)) + m.total + m.deep, m.last * 1, x * 1


@torch.no_grad()  # or torch refuses to export the writes
def test_a_write_in_a_branch_counts_only_if_the_branch_runs():
    model = function(writes_in_branches, total=torch.zeros(2), deep=torch.ones(2), last=torch.zeros(2))
    first, *later = map(torch.tensor, ([1.0, 2.0], [-3.0, 1.0], [2.0, 1.0], [2.0, -5.0], [4.0, 1.0]))
    check(model, first, more=[(each,) for each in later])
