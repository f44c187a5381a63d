"""Ops that the importer writes in others: special functions, small systems, counts, sampling and random numbers."""

import math

import pytest
import torch
import torch.nn.functional as F
import torchvision
from torch import nn, special
from torch.export import Dim

import xdsl_xnnpack
from support import case, check, check_cases, devices, export, function, run_file

pytestmark = pytest.mark.usefixtures("device")

torch.manual_seed(0)
LINE = torch.cat([torch.randn(200) * 3, torch.tensor([0, 1, 2, -1, 1e-8, -2.5, 9])])
MATRICES = torch.randn(2, 4, 4) + 3 * torch.eye(4).flip(0)  # which needs pivoting
ANY_LENGTH = {"dynamic_shapes": [{0: Dim("n", max=40)}], "more": [[(40, 3)], [(1, 3)]]}


def boxes(count):
    corners = torch.rand(count, 2) * 6
    return torch.cat([corners, corners + 1 + torch.rand(count, 2) * 6], 1)


@pytest.mark.parametrize("element", [torch.float32, torch.float64])
@pytest.mark.parametrize(
    ("op", "x"),
    [
        *((op, LINE) for op in (torch.erfc, torch.i0, special.i0e, special.i1, special.i1e, torch.lgamma)),
        (torch.digamma, LINE[LINE.abs() > 0.1]),
        (special.erfcx, LINE.abs() - 1),
        (lambda x: x.erfc().log(), torch.linspace(3, 9, 20)),
        (torch.erfinv, torch.cat([LINE.tanh(), torch.tensor([1, -1, 2, 1 - 6e-8])])),
        (special.ndtri, torch.cat([LINE.sigmoid(), torch.tensor([1, 0, 2, 1e-30])])),
    ],
)
def test_special_functions(op, x, element):
    check(op, x.to(element), each_pass=False)


test_small_systems = check_cases(
    case("inverse", torch.linalg.inv, MATRICES),
    case("determinant", lambda a: (a.det(), a.slogdet()), MATRICES),
    case("singular", torch.det, torch.tensor([[0.0, 1], [0, 2]])),
    case("solve", lambda a, b: (torch.linalg.solve(a, b), torch.linalg.solve(a, a.mT, left=False)), MATRICES, (2, 4)),
    case("cholesky", lambda a: (lower := torch.linalg.cholesky(a @ a.mT), lower.cholesky_inverse()), MATRICES),
    case("not definite", lambda a: torch.linalg.cholesky_ex(a).info, torch.tensor([[1.0, 2], [2, 1]])),
    case("factors of a wide matrix", torch.linalg.lu, (3, 5)),
    kernels=None,
)

_SMALL = torch.randint(4, (12, 2))


def _counted(x):
    counts = x.bincount(minlength=3)
    torch._check(counts.shape[0] <= 9)
    return counts


def _repeated(x, counts):
    frames = x.repeat_interleave(counts, dim=0)
    torch._check(frames.shape[0] <= 12)
    return frames.tanh()


def test_the_mode_of_a_long_row_is_at_its_last_position():
    """Past 16 elements, torch gives whichever position its unstable sort leaves last."""
    x = torch.randint(5, (6, 100))
    program = export(function(lambda x: tuple(x.mode())), (x,))
    buffer = xdsl_xnnpack.compile(program, runtime=devices.current.runtime).buffer
    ((values, indices),) = run_file(buffer, [(x,)])
    assert torch.equal(values, x.mode().values)
    assert torch.equal(indices, ((x == values[:, None]) * torch.arange(100)).amax(1))


