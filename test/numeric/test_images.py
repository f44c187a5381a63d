import pytest
import torch
import torch.nn.functional as F
from torch import nn

from support import case, check_cases, function

pytestmark = pytest.mark.usefixtures("device")

torch.manual_seed(0)
IMAGE, VOLUME = (2, 4, 7, 6), (1, 2, 4, 5, 4)
NEGATIVE = torch.randn(IMAGE) - 4
"""Padding that counted as zero would win a maximum here."""

test_convolutions = check_cases(
    case("strided and dilated", nn.Conv2d(4, 6, (3, 2), (2, 1), (1, 2), (1, 2), groups=2), IMAGE),
    case("lists of one", nn.Conv2d(4, 3, 3, (2,), (1,)), IMAGE),
    case("same padding, even kernel", nn.Conv2d(4, 3, (4, 2), padding="same", dilation=(1, 3)), IMAGE),
    case("depthwise with a multiplier", nn.Conv2d(4, 12, 3, padding=1, groups=4), IMAGE),
    case("grey", nn.Conv2d(1, 3, 2), torch.randn(2, 1, 4, 5).to(memory_format=torch.channels_last)),
    case("unbatched", nn.Conv2d(4, 3, 3, padding=1, padding_mode="reflect"), IMAGE[1:]),
    case("transposed in groups", nn.ConvTranspose2d(4, 6, (3, 2), (2, 3), 1, (1, 2), groups=2), IMAGE),
    case("output padding past the stride", nn.ConvTranspose2d(4, 2, 2, 1, 1, 2, dilation=3), IMAGE),
    case("sequence", nn.Sequential(nn.Conv1d(4, 6, 3, 2, 2, 2), nn.ReLU(), nn.ConvTranspose1d(6, 2, 2, 2)), (2, 4, 9)),
    case(
        "volume", nn.Sequential(nn.Conv3d(2, 4, 2, (2, 1, 1), 1), nn.ConvTranspose3d(4, 2, 3, 2, 1, groups=2)), VOLUME
    ),
    case("half", nn.Sequential(nn.Conv2d(4, 3, 3), nn.ReLU()).half(), torch.randn(IMAGE).half()),
    case("decomposed", nn.Sequential(nn.Conv2d(4, 3, 3), nn.PReLU(3), nn.MaxPool2d(2)), IMAGE, decomposed=True),
    case(
        "used before its activation", function(lambda m, x: ((y := m.c(x)).relu(), y, y), c=nn.Conv2d(4, 2, 1)), IMAGE
    ),
    case(
        "one weight both ways",
        function(lambda m, x: F.conv2d(F.conv_transpose2d(x, m.w), m.w), w=nn.Parameter(torch.randn(4, 4, 2, 2))),
        IMAGE,
    ),
    case("a filter at run time", lambda x, w, b: F.conv2d(x, w, b, 2, 1), IMAGE, (3, 4, 3, 2), (3,), kernels=None),
    case(
        "depthwise at run time", lambda x, w: F.conv1d(x, w, padding="same", groups=4), (4, 9), (4, 1, 4), kernels=None
    ),
    case(
        "transposed at run time",
        lambda x, w: F.conv_transpose2d(x, w, None, 2, 1, 1, 2),
        IMAGE,
        (4, 3, 3, 3),
        kernels=None,
    ),
    case("doubles", nn.Conv3d(2, 3, 2, padding=1).double(), torch.randn(VOLUME).double(), kernels=None),
)

test_pooling = check_cases(
    case(
        "maxima",
        lambda x: [F.max_pool2d(x, 3, 2, p, d, c) for p, d, c in ((1, 1, False), (0, 1, True), (1, 2, True))],
        NEGATIVE,
    ),
    case("means", lambda x: [F.avg_pool2d(x, 3, 2, 1, c, p) for c in (False, True) for p in (False, True)], NEGATIVE),
    case(
        "integers in three dimensions",
        lambda x: [
            *(F.avg_pool3d(x, 3, 2, 1, ceil, padded) for ceil in (False, True) for padded in (False, True)),
            *(F.avg_pool3d(x[0], 2, divisor_override=divisor) for divisor in (1, -3)),
        ],
        torch.arange(2 * 6 * 5 * 4).view(1, 2, 6, 5, 4) * 37 % 101 - 40,
        kernels=None,
    ),
    case("a divisor", lambda x: F.avg_pool2d(x, 3, 2, 1, True, divisor_override=5), NEGATIVE),
    case("unit windows", lambda x: (F.max_pool2d(x, [1]), F.avg_pool2d(x, 1, 3), F.max_pool2d(x[0], [2])), IMAGE),
    case("sequences", lambda x: (F.max_pool1d(x, 3, 2, 1), F.avg_pool1d(x, 2, ceil_mode=True)), (2, 3, 7)),
    case("volumes", lambda x: (F.max_pool3d(x, 2, 1, 1), F.avg_pool3d(x, 3, 2, 1, True, False)), VOLUME),
    case("adaptive", lambda x: [F.adaptive_avg_pool2d(x, size) for size in (1, (3, 4), (7, 2), (9, 1))], IMAGE),
    case("adaptive maxima", lambda x: [F.adaptive_max_pool2d(x, size) for size in (1, (3, 4))], IMAGE),
    case(
        "indices",
        lambda x: (*F.max_pool2d(x, 3, 2, 1, return_indices=True), *F.adaptive_max_pool2d(x, 4, True)),
        IMAGE,
        kernels=None,
    ),
)

test_resizing = check_cases(
    case("nearest", lambda x: [F.interpolate(x, scale_factor=s) for s in (2, 0.5, (1.5, 3))], IMAGE),
    case(
        "bilinear", lambda x: [F.interpolate(x, (9, 4), mode="bilinear", align_corners=a) for a in (True, False)], IMAGE
    ),
    case("linear", lambda x: F.interpolate(x, scale_factor=3, mode="linear"), (2, 3, 5)),
    case("trilinear", lambda x: F.interpolate(x, (7, 3, 8), mode="trilinear"), VOLUME),
    case("bicubic", lambda x: F.interpolate(x, scale_factor=2, mode="bicubic"), (1, 2, 4, 3)),
    case(
        "a scale that is not the ratio",
        lambda x: F.interpolate(x, scale_factor=1.5, mode="bilinear"),
        IMAGE,
        kernels=None,
    ),
    case("antialiased", lambda x: F.interpolate(x, (3, 4), mode="bilinear", antialias=True), IMAGE, kernels=None),
    case(
        "sampled on a grid",
        lambda x, g: [F.grid_sample(x, g, padding_mode=m, align_corners=False) for m in ("zeros", "border")],
        IMAGE,
        (2, 3, 3, 2),
        kernels=("grid_sampler_2d", "eq", "where"),  # NaN is taken out of the grid
    ),
)
