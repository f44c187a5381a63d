"""Loops, mixtures of experts, recurrent layers and regions with a precision of their own."""

import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torch._higher_order_ops.map import map as map_rows
from torch._higher_order_ops.scan import scan
from torch.export import Dim

import xdsl_xnnpack
from support import assert_close, check, function, run_file
from support.runtime import instructions

pytestmark = pytest.mark.usefixtures("device")

ROWS = {"dynamic_shapes": [{0: Dim("n", max=9)}], "more": [(torch.randn(9, 3),), (torch.randn(1, 3),)]}


@pytest.fixture(autouse=True)
def _for_inference():
    """torch exports a write in a region only so."""
    with torch.no_grad():
        yield


def test_the_number_of_rounds_depends_on_the_data():
    def halved(x):
        return torch.while_loop(lambda v: v.abs().max() > 1, lambda v: (v * 0.5,), (x,))[0]

    x = torch.randn(5, 3)
    check(halved, x * 9, more=[(x * 0.01,), (x * 999,)])


def test_an_integer_is_carried():
    def body(m, x):
        return torch.while_loop(lambda i, v: i < 3, lambda i, v: (i + 1, m.layer(v) * i + v), (0, x))

    check(function(body, layer=nn.Linear(3, 3)), torch.randn(5, 3))


def test_carried_tensors_change_places():
    def body(x, y):
        def step(i, a, b):
            return i + 1, b.clone(), a.view(-1).clone()

        return torch.while_loop(lambda i, a, b: i < 3, step, (torch.tensor(0), x, y))

    check(body, torch.randn(4), torch.randn(4))


def test_a_temporary_from_before_the_loop_outlives_each_round():
    def body(x):
        outer = x.atan()
        return torch.while_loop(lambda i, v: i < 3, lambda i, v: (i + 1, (v + outer).atan().erf().atan()), (0, x))[1]

    check(body, torch.randn(64))


def test_a_buffer_is_written_in_each_round():
    def body(m, x):
        def step(i, v):
            m.total.add_(v)
            return i + 1, v * 2 + m.total

        return torch.while_loop(lambda i, v: i < 3, step, (torch.tensor(0), x))[1] + m.total

    check(function(body, total=torch.zeros(3)), torch.randn(3), more=[(torch.randn(3),)])


@pytest.mark.parametrize("reverse", [False, True])
def test_scan_stacks_its_rows_in_place(reverse):
    def body(m, x):
        return scan(lambda state, row: (m.layer(state + row), state * 2), torch.zeros(3), x, reverse=reverse)

    kernels = check(function(body, layer=nn.Linear(3, 3)), torch.randn(5, 3), **ROWS).kernels
    assert kernels[kernels.index("index_put_") - 1] != "clone"


def test_map():
    check(lambda x: map_rows(lambda row, total: row.tanh() + total, x, x.sum(0)), torch.randn(5, 3), **ROWS)


def test_vmap():
    check(lambda x: torch.vmap(torch.dot)(x, x.cos()), torch.randn(5, 3), kernels=())


@pytest.mark.parametrize(
    "layer",
    [
        lambda: nn.LSTM(3, 4, 2, bidirectional=True),
        lambda: nn.LSTM(3, 4, proj_size=2, bias=False),
        lambda: nn.GRU(3, 4, 2),
    ],
)
def test_recurrent_layers_of_any_length(layer):
    model, calls = layer().eval(), [(torch.randn(length, 2, 3),) for length in (5, 40, 1)]
    check(model, *calls[0])  # an export that fixes the length comes first, and must not linger
    buffer = xdsl_xnnpack.compile(model, calls[0], dynamic_shapes=({0: Dim("n", max=40)},)).buffer
    assert_close(run_file(buffer, calls), [model(*call) for call in calls])
    assert instructions(buffer)[0] < 10


@pytest.mark.parametrize("steps", [4, 8, 11])
@pytest.mark.parametrize("kind", [nn.LSTM, nn.GRU, nn.RNN])
def test_recurrent_layers_take_a_few_steps_in_each_iteration(kind, steps):
    checked = check(kind(3, 4, bidirectional=True).eval(), torch.randn(steps, 2, 3), each_pass=False)
    assert checked.ops["prim.while_loop"] == (2 if steps > 4 else 0)


def test_a_long_sequence_makes_no_larger_file():
    model = nn.LSTM(8, 16).eval()
    short, long, longer = (check(model, torch.randn(steps, 1, 8), each_pass=False) for steps in (100, 1000, 4000))
    assert max(len(long.buffer), len(longer.buffer)) < 1.1 * len(short.buffer)
    assert long.ops == longer.ops  # the short one stores the zeros that its outputs start from; these broadcast them


@pytest.mark.parametrize(("element", "tolerance"), [(torch.float32, None), (torch.bfloat16, 5e-2)])
def test_a_mixture_of_experts_from_transformers(element, tolerance):
    """In bf16, eager rounds after each op of a whole model, so the tolerance is that of `verify`."""
    import transformers

    sizes = {"vocab_size": 32, "hidden_size": 16, "intermediate_size": 32, "num_hidden_layers": 1}
    heads = {"num_attention_heads": 2, "num_key_value_heads": 1, "num_local_experts": 4}
    config = transformers.MixtralConfig(**sizes, **heads, use_cache=False, initializer_range=0.3)
    model = function(lambda m, x: m.net(x).logits, net=transformers.MixtralForCausalLM(config).to(element))
    calls = [(torch.randint(32, (1, length)),) for length in (5, 1, 12)]
    shapes = [{1: Dim("n", min=1, max=12)}]
    checked = check(model, *calls[0], more=calls[1:], dynamic_shapes=shapes, each_pass=False, tolerance=tolerance)
    branches = [op for op in checked.module.walk() if op.name == "prim.cond"]
    assert sum(each.name == "xnnpack.fully_connected" for op in branches for each in op.walk()) == 2 * 4
    assert checked.kernels.count("clone") < 4  # the experts write their rows in place


def test_autocast_changes_the_ops_that_eager_changes():
    def body(m, x):
        with torch.autocast("cpu", dtype=torch.bfloat16):
            hidden = m.layer(x).relu()
            results = hidden, torch.einsum("ij,kj->ik", hidden, x), F.mse_loss(hidden, x)
            with torch.autocast("cpu", enabled=False):
                return *results, x @ x.T

    check(function(body, layer=nn.Linear(3, 3)), torch.randn(5, 3), kernels=())
