"""Generated kernels on f16 and bf16: stored short, and computed in f32 but for the layers of an f16 model on Arm."""

import random

import pytest
import torch
from torch import nn

import xdsl_xnnpack
from support import devices, export, run_file
from support.kernels import Cases, check_kernels, libraries_of, lowered, serving
from xdsl_xnnpack.backends.generated.library import Kernels
from xdsl_xnnpack.interpreter import Machine

# Here eager widens the weights too, so the tolerance is that of f32.
_LAYERS = [
    "F.linear(x(m, 70), w(37, 70, dtype=H).float(), w(37)).relu()",
    "F.linear(x(1, 71), w(150, 71, dtype=H).float())",
    "F.linear(x(30, 260), w(130, 260, dtype=H).float(), w(130)).sigmoid()",
    "F.conv2d(x(1, 30, 7, 8), w(22, 15, 3, 3, dtype=H).float(), w(22), stride=2, padding=1, groups=2)",
    "F.conv2d(x(1, 61, 6, 7), w(61, 1, 5, 5, dtype=H).float(), w(61), padding=2, groups=61)",
    "F.conv2d(x(1, 48, 11, 12), w(49, 48, 3, 3, dtype=H).float(), w(49), padding=1)",
    "F.conv_transpose2d(x(1, 20, 3, 4), w(20, 19, 2, 2, dtype=H).float(), stride=2)",
    "x(2, m, 30) @ w(2, 30, 21, dtype=H).float()",
    "w(2, 21, 30, dtype=H).float() @ x(2, 30, 5)",
    "x(m, 40, 30) + w(40, 30, dtype=H).float()",
    "F.linear(F.embedding(ids(515, m), (c := w(515, 65, dtype=H))).float(), c.float())",
    "F.linear(F.embedding(ids(515, 3), (c := w(515, 65, dtype=H).float())), c, w(515))",
]
_MOVES = [
    "x(m, n).to(H)",
    "x(n, dtype=H).float() * 3",
    "x(9, 11, dtype=H).t().contiguous()",
    "x(n, dtype=H) * x(n, dtype=H)",
    "F.embedding(ids(9, m), w(9, 21, dtype=H))",
    "x(3, 9, dtype=H).gather(1, ids(9, 3, m))",
    "torch.cat([x(2, m, dtype=H), x(2, 3, dtype=H)], 1)",
    "torch.full_like(x(n), 0.1, dtype=H)",
    "given([0.1, 0.2, -0.1], H) == 0.1",
    "x(n, dtype=H) < x(n, dtype=H)",
    "(ints(n) * 77).to(H)",
    "given([2.5, -7.75, 0.0, 300.0], H).long()",
    "mask(n).to(H)",
    "x(n, dtype=f16).to(bf16)",
]
_IN_HALF = [
    "F.linear(x(m, 130, dtype=f16), w(35, 130, dtype=f16), w(35, dtype=f16)).relu()",
    "F.linear(x(7, 9, dtype=f16), w(5, 9, dtype=f16))",
    "F.conv2d(x(1, 3, 7, 8, dtype=f16), w(12, 3, 3, 3, dtype=f16), w(12, dtype=f16), stride=2, padding=1)",
    "F.conv2d(x(1, 14, 6, 6, dtype=f16), w(22, 7, 1, 2, dtype=f16), groups=2).sign()",
]


@pytest.mark.parametrize(("target", "halves"), [("avx2", ("f16", "bf16")), ("neon", ("bf16", "f16"))])
def test_short_tensors_with_arithmetic_in_f32(target, halves):
    texts = [each.replace("H", halves[at % 2]) for at, each in enumerate(_LAYERS + _MOVES)]
    assert "winograd_0" in check_kernels(texts, target)


def test_layers_in_f16_are_exact_on_small_integers():
    torch.manual_seed(0)
    model, draw = Cases(_IN_HALF), random.Random(0)
    calls = model.calls(draw)
    for each in (*model.weights, *(x for call in calls for x in call)):
        each.copy_(torch.randint_like(each, -3, 4))
    module, left = lowered(model.exported(), "arm64")
    assert not left and ["vector<8xf16>" in str(each) for each in libraries_of(module)] == [False, True]
    for library in libraries_of(module):
        with serving(library):
            for call in calls:
                torch.testing.assert_close(list(Machine(module)(*call)), model(*call), rtol=0, atol=0)


@pytest.mark.devices("cortex-a53", "cortex-a76")
def test_a_cpu_sums_in_f16_only_if_it_can(device):
    """2,049 is no f16."""
    layer, x = nn.Linear(2, 9), torch.tensor([[2048.0, 1.0]])
    nn.init.ones_(layer.weight)
    nn.init.zeros_(layer.bias)
    result = xdsl_xnnpack.compile(export(layer, (x,)), kernels="generated", target="arm64", precision="fp16")
    ((got,),) = run_file(result.buffer, [("forward", (x,))], libraries=[Kernels.of(result.module).built()])
    assert got.tolist() == [[2049.0 if devices.current.cpu == "cortex-a53" else 2048.0] * 9]
