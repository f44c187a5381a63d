"""Random webs of ops that all have kernels. Sizes are few and values have several users, to try how they are fused."""

import math
import random
import re


class Web(random.Random):
    """A step takes a value's name and sizes, and gives an expression and its sizes, or None if it does not fit."""

    def __init__(self, seed, varies):
        super().__init__(seed)
        self.sizes = [self.choice((2, 3, 4)), self.choice((4, 5, 9, 17)), self.choice("nm") if varies else 8, 1]
        self.values, self.lines = [], []

    def expression(self):
        """It gives the values that nothing uses, and now and then another."""
        dims = self.choices(self.sizes, (3, 3, 3, 1), k=self.randint(1, 4))
        self._add(self._input(dims), dims)
        steps = [getattr(self, name) for name in vars(Web) if name.startswith("step_")] + [self.step_combine] * 4
        for _ in range(self.randint(5, 16)):
            made = self.choice(steps)(*self.choice(self.values[-2:] * 4 + self.values))
            if made and len(made[1]) <= 6 and math.prod(35 if isinstance(n, str) else n for n in made[1]) < 50_000:
                self._add(*made)
        text = ", ".join(self.lines)
        outputs = [
            name for name, _ in self.values if len(re.findall(rf"\b{name}\b", text)) == 1 or self.random() < 0.05
        ]
        return f"({text}, [{', '.join(outputs)}])[-1]"

    def _add(self, text, dims):
        self.lines.append(f"v{len(self.values)} := {text}")
        self.values.append((f"v{len(self.values)}", list(dims)))

    def _input(self, dims):
        return f"x({', '.join(map(str, dims))})"

    def _axis(self, dims, fixed=False):
        return self.choice([at for at, size in enumerate(dims) if isinstance(size, int) or not fixed] or [None])

    def step_map(self, x, dims):
        return self.choice(("{}.relu()", "{}.sigmoid()", "({} * 0.5)", "F.silu({})", "(1 - {})")).format(x), dims

    def step_combine(self, x, dims):
        def meets(other):
            return all(a == b or 1 in (a, b) for a, b in zip(dims[::-1], other[::-1]))

        fresh = [self.choice((size, size, 1)) for size in dims[self.randint(0, len(dims)) :]]
        y, other = self.choice([(self._input(fresh), fresh), *(each for each in self.values if meets(each[1]))])
        pairs = zip([1] * (len(other) - len(dims)) + dims, [1] * (len(dims) - len(other)) + other)
        text = self.choice(("({} + {})", "({} * {}.tanh())", "{}.maximum({})", "({} - 0.25 * {})"))
        return text.format(*self.sample([x, y], 2)), [b if a == 1 else a for a, b in pairs]

    def step_permute(self, x, dims):
        moved = len(dims) - self.randint(0, bool(dims))
        order = [*self.sample(range(moved), moved), *range(moved, len(dims))]
        return f"{x}.permute({order})", [dims[at] for at in order]

    def step_view(self, x, dims):
        at = self.randint(0, len(dims))
        if len(pair := dims[at : at + 2]) < 2 or not all(isinstance(size, int) for size in pair):
            return f"{x}.unsqueeze({at})", [*dims[:at], 1, *dims[at:]]
        new = self.choice((pair[::-1], [math.prod(pair)]))
        return f"{x}.flatten({at}, {at + 1}).unflatten({at}, {new})", [*dims[:at], *new, *dims[at + 2 :]]

    def step_reduce(self, x, dims):
        over = self.choice(([len(dims) - 1], self.sample(range(len(dims)), min(len(dims), self.randint(1, 2)))))
        name = "sum" if any(dims[at] == "n" for at in over if dims) else self.choice(("sum", "mean", "amax"))
        keepdim = self.random() < 0.7
        kept = [1 if at in over else size for at, size in enumerate(dims) if keepdim or at not in over]
        return dims and (f"{x}.{name}({over}, {keepdim})", kept)

    def step_softmax(self, x, dims):
        return dims and (f"{x}.softmax({self.choice((-1, self._axis(dims)))})", dims)

    def step_linear(self, x, dims):
        columns = self.choice(self.sizes[:2])
        fits = dims and isinstance(dims[-1], int)
        return fits and (f"F.linear({x}, w({columns}, {dims[-1]}), w({columns}))", [*dims[:-1], columns])

    def step_matmul(self, x, dims):
        if len(dims) < 2:
            return None
        alike = [each for each in self.values if each[1][:-2] == dims[:-2] and len(each[1]) == len(dims)]
        factors = [(y, other[-1]) for y, other in alike if other[-2] == dims[-1]]
        y, columns = self.choice(factors + [(f"{y}.mT", other[-2]) for y, other in alike if other[-1] == dims[-1]])
        return f"({x} @ {y} * 0.25)", [*dims[:-1], columns]

    def step_window(self, x, dims):
        if len(dims) != 4 or not isinstance(channels := dims[1], int) or "n" in dims[2:]:
            return None
        taps, groups = self.choice((1, 3)), self.choice((1, channels))
        layer = f"F.conv2d({x}, w({channels}, {channels // groups}, {taps}, {taps}), None, 1, {taps // 2}, 1, {groups})"
        return self.choice((layer, layer, f"F.max_pool2d({x}, 3, 1, 1)")), dims

    def step_resize_an_axis(self, x, dims):
        if (at := self._axis(dims, fixed=True)) is None:
            return None
        size, (other, _) = dims[at], self.choice([each for each in self.values if each[1] == dims])
        text, new = self.choice(
            [
                (f"torch.cat([{x}, {other}], {at})", 2 * size),
                (f"{x}.narrow({at}, {size // 2}, {size - size // 2})", size - size // 2),
                (f"F.pad({x}, {[0, 0] * (len(dims) - 1 - at) + [1, 2]})", size + 3),
                (f"{x}.index_select({at}, ids({size}, {self.sizes[2]}))", self.sizes[2]),
                (f"{x}.narrow({at}, 0, 1).expand({[3 if each == at else -1 for each in range(len(dims))]})", 3),
                (f"{x}.flip({at})", size),
            ]
        )
        return text, [*dims[:at], new, *dims[at + 1 :]]
