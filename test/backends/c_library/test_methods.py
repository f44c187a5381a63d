"""The C of a method gives eager's results. All cases are methods of one library, which is built once."""

import copy
import math
from dataclasses import dataclass, field

import pytest
import torch
import transformers
from torch import nn
from torch._higher_order_ops import scan, while_loop
from torch.export import Dim
from torch.utils._pytree import tree_leaves

import xdsl_xnnpack
from support import assert_close, checkpoints, export, function
from xdsl_xnnpack.driver.verify.shipped import shipped
from xdsl_xnnpack.runtime.child import RuntimeFailure

N, M = Dim("n", min=2, max=9), Dim("m", min=2, max=5)
INT64_MIN = -(2**63)


@dataclass
class Case:
    model: object
    calls: list
    dynamic_shapes: object = None
    failing: dict = field(default_factory=dict)
    """Inputs, by a part of their error's message."""


def floats(*shapes):
    generator = torch.Generator().manual_seed(sum(map(sum, shapes)))
    return tuple(torch.randn(each, generator=generator) for each in shapes)


def ints(*values):
    return torch.tensor(values)


def either(x):
    return torch.cond(x.sum() > 0, lambda x: x[:2] * 2, lambda x: torch.cat([x, x]), (x,))


def swapping(a, b, rounds):
    """The loop carries each tensor into the other's place."""
    return while_loop(lambda i, a, b: i < rounds, lambda i, a, b: (i + 1, b.clone(), a + b), (rounds * 0, a, b))


def cached(m, rows, positions, tokens):
    m.cache[:, positions] = rows
    m.calls.add_(1)
    return m.cache * m.calls, m.table[tokens.clamp(max=positions.max() + 9)]


def rotating(m, x):
    old = m.first.clone()
    m.first.copy_(m.second)
    m.second.copy_(old)
    return x + old


def filled_part(x, count):
    count = count.item()
    torch._check(count >= 1)
    torch._check(count <= 6)
    return x[:count].sum(0), torch.full((count,), count % 4)


def on_sizes(x):
    n = x.shape[0]
    return x * n, n * n - 20, (3 - n) // 2, (3 - n) % 4, n / (2 * n + 1), math.trunc(-n / 2), math.ceil(-n / 4), n > 4


def indexed(x, rows, columns):
    added = x.index_put((rows, columns), torch.ones(2), accumulate=True)
    apart = x.clone()
    apart[rows, :, columns % 2] = 7.0
    return added, apart, x[rows, :, columns % 2], x[:, rows[:, None] % 3, columns % 2]


def scattered(x, index):
    source = x[:2, :3] + 1
    by_slice = x.slice_scatter(x[:, :2] * 2, 1, -3, None, 2)
    return x.scatter(1, index, source), x.scatter(0, index % 3, 2.5), x.scatter_add(1, index, source), by_slice


def divided(a, b):
    return a // b, a % b, a.fmod(b), a.div(b, rounding_mode="trunc"), a.int() % -3, b.int().cumsum(0, dtype=torch.int32)


def asserting(x):
    torch._assert_async((x > 0).all(), 'not "positive"??/ é\\')
    return x + 1


def writing(x, y, scale, unused):
    x.mul_(scale)
    return x + y, None, y, 3


