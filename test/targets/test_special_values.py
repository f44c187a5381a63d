"""`exact_nonfinite` on each family of processors, and the one exception that docs/numerics.md states."""

import math

import pytest
import torch
import torch.nn.functional as F
from torch import nn

import xdsl_xnnpack
from support import check, function, run_file

SPECIAL = (math.nan, math.inf, -math.inf)
EDGES = torch.tensor([*SPECIAL, 0.0, -1.0, 1.0, 88.6, 1e38, 3e38])


def norm_root(x):
    return (x + 1).rsqrt()


def image_with_special_pixels():
    """Apart from each other, and in several lanes of a vector."""
    image = torch.randn(1, 20, 12, 12)
    for channel in range(20):
        image[0, channel, 3 + channel % 5, 2 + channel % 7] = SPECIAL[channel % 3]
    return image


@pytest.mark.devices("cortex-a53", "cortex-a76", "sme")
def test_arm_needs_no_kernels_for_these(device):
    def body(x, image):
        unary = [f(x[index]) for f in (torch.exp, torch.sqrt, norm_root) for index in range(len(EDGES))]
        pools = F.max_pool2d(image, 3, 2, 1), F.avg_pool2d(image, 2), image.amax(1), image.amin((2, 3))
        return *unary, x.maximum(x[:, None]), x.minimum(x[:, None]), *pools

    check(body, EDGES, image_with_special_pixels(), kernels=(), exact_nonfinite=True, each_pass=False)


@pytest.mark.devices("wheel", "cortex-a76", "sme")
def test_depthwise_convolutions_keep_special_values_in_their_windows(device):
    layers = nn.ModuleList(nn.Conv2d(20, 20, size, groups=20) for size in ((1, 2), (1, 3), 2, (2, 3), 3, 4, 5))
    model = function(lambda m, x: [layer(x) for layer in m.layers], layers=layers)
    check(model, image_with_special_pixels(), exact_nonfinite=True, each_pass=False)


@pytest.mark.devices("wheel", "cortex-a76", "sme")
def test_only_sme_turns_the_nan_of_a_product_into_minus_infinity(device):
    x = torch.tensor([[math.nan, 1.0], [math.inf, 1.0]])
    model = function(lambda m, x: F.linear(x, m.w), w=torch.ones(1, 2))
    ((got,),) = run_file(xdsl_xnnpack.compile(model, (x,), exact_nonfinite=True).buffer, [(x,)])
    assert repr(got.flatten().tolist()) == ("[-inf, inf]" if device == "sme" else "[nan, inf]")


@pytest.mark.devices("cortex-a76")
def test_arm_needs_no_guard_for_the_reciprocal_root_of_zero(device):
    checked = check(torch.rsqrt, torch.tensor([0.0, -0.0, math.inf, 4.0]), kernels=())
    assert (checked.ops["xnnpack.rsqrt"], checked.ops["xnnpack.divide"]) == (1, 0)
