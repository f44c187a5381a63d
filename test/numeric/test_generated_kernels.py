"""Each kind of generated kernel against eager PyTorch, as C for each vector unit. See support/kernels/server.py.

The long mode takes a range of seeds:

    PYTHONPATH=test python test/numeric/test_generated_kernels.py 0 100
"""

import itertools
import math
import sys

import pytest
import torch

from support.kernels import TARGETS, Cases, check_kernels, libraries_of, lowered, serving
from support.kernels.kinds import Kinds
from xdsl_xnnpack.interpreter import Machine

_FAMILIES = {
    "products": {"linear": 2, "matmul": 2},
    "convolutions": {"convolution": 1, "transposed": 1, "winograd": 1, "wide_convolution": 1},
    "windows": {"depthwise": 2, "pool": 2, "chain": 1},
    "rows": {"norm": 2, "softmax": 2, "reduction": 3, "attention": 1},
    "moves": {"resize": 1, "join": 2, "lookup": 2, "elementwise": 3},
    "webs": {"web": 3},
}
"""The kinds that share a build, with the number of cases of each."""
_SCHEDULED = ("products", "convolutions", "windows")
"""The family x86-64 has schedules drawn at random, so these are tried with each member's own too."""
_CORNERS = [
    # A constant of one element is both a number in a formula and a layer's operand.
    "x(3, 1) * (c := w(1)) + F.linear(x(3, 5), w(1, 5), c)",
    # An expand that repeats nothing stands between a product and its kernel's result.
    "F.linear(x(n, 5), w(4, 5)).expand(1, -1, 4).contiguous()",
    # What is read lane by lane must not be read before the test that there are lanes.
    "ints(m, 1, 7).gather(2, ids(7, m, 1, n))",
    # Bytes that become a mask, which Arm's unsigned char would spoil.
    "torch.where(mask(n), x(n), mask(n).float())",
    # One weight that is read to and fro.
    "F.linear(F.linear(x(2, 49), (c := w(49, 49))).tanh(), c)",
    # Sizes as numbers.
    "(y := x(m, 3)) / y.shape[0] + torch.arange(y.shape[0], 0, -1)[:, None]",
    "F.pad((y := x(n, 3)), (0, 0, 0, -y.shape[0] % 4))",
    # Sums of nothing, and sums that are long enough for blocks.
    "x(m, n) @ x(n, 5) + x(n, 5).sum(0)",
    "(x(70001) + 3).sum() + (x(300, 3) + 3).mean(0)",
    # Windows that are too wide to unroll, or lie wholly in the padding.
    "F.conv1d(x(1, 4, m), w(4, 1, 31), padding=15, groups=4)",
    "F.avg_pool2d(x(1, 3, 4, 40), (2, 20), 1, (0, 7), count_include_pad=False)",
    "F.conv2d(x(1, 3, 1, 1), w(3, 1, 3, 3), w(3), padding=4, groups=3)",
    # The product with the values goes by the blocks of that with the keys, and keeps its sums for a long epilogue.
    "F.scaled_dot_product_attention(x(1, 60, 4), x(1, 17, 4), x(1, 17, 641)).tanh()",
    # What comes before a softmax and a product need not be a matrix.
    "F.linear(x(4), w(5, 4)).softmax(-1)[None] @ x(5, 3)",
    # Running sums along each axis, of floats, integers and masks.
    "x(3, n, 19).cumsum(1) + x(3, n, 19).cumsum(-1).tanh() + x(3, n, 19).cumsum(0)",
    "ints(m, 5).cumsum(0) + mask(m, 5).cumsum(1)",
    "(x(70001) * 0 + 0.1).cumsum(0)",
    # Positions of extremes, with ties.
    "(y := x(m, 5, 19).round()).argmax(1) + y.argmin(-1, keepdim=True)[:, 0] + x(4, 9).round().argmax()",
    # A transposed convolution of a varying length.
    "F.conv_transpose1d(x(2, 3, m), w(3, 5, 8), w(5), stride=4, padding=2)",
    # Few queries, which read a cache where it lies: in f16, with a last vector that is not full, and transposed.
    "(x(2, m, 19) @ x(2, k, 19, dtype=f16).float().mT).softmax(-1) @ x(2, k, 37, dtype=f16).float()",
    "(x(3, 9) @ x(9, k)).softmax(-1) @ x(k, 5)",
    "(x(3, 9) @ x(9, 13)).softmax(-1) @ x(5, 13).T",
    # Masks that hide whole rows.
    "F.scaled_dot_product_attention(x(2, m, 4), x(2, 5, 4), x(2, 5, 3), torch.where(mask(m, 1), 0.0, -inf))",
    "x(9, 2).masked_fill(mask(9, 2), -inf).softmax(-1)",
]