CASES = {
    "layers": Case(
        nn.Sequential(nn.Conv2d(3, 8, 3, padding=1), nn.GELU(), nn.Flatten(), nn.Linear(200, 4)),
        [floats((2, 3, 5, 5)), floats((9, 3, 5, 5)), (torch.full((3, 3, 5, 5), math.nan),)],
        [{0: N}],
        {
            "must be float32[2..9, 3, 5, 5]": floats((10, 3, 5, 5)),
            "must be float32": (torch.ones(2, 3, 5, 5).double(),),
        },
    ),
    "related sizes": Case(
        lambda x, y: (x.t() @ y[::2], y[:-1]),
        [floats((3, 2), (6, 4)), floats((9, 5), (18, 4))],
        [{0: N, 1: M}, {0: 2 * N}],
        {"does not fit the other sizes": floats((3, 2), (7, 4))},
    ),
    "branches": Case(
        either, [(torch.ones(4, 3),), (-torch.ones(9, 3),), (torch.ones(3, 3),)], [{0: Dim("k", min=3, max=9)}]
    ),
    "loop": Case(swapping, [(*floats((3,), (3,)), torch.tensor(rounds)) for rounds in (5, 0, 1)]),
    "scan": Case(lambda x: scan(lambda h, row: ((h + row).tanh(), h * 2), x[0] * 0, x), [floats((6, 4))]),
    "cache": Case(
        function(cached, cache=floats((2, 5, 3))[0], calls=torch.zeros(()), table=floats((4, 2))[0]),
        [(*floats((2, 2, 3)), ints(*at), ints(1, -1)) for at in ((0, 1), (-1, 2), (3, 0))],
        failing={
            "index is out of range": (*floats((2, 2, 3)), ints(0, 5), ints(1, 2)),
            "out of range": (*floats((2, 2, 3)), ints(1, 2), ints(1, 4)),
        },
    ),
    "swapped state": Case(function(rotating, first=torch.ones(3), second=torch.zeros(3)), [floats((3,))] * 3),
    "size from data": Case(
        filled_part,
        [(*floats((6, 3)), ints(count)) for count in (2, 6, 1)],
        failing={"not from 1 to 6": (*floats((6, 3)), ints(7))},
    ),
    "arithmetic on sizes": Case(on_sizes, [floats((n, 2)) for n in (5, 2, 3, 7, 8)], [{0: N}]),
    "indices": Case(
        indexed,
        [(*floats((4, 3, 2)), ints(0, -1, 2), ints(2, -3, 1))],
        failing={"out of range": (*floats((4, 3, 2)), ints(0, -5, 2), ints(2, 0, 1))},
    ),
    "scatters": Case(
        scattered,
        [(*floats((3, 4)), ints([3, 0, 1], [2, 1, 0]))],
        failing={"out of range": (*floats((3, 4)), ints([3, 0, 1], [2, 1, -1]))},
    ),
    "integers": Case(
        divided,
        [(ints(7, -7, 7, -7, 6, INT64_MIN + 1), ints(2, 2, -2, -2, -3, -1))],
        failing={"divided by zero": (ints(*range(6)), ints(*range(6)))},
    ),
    "reduced integers": Case(
        lambda a: (a.sum(1), (a > 0).sum(), a.amax((0, 2), keepdim=True), a.min(), (a > 7).any(1), a.int().sum(-1)),
        [((each * 5).long(),) for each in floats((4, 3, 2), (9, 3, 2))],
        [{0: N}],
    ),
    "top k": Case(
        lambda x: (*x.topk(3), *x.topk(2, 0, largest=False), *x.max(1), *x.min(0, keepdim=True), *x.sign().max(1)),
        [floats((3, 5)), (floats((3, 5))[0].index_put((ints(0, 1), ints(3, 0)), torch.tensor([math.nan, -math.inf])),)],
    ),
    "bytes": Case(
        lambda image: ((image.permute(2, 0, 1) * 0.5 + 0.7).to(torch.uint8), image.double().float().sum(2)),
        [(torch.arange(232, 256, dtype=torch.uint8).view(2, 4, 3),)],
    ),
    "assertion": Case(asserting, [(torch.ones(3),)], failing={'not "positive"??/ é\\': (torch.tensor([1.0, 1, 0]),)}),
    "written input": Case(writing, [(*floats((3,), (2, 3)), 2.0, "text")]),
    "init": Case(lambda x, mask: (x.view(2, 2), ~mask), [(ints(1, 2, 3, 4).to(torch.uint8), ints(0, 1).bool())]),
}
MODELS = {
    name: each.model if isinstance(each.model, nn.Module) else function(each.model) for name, each in CASES.items()
}


@pytest.fixture(scope="module")
def library():
    programs = {name: export(MODELS[name], each.calls[0], each.dynamic_shapes) for name, each in CASES.items()}
    return shipped(xdsl_xnnpack.compile(programs, emit="c")._built)


def assert_like_eager(results, name):
    model = copy.deepcopy(MODELS[name])
    for got, call in zip(results, copy.deepcopy(CASES[name].calls), strict=True):
        with torch.no_grad():
            want = tree_leaves(model(*call))
        written = len(got) - len(want)
        assert_close(got, [*call[:written], *want], where=name)


@pytest.mark.parametrize("name", CASES)
def test_a_method_gives_eagers_results(name, library, _child):
    assert_like_eager(_child.run(library, {name: list(map(list, CASES[name].calls))})[name], name)


@pytest.mark.parametrize(("name", "message"), [(name, text) for name, each in CASES.items() for text in each.failing])
def test_a_bad_call_fails_with_its_reason(name, message, library, _child):
    with pytest.raises(RuntimeFailure) as failure:
        _child.run(library, {name: [list(CASES[name].failing[message])]})
    assert message in str(failure.value)


def test_a_language_model_picks_transformers_tokens(tmp_path, one_child):
    """Its prompt takes two chunks, and goes round the ring of a sliding window."""
    config = checkpoints.LANGUAGE_MODELS["mistral"]()
    checkpoints.saved(tmp_path / "model", transformers.AutoModelForCausalLM, config, checkpoints.byte_tokenizer())
    result = xdsl_xnnpack.compile(tmp_path / "model", emit="c", context=200)
    found = result.verify()
    assert found.same_tokens == found.tokens > 0 and str(found).startswith("the C library matches eager PyTorch")
    result.save(tmp_path / "chat")
    assert "#define CHAT_GET_MAX_CONTEXT_LEN 200\n" in (tmp_path / "chat" / "chat.h").read_text()
    assert (tmp_path / "chat" / "tokenizer" / "tokenizer.json").is_file()