test_counts_and_scans = check_cases(
    case(
        "unique", lambda x: (x.unique(True, True, True), x.unique_consecutive(True, True)), _SMALL, more=[[_SMALL * 0]]
    ),
    case("unique rows", lambda x: x.unique(return_inverse=True, return_counts=True, dim=0), _SMALL),
    case("mode", lambda x: x.mode(0), _SMALL),
    case("bincount", _counted, _SMALL[:, 0] * 1, more=[[_SMALL[:, 0] * 2], [_SMALL[:, 0] * 0]]),
    case("histc", lambda x: (x.histc(5, -1, 1), x.histc(3), x.round().histc(4, 0, 3)), (40,)),
    case("repeats", _repeated, (3, 2), torch.tensor([1, 0, 4]), more=[[(3, 2), torch.tensor([0, 0, 0])]]),
    case("parts of a sum", lambda x, n: x.split(n.tolist())[1] * 2, (6, 2), torch.tensor([1, 3, 2])),
    case("one number", lambda x: x.kthvalue(1), ()),
    case("varying scans", lambda x: (x.cummax(0), x.cummin(0), x.cumprod(0), x.logcumsumexp(0)), (5, 3), **ANY_LENGTH),
    *(
        case(
            f"{how} {own}",
            lambda x, y, a=(how,), own=own: x.scatter_reduce(0, _SMALL, y, *a, include_self=own),
            (5, 2),
            (12, 2),
        )
        for how in ("amax", "amin", "prod")
        for own in (True, False)
    ),
    case("index_reduce", lambda x, y: x.index_reduce(0, _SMALL[:, 0], y, "mean"), (5, 2), (12, 2)),
    kernels=None,
)


@pytest.mark.parametrize("count", [2048, 1031, 2062])
def test_long_fourier_transforms(count):
    """A power of two, a prime, and twice a prime."""

    def body(x):
        spectrum = torch.fft.rfft(x, norm="ortho")
        return torch.view_as_real(spectrum), torch.fft.irfft(spectrum, count), torch.fft.ifft(x).imag

    check(body, torch.randn(2, count), kernels=(), each_pass=False)


def test_fourier_transforms_of_varying_length():
    def body(x):
        return (
            torch.fft.fftn(x, dim=(0, 1)).real,
            torch.fft.rfft(x, dim=0).imag,
            torch.fft.ifft(x, dim=0, norm="ortho").imag,
        )

    more = [(torch.randn(count, 2),) for count in (4, 31, 300)]
    check(
        body,
        torch.randn(9, 2),
        more=more,
        dynamic_shapes=({0: torch.export.Dim("n", min=4, max=300)},),
        each_pass=False,
    )


def test_an_update_through_overlapping_windows_is_refused():
    def update(step, part):
        def body(x):
            y = x * 2
            y.unfold(0, 2, step)[part].add_(1)
            return y

        return body

    with pytest.raises(xdsl_xnnpack.CompileError, match="a view that repeats elements"):
        xdsl_xnnpack.compile(export(update(1, slice(None)), (torch.randn(6),)))
    check(update(2, slice(None)), torch.randn(6))
    check(update(1, 1), torch.randn(6))


def test_windows_of_a_varying_tensor_are_updated_unless_they_overlap():
    def update(step):
        def body(x):
            y = x * 2
            y.unfold(1, 2, step).add_(1)
            return y

        return body

    shapes = ({0: torch.export.Dim("n", min=2, max=9)},)
    check(update(2), torch.randn(3, 6), dynamic_shapes=shapes)
    with pytest.raises(xdsl_xnnpack.CompileError, match="a view that repeats elements"):
        check(update(1), torch.randn(3, 6), dynamic_shapes=shapes)


def _bicubic(**keywords):
    return lambda x: F.interpolate(x, mode="bicubic", antialias=True, **keywords)


def _padded_to_eights(x):
    return F.pad(x, (0, -x.shape[-1] % 8, 0, 0), mode="reflect")


_WIDTH = {"dynamic_shapes": [{3: Dim.DYNAMIC(min=9, max=30)}], "more": [[(1, 2, 12, 30)], [(1, 2, 12, 9)]]}

test_images = check_cases(
    case("bicubic", _bicubic(size=(5, 20)), (1, 2, 12, 14), kernels=None),
    case("bicubic by a factor", _bicubic(scale_factor=0.37), (1, 2, 12, 14), kernels=None),
    case("bicubic to the corners", _bicubic(size=(1, 7), align_corners=True), (1, 2, 12, 14), kernels=None),
    case("bicubic of any width", _bicubic(size=(5, 6)), (1, 2, 12, 14), kernels=None, **_WIDTH),
    case("fold", lambda x: F.fold(x, (7, 9), (3, 2), (1, 2), (1, 0), (2, 3)), (2, 12, 12)),
    case(
        "padding to a multiple",
        _padded_to_eights,
        (1, 2, 12, 14),
        kernels=None,
        dynamic_shapes=_WIDTH["dynamic_shapes"],
        more=_WIDTH["more"],
    ),
    case("rrelu", nn.RReLU().eval(), (2, 3)),
)