def check_family(family, target, seed):
    kinds = Kinds(f"{family} {target} {seed}")
    texts = []
    for kind, count in _FAMILIES[family].items():
        for _ in range(count):
            kinds.varies = (len(texts) + seed) % 2 == 1
            texts.append(getattr(kinds, kind)())
    return check_kernels(texts, target, seed, any_schedule=target == "x86-64")


@pytest.mark.parametrize(
    ("family", "target"),
    [*itertools.product(_FAMILIES, ("x86-64", "arm64")), *itertools.product(_SCHEDULED, ("avx2", "avx512"))],
)
def test_random_cases(family, target):
    names = " ".join(check_family(family, target, TARGETS.index(target)))
    assert {"convolutions": "winograd", "rows": "attention"}.get(family, "") in names


@pytest.mark.parametrize("target", ["avx2", "arm64"])
def test_corners(target):
    check_kernels(_CORNERS, target)


@pytest.mark.parametrize("target", ["x86-64", "arm64"])
def test_hadamard_matrices(target):
    texts = [
        "F.linear(x(n, 3, 64), hadamard(64, 0.125)).flatten(1)",
        "F.linear(x(16), hadamard(16, -3.0)).tanh() + x(16)",
        "F.linear(x(128, 5).T, hadamard(128, 0.1))",
        "F.linear(x(2, m, 32), hadamard(32, 0.2)).transpose(0, 1).contiguous()",
    ]
    assert sum("hadamard" in each for each in {*check_kernels(texts, target)}) == len(texts)


@pytest.mark.parametrize("target", ["x86-64", "arm64"])
def test_winograd_keeps_a_special_number_to_the_pixels_that_read_it(target):
    model = Cases(["F.conv2d(x(1, 48, 11, 12), w(49, 48, 3, 3), w(49), padding=1)"])
    module, _ = lowered(model.exported(), target)
    for library in libraries_of(module):
        assert "winograd_0" in library.functions
        with serving(library):
            for number, (y, x) in itertools.product((math.inf, math.nan, 3e38, -1e20), ((0, 0), (4, 3), (10, 7))):
                image = model.example[0].clone()
                image[0, 5, y, x] = number
                (got,), (want,) = Machine(module)(image), model(image)
                # Each element counts by itself here, as the ordinary ones are nothing beside the largest.
                torch.testing.assert_close(got, want, rtol=2e-5, atol=2e-5, equal_nan=True)


@pytest.mark.parametrize("target", ["avx2", "arm64"])
def test_a_lookup_out_of_range_fails_and_reads_nothing(target):
    lookups = ["F.embedding(ids(5, 9), w(5, 3))", "w(2, 5).index_select(1, ids(5, 9))", "w(5).gather(0, ids(5, 9))"]
    lookups += ["(F.embedding(ids(5, 9), w(5, 3)) * 2).flatten()[4:8]"]
    model = Cases([*lookups, "F.embedding(ids(5, 9, dtype=i32), w(5, 17)).sum(0)"])
    module, left = lowered(model.exported(), target)
    assert not left
    with serving(*libraries_of(module)):
        for which, at, wrong in itertools.product(range(len(model.example)), (0, 8), (-1, 5, 2**31 - 1, 2**32)):
            positions = [each.clone() for each in model.example]
            positions[which][at] = min(wrong, torch.iinfo(positions[which].dtype).max)
            with pytest.raises(IndexError, match="out of range"):
                Machine(module)(*positions)


if __name__ == "__main__":
    for seed, family in itertools.product(range(*map(int, sys.argv[1:])), _FAMILIES):
        print(seed, family, flush=True)
        check_family(family, TARGETS[seed % len(TARGETS)], seed)
