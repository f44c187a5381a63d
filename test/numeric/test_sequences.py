import pytest
import torch
import torch.nn.functional as F
from torch import nn

from support import case, check_cases, function

pytestmark = pytest.mark.usefixtures("device")

torch.manual_seed(0)
HEADS = (1, 4, 3, 2)
attend = F.scaled_dot_product_attention
NOTHING_IN_FIRST_ROW = torch.ones(3, 3, dtype=torch.bool).tril(-1)

test_products = check_cases(
    case("vectors and batches", lambda x, y, v: (x @ y, x @ v, v @ y, v @ v), (2, 1, 3, 4), (5, 4, 2), (4,)),
    case("weights at run time", lambda x, w, b: F.linear(x, w, b), (2, 3, 4), (5, 4), (5,)),
    case("a stored bias beside them", function(lambda m, x, w: F.linear(x, w, m.b), b=torch.randn(5)), (3, 4), (5, 4)),
    case(
        "scaled",
        lambda c, x, y: (c.addmm(x[0], y[0], beta=2, alpha=-1), c.baddbmm(x, y), c.addbmm(x, y)),
        (2,),
        (2, 3, 4),
        (2, 4, 2),
    ),
    case(
        "einsum", lambda x, y: (torch.einsum("bij,bkj->bki", x, y), torch.einsum("bij,bij", x, y)), (2, 3, 4), (2, 3, 4)
    ),
    case("bilinear", nn.Bilinear(3, 4, 2), (5, 3), (5, 4)),
    case("a weight that is also added", function(lambda m, x: F.linear(x, m.w) + m.w, w=torch.randn(3, 3)), (3, 3)),
    case("no rows", nn.Linear(3, 2), (0, 3)),
    case("no depth", lambda x, y: x @ y, (2, 0), (0, 3)),
    case("integers", lambda x: x @ x.t(), torch.randint(-(2**20), 2**20, (2, 3)), kernels=None),
    case(
        "tied table",
        function(lambda m, x: F.linear(m.table(x), m.table.weight), table=nn.Embedding(7, 4)),
        torch.tensor([[6, 0, 3]]),
        kernels=("embedding",),
    ),
)

test_attention = check_cases(
    case("causal and scaled", lambda q, k, v: attend(q, k, v, is_causal=True, scale=0.2), HEADS, HEADS, HEADS),
    case("grouped queries", lambda q, k: attend(q, k, k, enable_gqa=True), HEADS, (1, 2, 5, 2)),
    case("a row with no key", function(lambda m, q: attend(q, q, q, m.mask), mask=NOTHING_IN_FIRST_ROW), HEADS),
    case("the same, added", lambda q, mask: attend(q, q, q, mask), HEADS, NOTHING_IN_FIRST_ROW.float().log()),
    case(
        "the same, decomposed",
        lambda q, m: attend(q, q, q, m),
        HEADS,
        NOTHING_IN_FIRST_ROW,
        decomposed=True,
        kernels=None,
    ),
    case(
        "plain softmax gives NaN",
        lambda x, m: x.masked_fill(~m, -torch.inf).softmax(-1),
        (3, 3),
        NOTHING_IN_FIRST_ROW,
        kernels=None,
    ),
    case("multi-head", function(lambda m, x, y: m.a(x, y, y), a=nn.MultiheadAttention(8, 2)), (3, 2, 8), (5, 2, 8)),
    case("encoder layer", nn.TransformerEncoderLayer(8, 2, 16, batch_first=True).eval(), (2, 3, 8)),
    case("in bfloat16", nn.TransformerEncoderLayer(8, 2, 16).eval().bfloat16(), torch.randn(3, 1, 8).bfloat16()),
)

test_recurrent = check_cases(
    case("lstm", nn.LSTM(3, 4, bidirectional=True, batch_first=True), (2, 3, 3)),
    case("gru", nn.GRU(3, 4, 2), (2, 1, 3), (2, 1, 4)),
    case("cell", nn.LSTMCell(3, 4), (2, 3)),
    each_pass=False,
)


def rotate(m, x):
    pairs = torch.view_as_complex(x.reshape(*x.shape[:-1], -1, 2))
    return torch.view_as_real(pairs * m.turns[: x.shape[1]].view(1, -1, 1, 2)).flatten(3)


def spectrogram(x):
    return torch.stft(x, 16, 4, window=torch.hann_window(16), return_complex=True).abs() ** 2


def filtered(x, gain):
    return [torch.fft.irfft(torch.fft.rfft(x, n).conj() * gain[: n // 2 + 1], n, norm="ortho") for n in (7, 8)]


def algebra(x, y):
    z, w = torch.complex(x, y), torch.polar(y.abs() + 1, x)
    return (z / w - 2j * z).real, (z + x).exp().sum(0).imag, z.t()[1:], torch.fft.fft2(z)


test_complex_numbers = check_cases(
    case("rotary embedding", function(rotate, turns=torch.polar(torch.ones(9, 2), torch.randn(9, 2))), (1, 3, 2, 4)),
    case("spectrogram", spectrogram, (2, 40)),
    case("there and back", filtered, (2, 8), (5,)),
    case("algebra", algebra, (3, 4), (3, 4)),
    case("complex input", lambda z: z * z, torch.randn(3, dtype=torch.complex64)),
)