@pytest.mark.parametrize("mode", ["bilinear", "nearest"])
@pytest.mark.parametrize(
    ("padding", "corners"), [("zeros", True), ("border", False), ("reflection", False), ("reflection", True)]
)
def test_sampling_a_volume(mode, padding, corners):
    inputs = torch.randn(2, 3, 4, 1, 5), torch.randn(2, 3, 2, 4, 3) * 2
    check(lambda x, grid: F.grid_sample(x, grid, mode, padding, corners), *inputs, each_pass=False)


@pytest.mark.parametrize(("ratio", "aligned"), [(2, True), (-1, False)])
def test_detections_are_filtered_and_cropped(ratio, aligned):
    def head(image, found, scores):
        confident = scores > 0.5
        found = found[confident]
        kept = torchvision.ops.nms(found, scores[confident], 0.3)
        return kept, torchvision.ops.roi_align(image, [found[kept]], (2, 3), 0.9, ratio, aligned)

    scores = [torch.rand(30), torch.zeros(30), torch.eye(30)[7], torch.ones(30)]
    first, *more = ((torch.randn(1, 3, 9, 8), boxes(30), each) for each in scores)
    check(head, *first, more=more, each_pass=False)


def test_deformable_convolution():
    layer = torchvision.ops.DeformConv2d(4, 6, (3, 2), (2, 1), (1, 0), (1, 2), groups=2)
    check(layer, torch.randn(2, 4, 7, 6), torch.randn(2, 24, 4, 4) * 2, torch.rand(2, 12, 4, 4), each_pass=False)


def test_integer_products_are_exact_beyond_the_range_of_f32():
    model = function(lambda m, x: torch._int_mm(x, m.weight), weight=torch.randint(120, 128, (2100, 8)).char())
    assert check(model, torch.randint(120, 128, (3, 2100)).char()).delegates == 1


_WEIGHTS = torch.tensor([0.0, 1, 3, 0])


@pytest.mark.parametrize(
    ("draw", "mean", "deviation"),
    [
        (torch.randn_like, 0, 1),
        (torch.rand_like, 0.5, 12**-0.5),
        (lambda x: torch.randn(x.shape, generator=None), 0, 1),
        (lambda x: torch.rand(x.shape, generator=None), 0.5, 12**-0.5),
        (lambda x: torch.randint(-1, 3, x.shape, generator=None), 0.5, 1.25**0.5),
        (lambda x: x.clone().normal_(2, 3), 2, 3),
        (lambda x: x.clone().uniform_(-1, 3), 1, 4 * 12**-0.5),
        (lambda x: torch.normal(x + 1, 0.5), 1, 0.5),
        (lambda x: x.clone().exponential_(2), 0.5, 0.5),
        (lambda x: torch.bernoulli(x + 0.2), 0.2, 0.4),
        (lambda x: torch.randint(-1, 3, x.shape), 0.5, 1.25**0.5),
        (lambda x: torch.randperm(len(x)) / len(x), 0.5, 12**-0.5),
        (lambda x: torch.multinomial(_WEIGHTS + x[0], len(x), replacement=True), 1.75, 0.1875**0.5),
        (lambda x: torch.multinomial(_WEIGHTS + x[:, None], 1), 1.75, 0.1875**0.5),
    ],
)
def test_random_numbers_have_their_distribution(draw, mean, deviation):
    """The runtime's generator takes no seed. The bounds are eight standard errors of the mean."""
    x = torch.zeros(40_000)
    buffer = xdsl_xnnpack.compile(export(draw, (x,)), runtime=devices.current.runtime).buffer
    ((first,), (second,)), eager = run_file(buffer, [(x,), (x,)]), draw(x)
    assert (first.shape, first.dtype) == (eager.shape, eager.dtype) and not torch.equal(first, second)
    assert abs(first.double().mean() - mean) < 8 * deviation / math.sqrt(len(x))
    assert abs(first.double().std() - deviation) < 12 * deviation / math.sqrt(len(x))
