"""Each element-wise formula of the generated kernels against eager PyTorch, element by element, on special numbers."""

import itertools
import math

import pytest
import torch

from support.kernels import Cases, libraries_of, lowered, serving
from xdsl_xnnpack.dialects import gen
from xdsl_xnnpack.interpreter import Machine
from xdsl_xnnpack.transforms.kernels.formulas import FORMULAS, POWERS

_MAGNITUDES = (0, 1e-40, 1e-30, 1e-8, 1e-3, 0.3, 0.5, 1, 1.5, 2.5, 3, 9, 20, 87, 88.5, 104, 1e6, 2**23 + 1, 1e19, 3e38)
_NUMBERS = {
    "torch.float32": [math.nan, *(sign * float(each) for each in (*_MAGNITUDES, math.inf) for sign in (1, -1))],
    "i64": [0, 1, -1, 2, 7, -9, 2**31, 2**32, 2**53 + 1, 2**63 - 1, -(2**63)],
    "i32": [0, 1, -1, 2, 7, -9, 256, 2**24 + 1, 2**31 - 1, -(2**31)],
    "torch.bool": [False, True],
}
_RELATIONS = [f"{{a}} {sign} {other}" for sign in ("==", "!=", "<", "<=", ">", ">=") for other in ("{b}", "1")]
_OF_NUMBERS = [
    *("{a} + {b}", "{a} - {b}", "{a} * {b}", "{a} / {b}", "-{a}", "{a}.abs()", "{a}.sign()", "{a}.sub({b}, alpha=-1)"),
    *("{a}.maximum({b})", "{a}.minimum({b})", "{a}.clamp(-1, 2)", "{a}.clamp(2, -1)", "{a}.relu()"),
    *("{a}.clamp({b}, -{b})", "{a}.clamp(max={b})", "{a}.bool()", *_RELATIONS),
]
_LOGICAL = [*(f"{{a}}.logical_{name}({{b}})" for name in ("and", "or", "xor")), "{a}.logical_not()"]
_BITWISE = [*(f"{{a}} {sign} {other}" for sign in "&|^" for other in ("{b}", "True")), "~{a}", "{a}.float()"]
_FUNCTIONS = "sqrt rsqrt reciprocal exp expm1 log log2 log10 log1p tanh erf sin cos sigmoid floor ceil trunc round"
_OF_FLOATS = [
    *(f"{{a}}.{name}()" for name in (*_FUNCTIONS.split(), "isnan", "isinf", "nan_to_num")),
    *(f"{{a}} ** {exponent}" for exponent in POWERS),
    *(f"F.{name}({{a}})" for name in ("hardswish", "hardsigmoid", "silu", "elu", "selu", "leaky_relu", "softshrink")),
    *("F.celu({a}, 2.0)", "{a} / 0.0", "{a} / -0.0", "{a}.clamp(-1e9, 1e9).long()", "{a}.where({b} > 0, {b})"),
]
_CANCELLING = ["F.gelu({a})", "F.gelu({a}, approximate='tanh')"]
"""Below zero these are a difference of two numbers of their operand's size, in torch too."""
_TEMPLATES = {
    "torch.float32": [*_OF_NUMBERS, *_LOGICAL, *_OF_FLOATS, *_CANCELLING],
    "i64": [*_OF_NUMBERS, *_LOGICAL, *_BITWISE, "{a}.int()", "{a}.where({b} > 0, {b})"],
    "i32": [*_OF_NUMBERS, *_LOGICAL, *_BITWISE, "{a}.long()"],
    "torch.bool": [*_LOGICAL, *_BITWISE, "{a}.long()", "{a}.where({b}, ~{b})"],
}
_ROUNDING = 8 * 2.0**-23
"""A formula has up to three functions, each within two or three units in the last place."""
_SMALLEST_NORMAL = 2.0**-126


def cases():
    """Each template with every pair of its dtype's numbers."""
    for element, templates in _TEMPLATES.items():
        a, b = (f"given({list(each)}, {element})" for each in zip(*itertools.product(_NUMBERS[element], repeat=2)))
        yield from ((template, template.format(a=a, b=b), a) for template in templates)


@pytest.fixture(scope="module")
def model():
    model = Cases(text for _, text, _ in cases())
    return model, model.exported()


def is_wrong(got, want, scale):
    if not want.is_floating_point():
        return got != want
    is_close = (got - want).abs() <= _ROUNDING * scale.abs() + _SMALLEST_NORMAL
    return ~torch.where(want.isfinite(), is_close, (got == want) | (got.isnan() & want.isnan()))


def check(model, module):
    with torch.backends.mkldnn.flags(enabled=False):  # with AVX-512, oneDNN's gelu overflows at 3e38, and is NaN at inf
        expected = model(*model.example)
    failures = []
    for library in libraries_of(module):
        with serving(library):
            results = Machine(module)(*model.example)
        for (template, _, a), got, want in zip(cases(), results, expected, strict=True):
            assert got.dtype == want.dtype
            (operand,) = Cases([a]).example
            if (wrong := is_wrong(got, want, operand if template in _CANCELLING else want)).any():
                found = dict(zip(operand[wrong].tolist(), zip(got[wrong].tolist(), want[wrong].tolist())))
                failures.append(f"{template} in {operand.dtype} on {library.cpu.data}: {found}")
    assert not failures, "\n".join(failures)


@pytest.mark.parametrize("target", ["x86-64", "arm64"])
def test_formulas(model, target):
    """Without the passes that would write some of the ops in terms of others."""
    model, program = model
    module, _ = lowered(program, target, only=("fuse-kernels", "schedule-kernels", "lower-kernels-to-loops"))
    used = {name for op in module.walk() if isinstance(op, gen.Call) for name in op.about.entries["ops"]}
    assert not FORMULAS.keys() - used
    check(model, module)


def test_formulas_after_all_passes(model):
    model, program = model
    module, left = lowered(program, "avx2")
    assert not left
    check(model, module)
