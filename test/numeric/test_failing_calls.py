"""What eager refuses, the file refuses with an error code: on the bare runtime, without `load`'s own checks."""

import math

import pytest
import torch
import torch.nn.functional as F
from torch import tensor
from torch.export import Dim

import xdsl_xnnpack
from support import check, function, run_file
from xdsl_xnnpack.base.errors import AssertionFailed
from xdsl_xnnpack.interpreter import interpret

ROWS = torch.arange(12.0).view(4, 3)
SINGULAR = tensor([[1.0, 2.0], [2.0, 4.0]])
REGULAR = SINGULAR + torch.eye(2)


def checking(condition, result=lambda x, n: x * 2):
    def run(x, n):
        n = n.item()
        torch._check(condition(n))
        return result(x, n)

    return run


def selecting(condition):
    def run(x):
        chosen = x[x > 0]
        torch._check(condition(chosen.shape[0]))
        return chosen + 1

    return run


def asserting(x):
    torch._assert_async((x >= 0).all(), "negative")
    return x * 2


def checking_all(x):
    torch._check_tensor_all(x >= 0)
    return x * 2


def in_a_range(x, n):
    torch.sym_constrain_range(n.item(), min=1, max=3)
    return x * 2


def with_rows(name, model, good, bad):
    return pytest.param(model, (ROWS, tensor(good)), (ROWS, tensor(bad)), id=name)


def alone(name, model, good, bad):
    return pytest.param(model, (torch.as_tensor(good),), (torch.as_tensor(bad),), id=name)


