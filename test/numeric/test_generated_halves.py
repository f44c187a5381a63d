"""Generated kernels on f16 and bf16, which are stored short and computed in f32."""

import pytest

from support.kernels import check_kernels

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
# These round once at most, so they have eager's bits.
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


@pytest.mark.parametrize("target", ["x86-64", "neon"])
@pytest.mark.parametrize("half", ["f16", "bf16"])
def test_against_eager(half, target):
    names = check_kernels([each.replace("H", half) for each in _LAYERS + _MOVES], target)
    assert "winograd_0" in names
