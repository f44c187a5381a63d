"""Random small models, as lines of Python, so that a failure prints its own reproducer.

A line is drawn, run in eager PyTorch at every size, and kept if it is valid and well conditioned: a twin run with
rounding noise on every result must give nearly the same numbers. So `floor` or `argmax` never sits on a tie.
"""

import functools
import math
import random
import re

import torch
import torch.nn.functional as F
from torch._dynamo.exc import UserError

from .compare import error
from .steps import STEPS, Unfit

_NOISE, _MOST_DRIFT = 2e-6, 1e-4
TOLERANCE = 2 * _MOST_DRIFT
"""The file and eager may each drift that far from the true result."""
_MOST_ELEMENTS = 200_000
_compiled = functools.lru_cache(256)(functools.partial(compile, filename="<graph>", mode="exec"))


class Graph(torch.nn.Module):
    def __init__(self, weights, lines, outputs):
        super().__init__()
        self.lines, self.outputs, self.names = lines, outputs, list(weights)
        for index, (name, weight) in enumerate(weights.items()):
            if index % 3 and weight.is_floating_point():
                self.register_parameter(name, torch.nn.Parameter(weight, requires_grad=False))
            else:
                self.register_buffer(name, weight)

    def forward(self, *inputs):
        scope = _scope({name: getattr(self, name) for name in self.names}, inputs)
        for line in self.lines:
            exec(_compiled(line), scope)
        return [scope[name] for name in self.outputs]

    def __str__(self):
        text = "\n".join(self.lines)
        weights = [f"# {name}: {list(getattr(self, name).shape)}" for name in self.names if name in text]
        return "\n".join([*weights, text, f"return {', '.join(self.outputs)}"])


# Outside export, torch would compile each region, which takes a hundred times as long as running it.


def _branch(flag, if_true, if_false, *operands):
    if not torch.compiler.is_exporting():
        return (if_true if flag else if_false)(*operands)
    return torch.ops.higher_order.cond(flag, lambda *x: (if_true(*x),), lambda *x: (if_false(*x),), operands)[0]


def _loop(count, body, x, *operands):
    if not torch.compiler.is_exporting():
        return functools.reduce(lambda x, _: body(x, *operands), range(count), x.clone())
    condition, step = lambda left, *_: left > 0, lambda left, *each: (left - 1, body(*each))
    return torch.ops.higher_order.while_loop(condition, step, (count, x.contiguous().clone()), operands)[1]


def _scan(body, x, *operands):
    """Adds up what the body gives for each row, and stacks the sums."""

    def step(total, row, *operands):
        total = total * 0.5 + body(row, *operands)
        return [total, total.clone()]

    total = x.new_zeros(x.shape[1:])
    if torch.compiler.is_exporting():
        return torch.ops.higher_order.scan(step, [total], [x], operands)[1]
    return torch.stack([total := step(total, row, *operands)[0] for row in x])


def _scope(weights, inputs):
    regions = {"branch": _branch, "loop": _loop, "scan": _scan}
    return {"torch": torch, "F": F, "inf": math.inf, **regions, **weights, **{f"x{i}": x for i, x in enumerate(inputs)}}