@pytest.mark.parametrize(
    ("model", "good", "bad"),
    [
        alone("assert_async", asserting, [1.0, 0.0], [1.0, -1.0]),
        alone("check of a tensor", checking_all, [1.0, 0.0], [1.0, -1.0]),
        alone("in a branch", lambda x: torch.cond(x[0] > 0, asserting, torch.neg, (x,)), [-1.0, -1], [1.0, -1]),
        with_rows("check", checking(lambda n: n > 0), 2, -2),
        with_rows("check that fixes a number", checking(lambda n: n == 3, lambda x, n: x[:n]), 3, 2),
        with_rows("check of a bool", checking(lambda flag: flag), True, False),
        with_rows("check of a float", checking(lambda n: n < 1.5), 1.0, 2.0),
        with_rows("check of two conditions", checking(lambda n: (n % 2 == 0) | (n > 8)), 4, 3),
        with_rows("range", in_a_range, 3, 4),
        alone("least count", selecting(lambda n: n >= 2), [1.0, 1, 0], [1.0, 0, 0]),
        alone("fixed count", selecting(lambda n: n == 2), [1.0, 1, 0], [1.0, 0, 0]),
        alone("counts that must agree", lambda x: x[x > 0] + x[x < 0], [1.0, 2, -1, -2], [1.0, 2, 0, 0]),
        alone("maximum of nothing", lambda x: x[x > 0].max(), [1.0, 0], [0.0, 0]),
        alone("amax of nothing", lambda x: x[x > 0].amax(0), [1.0, 0], [0.0, 0]),
        alone("class too large", lambda x: F.one_hot(x, 4), [0, 3], [4, 3]),
        alone("class negative", lambda x: F.one_hot(x, 4), [0, 3], [-1, 3]),
        with_rows("target too large", F.cross_entropy, [0, 1, 2, -100], [0, 1, 3, 0]),
        with_rows("target negative", F.cross_entropy, [0, 1, 2, -100], [0, 1, -1, 0]),
        with_rows("weighted target", lambda x, t: F.nll_loss(x, t, x[1]), [0, 1, 2, -100], [0, 1, -1, 0]),
        with_rows("margin target", F.multi_margin_loss, [0, 1, 2, 0], [0, 1, -1, 0]),
        alone("probability", lambda x: F.binary_cross_entropy(x, x.flip(0)), [0.2, 0.5], [0.2, 1.5]),
        alone("inverse", torch.linalg.inv, REGULAR, SINGULAR),
        alone("solve", lambda a: torch.linalg.solve(a, a[0]), REGULAR, SINGULAR),
        alone("inv_ex when asked", lambda a: torch.linalg.inv_ex(a, check_errors=True), REGULAR, SINGULAR),
        alone("negative power", lambda a: torch.linalg.matrix_power(a, -2), REGULAR, SINGULAR),
        alone("cholesky", torch.linalg.cholesky, REGULAR, -REGULAR),
        alone("cholesky_inverse", torch.cholesky_inverse, REGULAR, REGULAR * tensor([1, 0])),
        alone("floor_divide", lambda n: 7 // n, [2, -3], [2, 0]),
        alone("remainder", lambda n: 7 % n, [2, -3], [2, 0]),
        alone("fmod", lambda n: (n + 5).fmod(n), [2, -3], [2, 0]),
        with_rows("division of numbers", lambda x, n: x + 7 // n.item(), 2, 0),
        with_rows("remainder of numbers", lambda x, n: x + 7 % n.item(), 2, 0),
        with_rows("true division of numbers", lambda x, n: x + 7 / n.item(), 2, 0),
        with_rows("negative exponent", lambda x, n: x.long() ** n.item(), 2, -1),
        with_rows("NaN as an integer", lambda x, n: x + math.trunc(n.item()), 1.5, math.nan),
        with_rows("root of a number", lambda x, n: x + torch.sym_sqrt(n.item()), 4.0, -1.0),
        with_rows("index", lambda x, i: x[i], [-4, 3], [-5, 3]),
        with_rows("index on two axes", lambda x, i: x[i, i], [-3, 2], [3, 0]),
        with_rows("index by a number", lambda x, i: x[i.item()], -4, 4),
        with_rows("index_select", lambda x, i: x.index_select(0, i), [0, 3], [-1, 3]),
        with_rows("embedding", lambda x, i: F.embedding(i, x), [0, 3], [-1, 3]),
        with_rows("gather", lambda x, i: x.gather(0, i), [[0, 3, 1]], [[-1, 3, 1]]),
        with_rows("scatter", lambda x, i: x.scatter(0, i, 1.0), [[0, 3, 1]], [[-1, 3, 1]]),
        with_rows("index_put", lambda x, i: x.index_put([i], x[0]), [-4, 3], [-5, 3]),
        with_rows("index_put that adds", lambda x, i: x.index_put([i], x[0], True), [-4, 3], [4, 3]),
        with_rows("index_copy", lambda x, i: x.index_copy(0, i, x[:2]), [3, 0], [-1, 0]),
        with_rows("index_copy_", lambda x, i: x.clone().index_copy_(0, i, x[:2]), [3, 0], [-1, 0]),
        with_rows("index_add", lambda x, i: x.index_add(0, i, x[:2]), [3, 0], [-1, 0]),
        with_rows("index_fill", lambda x, i: x.index_fill(0, i, 1.0), [-1, 0], [4, 0]),
        with_rows("take", torch.take, [-12, 11], [12, 0]),
        with_rows("narrow", checking(lambda n: n >= 0, lambda x, n: x.narrow(0, n, 2)), 2, 3),
        with_rows("masked_scatter", lambda x, m: x.masked_scatter(m, x[:2]), [True, False, False], [True] * 3),
        with_rows("repeats", lambda x, n: x.repeat_interleave(n, 1, output_size=4), [1, 1, 2], [-1, 3, 2]),
        with_rows("output_size", lambda x, n: x.repeat_interleave(n, 1, output_size=4), [1, 1, 2], [1, 1, 1]),
        with_rows("offsets", lambda x, at: F.embedding_bag(torch.arange(4), x, at), [0, 2], [1, 2]),
        with_rows("unpooling", lambda x, i: F.max_unpool1d(x[:2, :1], i, 2), [[0], [1]], [[2], [0]]),
        with_rows("quantile", torch.quantile, [0.0, 0.3], [-0.01, 0.3]),
        alone("histc", lambda x: x.histc(3), [0.0, 1, 2.5], [0.0, 1, torch.inf]),
        alone("multinomial", lambda x: x.multinomial(1), [0.0, 1], [-1.0, 2]),
        alone("multinomial of zeros", lambda x: x.multinomial(2, True), [0.0, 1], [0.0, 0]),
        alone("bernoulli", torch.bernoulli, [0.0, 1], [0.0, 2]),
        alone("normal", lambda x: torch.normal(x + 1, x), [0.0, 0], [0.0, -1]),
    ],
)
def test_data_that_eager_refuses(model, good, bad):
    with pytest.raises((RuntimeError, IndexError, ZeroDivisionError, ValueError)):
        model(*bad)
    buffer = check(model, *good, each_pass=False).buffer
    with pytest.raises(RuntimeError, match="the runtime failed"):
        run_file(buffer, [bad])


def test_load_and_the_interpreter_give_the_message():
    result = xdsl_xnnpack.compile(function(asserting), (ROWS,))
    with pytest.raises(AssertionFailed, match="negative"):
        interpret(result.module, -ROWS)
    model = xdsl_xnnpack.load(result.buffer)
    with pytest.raises(RuntimeError, match="forward failed: negative"):
        model(-ROWS)
    assert torch.equal(model(ROWS), ROWS * 2)


def test_a_failure_that_the_model_asks_to_see_is_no_error():
    check(lambda a: torch.linalg.inv_ex(a)[1], REGULAR, more=[(SINGULAR,)], each_pass=False)


N, FREE = Dim("n", min=3, max=8), Dim.DYNAMIC(min=3, max=32)


@pytest.mark.devices("wheel", "app", "runtime-1.4")
@pytest.mark.parametrize(
    ("model", "shapes", "good", "bad"),
    [
        pytest.param(torch.neg, [{0: N}], [[(4, 3)], [(8, 3)], [(3, 3)]], [[(4, 2)], [(2, 3)]], id="fixed axis, least"),
        pytest.param(torch.neg, [{0: N, 1: FREE}], [[(4, 5)], [(8, 32)]], [[(9, 3)]], id="most"),
        pytest.param(lambda x, y: (-x, -y), [{0: N}] * 2, [[(4,), (4,)]], [[(4,), (5,)]], id="equal"),
        pytest.param(
            lambda x, y: (-x, -y),
            [{0: 2 * N + 1}, {0: N}],
            [[(9,), (4,)], [(17,), (8,)]],
            [[(10,), (4,)], [(9,), (5,)]],
            id="derived",
        ),
        pytest.param(lambda x: x if x.shape[0] % 4 else -x, [{0: FREE}], [[(8,)], [(12,)]], [[(10,)]], id="guard"),
        pytest.param(
            lambda x: -x if x.shape[0] / x.shape[1] > 1.5 else x,
            [{0: FREE, 1: FREE}],
            [[(8, 4)], [(7, 4)]],
            [[(6, 4)]],
            id="guard in floats",
        ),
    ],
)
def test_sizes_that_export_ruled_out(device, model, shapes, good, bad):
    first, *others = ([torch.randn(each) for each in call] for call in good)
    buffer = check(model, *first, more=others, dynamic_shapes=shapes, each_pass=False).buffer
    for call in bad:
        with pytest.raises(RuntimeError, match="the runtime failed"):
            run_file(buffer, [[torch.randn(each) for each in call]])


def test_what_only_torch_assumed_fails_no_call():
    def padded_and_cropped(x):
        return F.pad(x, (0, -x.shape[1] % 4), value=1.0).cumsum(1)[:, : x.shape[1]].contiguous()

    check(padded_and_cropped, torch.randn(2, 7), more=[(torch.randn(2, 8),)], dynamic_shapes=[{1: FREE}])
    check(torch.masked_select, torch.randn(3), torch.ones(2, 3, dtype=torch.bool))
    check(lambda x, at: list(x.tensor_split(at, 1)), torch.randn(2, 5), tensor([1, 3]), each_pass=False)
