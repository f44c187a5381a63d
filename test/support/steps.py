"""The lines that a random graph is made of.

A step takes the draw and a value's name, and gives an expression, or a statement after `!`. It may well be invalid:
the draw runs it before keeping it.
"""

import math
import re

import torch

STEPS = []


class Unfit(Exception):
    """The step does not suit the value."""


def step(weight):
    return lambda function: STEPS.extend([function] * weight) or function


def _spatial(d, x):
    count = len(d.shape(x)) - 2
    if not 1 <= count <= 3:
        raise Unfit
    return count


def _each(d, count, *choices):
    return [d.choice(choices) for _ in range(count)]


def _flag(d):
    return d.random() < 0.5


def _partner(d, x):
    """Something that broadcasts with x."""
    shape = d.shape(x)[d.randint(0, len(d.shape(x))) :]
    return d.value() if _flag(d) else d.weight(*(size if size and d.random() < 0.7 else 1 for size in shape))


@step(7)
def convolution(d, x):
    if not d.scopes[0][x].is_floating_point():  # invalid with float weights, but torch lets an empty input pass
        raise Unfit
    count, channels = _spatial(d, x), d.size(x, 1)
    groups = d.choice([1, 1, 1, channels, 2 - channels % 2])
    outputs, kernel = groups * d.randint(1, 3), _each(d, count, 1, 2, 3, 3)
    stride, padding, dilation = _each(d, count, 1, 1, 2, 3), _each(d, count, 0, 1, 2), _each(d, count, 1, 1, 1, 2)
    if d.large and d.random() < 0.85:
        groups, outputs, kernel = 1, d.choice((16, 32, 48, 64)), [d.choice((3, 3, 3, 3, 1, 5))] * count
        stride, dilation = [d.choice((1, 1, 1, 2))] * count, [1] * count
    bias, scale = d.weight(outputs) if _flag(d) else None, (channels // groups * math.prod(kernel)) ** -0.5
    if d.random() < 0.2:
        weight, extra = d.weight(channels, outputs // groups, *kernel, scale=scale), _each(d, count, 0, 0, 1)
        return f"F.conv_transpose{count}d({x}, {weight}, {bias}, {stride}, {padding}, {extra}, {groups}, {dilation})"
    weight = d.weight(outputs, channels // groups, *kernel, scale=scale)
    if d.random() < 0.1:
        stride, padding = 1, "'same'"
    return f"F.conv{count}d({x}, {weight}, {bias}, {stride}, {padding}, {dilation}, {groups})"


@step(4)
def pooling(d, x):
    count = _spatial(d, x)
    kernel, kind = _each(d, count, 1, 2, 3), d.choice(("max", "avg"))
    if d.random() < 0.25:
        return f"F.adaptive_{kind}_pool{count}d({x}, {_each(d, count, 1, 1, 2, 3)})"
    padding = [d.randint(0, size // 2) for size in kernel]
    last = f"dilation={d.choice((1, 1, 2))}" if kind == "max" else f"count_include_pad={_flag(d)}"
    return f"F.{kind}_pool{count}d({x}, {kernel}, {_each(d, count, 1, 2, 3)}, {padding}, ceil_mode={_flag(d)}, {last})"


@step(2)
def resizing(d, x):
    count = _spatial(d, x)
    target = f"size={_each(d, count, 1, 3, 4, 7)}" if _flag(d) else f"scale_factor={d.choice((2, 2, 3, 0.5, 1.5))}"
    linear = f"mode='{('linear', 'bilinear', 'trilinear')[count - 1]}', align_corners={_flag(d)}"
    return f"F.interpolate({x}, {target}, {linear if _flag(d) else 'mode=' + repr('nearest')})"


@step(4)
def product(d, x):
    width, outputs = d.size(x, -1), d.choice((1, 3, 4, 8))
    if d.random() < 0.3:
        return f"{x} @ {d.weight(width, outputs)}" if _flag(d) else f"{d.weight(outputs, d.size(x, -2))} @ {x}"
    return f"F.linear({x}, {d.weight(outputs, width)}, {d.weight(outputs) if _flag(d) else None})"


@step(2)
def product_of_values(d, x):
    y = d.value()
    return d.choice((f"{x} @ {y}.mT", f"{x}.mT @ {y}", f"F.linear({x}, {y})", f"torch.einsum('...i,...i', {x}, {y})"))


@step(2)
def attention(d, x):
    y = d.value()
    if d.is_ever_empty(x) or d.is_ever_empty(y):  # torch then skips its checks, and returns zeros of any shape
        raise Unfit
    mask = d.choice(("None", "is_causal=True", f"{x} @ {y}.mT > 0.3", f"({x} @ {y}.mT).tanh()", "scale=0.3"))
    return f"F.scaled_dot_product_attention({x}, {y}, {y}.cos(), {mask})"


@step(4)
def norm(d, x):
    kind = d.choice(("layer", "layer", "rms", "batch", "batch", "group", "instance"))
    if kind in ("layer", "rms"):
        shape = [d.size(x, axis) for axis in range(-d.choice((1, 1, 2)), 0)]
        affine = [d.weight(*shape) for _ in range(d.randint(0, 2 if kind == "layer" else 1))]
        return f"F.{kind}_norm({', '.join([x, str(shape), *affine])})"
    channels = d.size(x, 1)
    affine = f"weight={d.weight(channels)}, bias={d.weight(channels) if _flag(d) else None}"
    if kind == "batch":
        return f"F.batch_norm({x}, {d.weight(channels)}, {d.constant(torch.rand(channels) + 0.3)}, {affine})"
    groups = f"{d.choice((1, 2, channels))}, " if kind == "group" else ""
    return f"F.{kind}_norm({x}, {groups}{affine})"


_UNARY = (
    *("{}.relu()", "{}.relu()", "{}.relu()", "F.relu6({})", "{}.clamp(-0.5, 0.7)", "{}.clamp(min=1)", "F.hardtanh({})"),
    *("{}.sigmoid()", "{}.tanh()", "F.gelu({})", "F.gelu({}, approximate='tanh')", "F.silu({})", "F.mish({})"),
    *("F.hardswish({})", "F.hardsigmoid({})", "F.elu({}, 0.5)", "F.selu({})", "F.leaky_relu({}, 0.2)", "{}.erf()"),
    *("F.softplus({})", "F.logsigmoid({})", "{}.abs()", "-{}", "{}.exp()", "{}.sin()", "{}.square()", "{} ** 3"),
    *("({}.abs() + 0.5).log()", "({}.abs() + 0.5).sqrt()", "({}.abs() + 0.5).rsqrt()", "{}.floor()", "{}.round()"),
    *("{}.sign()", "{}.clone()", "{}.contiguous()", "F.dropout({}, 0.5, False)", "{} * 0.5", "{} * -2", "{} + 1"),
    *("2 - {}", "{} / 3", "{} * 1", "{} % 3", "{} // 2", "{}.float()", "{}.float()", "{}.double()", "{}.long()"),
    *("{}.int()", "{} > 0.1", "~{}", "torch.ones_like({})", "{}.tril()", "{}.triu(1)", "{0} * {0}.sigmoid()"),
    *("{0} / {0}.shape[-1]", "{0} + torch.arange({0}.shape[-1])", "F.glu({})"),
)


@step(12)
def unary(d, x):
    return d.choice(_UNARY).format(x)


_BINARY = (
    *("{} + {}", "{} + {}", "{} + {}", "{} - {}", "{} * {}", "{} * {}", "{} / ({}.abs() + 1)", "{}.add({}, alpha=2)"),
    *("{}.maximum({})", "{}.minimum({})", "torch.where({0} > 0.2, {0}, {1})", "{}.masked_fill({} < -0.1, -2)"),
    *("{} < {}", "torch.lerp({}, {}, 0.25)", "{}.expand_as({})"),
)


@step(10)
def binary(d, x):
    return d.choice(_BINARY).format(*d.sample([x, _partner(d, x)], 2))


@step(1)
def prelu(d, x):
    return f"F.prelu({x}, {d.weight(d.size(x, 1) if _flag(d) else 1)})"


@step(5)
def reduction(d, x):
    rank = len(d.shape(x))
    axes = d.sample(range(rank), d.randint(1, min(rank, 3)))
    name = d.choice(("sum", "sum", "mean", "mean", "mean", "amax", "amin", "var", "std", "any"))
    return d.choice([f"{x}.{name}({axes}, keepdim={_flag(d)})"] * 5 + [f"{x}.{name}()", f"{x}.norm(2, {axes})"])


@step(3)
def along_axis(d, x):
    forms = ("softmax({})", "softmax({})", "log_softmax({})", "cumsum({})", "max({}).values", "min({}, True).indices")
    forms += ("argmax({})", "topk(1, {})[0]", "sort({})[0]", "logsumexp({})", "flip({})", "roll(2, {})")
    return f"{x}.{d.choice(forms).format(d.axis(x))}"


@step(6)
def transpose(d, x):
    rank = len(d.shape(x))
    return f"{x}.permute({d.sample(range(rank), rank)})" if _flag(d) else f"{x}.transpose({d.axis(x)}, {d.axis(x)})"


@step(6)
def reshape(d, x):
    axis = d.axis(x)
    size = d.shape(x)[axis] or 1
    factor = d.choice([n for n in range(1, size + 1) if size % n == 0])
    forms = (f"flatten({axis})", f"flatten({axis}, {d.axis(x)})", f"unflatten({axis}, ({factor}, -1))")
    forms += (f"unsqueeze({axis})", f"reshape(-1, {x}.shape[{axis}])", f"reshape({x}.shape[::-1])", forms[2])
    return f"{x}.{d.choice((*forms, f'squeeze({d.axis(x, static=True)})'))}"


def _subscript(d, x):
    ranges = (":", ":", ":", "1:", ":-1", ":2", "::2", "1::3", "-2:", "1:3", "0", "-1")
    return ", ".join(_each(d, d.randint(1, len(d.shape(x))), *ranges))


@step(4)
def slicing(d, x):
    return f"{x}[{_subscript(d, x)}]"


@step(2)
def splitting(d, x):
    axis = d.axis(x, static=True)
    forms = (f"chunk({d.randint(2, 3)}, {axis})", f"split({d.randint(1, 3)}, {axis})", f"unbind({axis})")
    return f"{x}.{d.choice(forms)}[{d.choice((0, 1, -1))}]"


@step(4)
def joining(d, x):
    parts = [x, *(d.choice((x, d.value(), f"-{x}")) for _ in range(d.choice((1, 1, 2, 6))))]
    return f"torch.{d.choice(('cat', 'cat', 'stack'))}([{', '.join(parts)}], {d.axis(x)})"


@step(3)
def padding(d, x):
    amounts = _each(d, 2 * d.randint(1, min(3, len(d.shape(x)))), 0, 0, 1, 1, 2, -1)
    mode = d.choice(("value=0", "value=0", "value=1.5", "'reflect'", "'replicate'", "'circular'"))
    return f"F.pad({x}, {amounts}, {mode})"


@step(3)
def rearranging(d, x):
    axis = d.axis(x)
    return d.choice(
        (
            f"{x}.repeat({_each(d, len(d.shape(x)), 1, 1, 2)})",
            f"{x}.repeat_interleave(2, {axis})",
            f"{x}.expand({[3 if size == 1 else -1 for size in d.shape(x)]})",
            f"{x}.unfold({axis}, 2, {d.randint(1, 3)})",
            f"F.pixel_shuffle({x}, 2)",
            f"F.pixel_unshuffle({x}, 2)"
            if not d.is_ever_empty(x)
            else x,  # torch leaves an empty input's shape as it is
        )
    )


@step(2)
def indexing(d, x):
    axis = d.axis(x) % len(d.shape(x))
    size = d.shape(x)[axis] or 2
    index = d.constant(torch.randint(size, (d.randint(1, 5),)))
    return d.choice(
        (
            f"{x}.index_select({axis}, {index})",
            f"{x}[{':, ' * axis}{index} - {size}]",
            f"{x}.gather({axis}, {x}.argmax({axis}, True))",
            f"F.embedding(({x} > 0.1).long(), {d.weight(3, 4)})",
        )
    )


@step(4)
def write(d, x, sources=None):
    target = f"{x}[{_subscript(d, x)}]" if _flag(d) else x
    forms = ("{}.relu_()", "{}.mul_(2)", "{}.add_(1)", "{}.zero_()", "{}.clamp_(-1, 1)", "{0}.copy_({0}.flip(-1) + 1)")
    form = d.choice((*forms, f"{{}}.add_({d.choice(sources) if sources else _partner(d, x)} * 1)"))
    is_undefined = d.overlaps(x, []) and form.startswith(("{}.mul_", "{}.add_"))  # and refused, if an element repeats
    return "!" + ("{}.relu_()" if is_undefined else form).format(target)


def _inner(d, x):
    """An expression for a region's body, and the other tensors that it reads."""
    text = d.choice([each for each in STEPS if each not in (write, branch, loop, scan)])(d, x)
    return text, [name for name in dict.fromkeys(re.findall(r"\b(?:[xv]\d+|w\d+_)\b", text)) if name != x]


@step(3)
def branch(d, x):
    """One side may write to an operand."""
    text, others = _inner(d, x)
    names = ", ".join([x, *others])
    sides = [f"({text}).contiguous() * 2", f"({text}).contiguous() + 1"]
    if _flag(d) and not d.overlaps(x, others):
        sides[0] = f"({write(d, x, [x])[1:]}, {sides[0]})[1]"
    bodies = ", ".join(f"lambda {names}: {each}" for each in d.sample(sides, 2))
    return f"branch({d.value()}.sum() > 0.1, {bodies}, {names})"


@step(3)
def loop(d, x):
    if not d.scopes[0][x].is_floating_point():
        raise Unfit
    text, others = _inner(d, x)
    names, count = ", ".join([x, *others]), d.choice(("torch.tensor(3)", f"({d.value()}.sum() > 0.1) * 2"))
    added = d.choice((f"({text}).reshape_as({x})", f"({text}).float().mean()"))
    return f"loop({count}, lambda {names}: ({x} * 0.5 + {added}.to({x}.dtype).tanh()).contiguous(), {names})"


@step(1)
def scan(d, x):
    if not d.scopes[0][x].is_floating_point():
        raise Unfit
    return f"scan(lambda {x}: ({unary(d, x)}).to({x}.dtype), {x})"