class Draw(random.Random):
    """One seed's model, the calls to make, and how to export and compile it."""

    def __init__(self, seed):
        super().__init__(seed)
        torch.manual_seed(seed)
        self.weights, self.lines = {}, []
        self._draw_inputs()
        self.names = [f"x{i}" for i in range(len(self.calls[0]))]
        if self.selects:
            self.lines.append(f"v0 = x0[{self.names[-1]}]")
            self.names.append("v0")
        self._replay()
        wanted = self.randint(2, 9)
        for _ in range(wanted * 6):
            if len(self.lines) < wanted:
                self._try_step()
        text = " ".join(line.partition("=")[2] for line in self.lines)
        outputs = [name for name in self.names if name[0] == "v" and name not in text] or self.names[-1:]
        self.model = Graph(self.weights, self.lines, outputs + self.choices(self.names, k=self.choice((0, 0, 1, 2))))
        self.decomposed = self.random() < 0.03
        self.options = self.choice([{}] * 8 + [{"exact_nonfinite": True}, {"optimize": "size"}])

    def _draw_inputs(self):
        self.large = self.random() < 0.06  # large enough for the rewrites that choose a convolution's algorithm
        if self.large:
            base = [self.choice((1, 1, 2)), self.choice((3, 16, 32, 64)), self.randint(7, 30), self.randint(7, 30)]
        else:
            rank = self.choice((0, 1, 2, 2, 3, 3, 3, 3, 4, 4, 4, 4, 4, 4, 4, 5, 5, 7))
            base = [self.choice((1, 2, 3) if rank > 5 else (1, 2, 3, 4, 4, 5, 6, 8)) for _ in range(rank)]
        free = [axis for axis, size in enumerate(base) if size > 1]
        varying = self.sample(free, min(len(free), self.choice([0] * 20 + [1, 1, 2, 2, 3])))
        spans = {axis: (self.randint(2, base[axis]), base[axis] + self.randint(1, 5)) for axis in varying}
        if spans and self.random() < 0.3:
            spans[varying[0]] = 0, spans[varying[0]][1]
        self.selects = bool(base) and not spans and self.random() < 0.15
        dims = {axis: torch.export.Dim(f"n{axis}", min=low, max=high) for axis, (low, high) in spans.items()}
        shapes = [base] * (3 if self.selects else self.choice((1, 1, 1, 2)))
        for pick in (min, max, lambda span: self.randint(*span)) if spans else ():
            shapes.append([pick(spans[axis]) if axis in spans else size for axis, size in enumerate(base)])
        self.calls, self.dynamic_shapes = [[] for _ in shapes], []
        for index in range(self.choice((1, 1, 2, 3))):
            kept = [not index or self.random() < 0.8 for _ in base]
            dtype = self.choice([torch.float32] * 12 + [torch.int64, torch.int32, torch.bool, torch.float64])
            channels_last = len(base) == 4 and self.random() < 0.2
            self.dynamic_shapes.append({axis: dim for axis, dim in dims.items() if kept[axis]} or None)
            for call, shape in zip(self.calls, shapes):
                x = torch.randn([size if keep else 1 for size, keep in zip(shape, kept)])
                x = x > 0 if dtype is torch.bool else (x if dtype.is_floating_point else x * 4).to(dtype)
                call.append(x.contiguous(memory_format=torch.channels_last) if channels_last else x)
        if self.selects:  # some rows, none and all
            self.dynamic_shapes.append(None)
            for call, share in zip(self.calls, (0.6, 0, 1)):
                call.append(torch.rand(base[0]) < share)

    def _replay(self):
        """A scope for each call, and then its noisy twin."""
        self.scopes = [_scope(self.weights, [x.clone() for x in call]) for call in self.calls * 2]
        for line in self.lines:
            self._run(line)

    def _run(self, line):
        name = line.partition(" = ")[0]
        for index, scope in enumerate(self.scopes):
            scope.update(self.weights)
            exec(_compiled(line), scope)
            result = scope.get(name)
            if index < len(self.calls) or result is None or not result.is_floating_point() or not result.numel():
                continue
            if result._base is None and not any(result is scope.get(other) for other in self.names if other != name):
                result += torch.randn_like(result) * (_NOISE * result.abs().max())

    def _try_step(self):
        step, name = self.choice(STEPS), f"v{len(self.lines)}"
        if self.large and self.random() < 0.5:
            step = STEPS[0]
        try:
            text = step(self, self.value())
        except (Unfit, ValueError, IndexError, ZeroDivisionError):  # an empty range to draw from
            return
        is_statement = text.startswith("!")
        line, writes = text[1:] if is_statement else f"{name} = {text}", is_statement or "_(" in text
        try:
            self._run(line)
            sound = all(map(self._is_sound, self.names * writes + [name] * (not is_statement)))
        except (RuntimeError, ValueError, IndexError, TypeError, AssertionError, ZeroDivisionError):
            sound = False
        if sound:
            self.lines.append(line)
            self.names += [] if is_statement else [name]
        elif writes:
            self._replay()

    def _is_sound(self, name):
        results = [scope[name] for scope in self.scopes]
        for clean, noisy in zip(results, results[len(self.calls) :]):
            if clean.numel() > _MOST_ELEMENTS or clean.dim() != results[0].dim() or error(noisy, clean) > _MOST_DRIFT:
                return False
            magnitude = clean.double().abs().max() if clean.numel() else 0
            if not (magnitude == 0 or 1e-3 < magnitude < 1e4):  # a tiny result is what rounding left of a zero
                return False
        # A result may be empty only at all sizes, or where an input or the selection is: export rules out the rest.
        given = [all(x.numel() for x in call) and (not self.selects or call[-1].any()) for call in self.calls]
        return len({bool(each.numel()) for each, is_full in zip(results, given) if is_full}) == 1

    # What steps ask

    def value(self):
        """Mostly the latest, so that graphs are deep, and now and then any, so that values have several users."""
        return self.names[-1] if self.random() < 0.65 else self.choice(self.names)

    def shape(self, name):
        """A size that varies is None."""
        sizes = zip(*(scope[name].shape for scope in self.scopes))
        return [each[0] if len(set(each)) == 1 else None for each in sizes]

    def axis(self, name, static=False):
        shape = self.shape(name)
        return self.choice([i for i in range(-len(shape), len(shape)) if shape[i] is not None or not static])

    def size(self, name, axis):
        size = self.shape(name)[axis]
        if size is None:
            raise Unfit
        return size

    def is_ever_empty(self, name):
        return any(not scope[name].numel() for scope in self.scopes)

    def overlaps(self, name, others):
        addresses = [
            self.scopes[0].get(each, self.weights.get(each)).untyped_storage().data_ptr() for each in (name, *others)
        ]
        return addresses[0] in addresses[1:] or (
            self.scopes[0][name]._base is not None and re.search("unfold|expand", str(self.lines))
        )

    def constant(self, tensor):
        name = f"w{len(self.weights)}_"
        self.weights[name] = tensor
        return name

    def weight(self, *shape, scale=1.0):
        same = [name for name, each in self.weights.items() if each.shape == shape and each.is_floating_point()]
        return self.choice(same) if same and self.random() < 0.5 else self.constant(torch.randn(shape) * scale)


@torch.no_grad()
def exported(draw, model):
    """The program and its calls. Where torch.export cannot keep the sizes free, they are static."""
    example = tuple(x.clone() for x in draw.calls[0])
    if any(draw.dynamic_shapes):
        try:
            return torch.export.export(model, example, dynamic_shapes=(tuple(draw.dynamic_shapes),)), draw.calls
        except (UserError, RuntimeError):
            pass
    alike = [call for call in draw.calls if [x.shape for x in call] == [x.shape for x in example]]
    return torch.export.export(model, example), alike
