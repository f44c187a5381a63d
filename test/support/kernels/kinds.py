"""Random cases of each kind of kernel. Sizes lie round the multiples of 4, 8 and 16."""

import random

from .webs import Web

_EDGES = (1, 1, 2, 3, 4, 5, 7, 8, 9, 12, 15, 16, 17, 23, 24, 25, 31, 32, 33, 47, 48, 49)


def _listed(sizes):
    return ", ".join(map(str, sizes))


class Kinds(random.Random):
    """Each public method gives an expression for `Cases`."""

    def __init__(self, seed, varies=False):
        super().__init__(seed)
        self.varies = varies

    def _size(self, most=49, varying="nm", least=1):
        if self.varies and varying and self.random() < 0.45:
            return self.choice(varying)
        return self.choice([each for each in _EDGES if least <= each <= most])

    def _leading(self, rank):
        return [self._size(3, "b") for _ in range(rank - 1)] + [self._size(17)] * bool(rank)

    def _broadcast(self, dims):
        return [self.choice((each, each, 1)) for each in dims[self.randint(0, len(dims)) :]]

    def _moved(self, *dims):
        """An input of this shape, which may have come through a permute, a slice, a flip or an expand."""
        way, order = self.randrange(8) if dims else None, self.sample(range(len(dims)), len(dims))
        if way == 0:
            return f"x({_listed(dims[order.index(at)] for at in range(len(dims)))}).permute({order})"
        if way == 1 and isinstance(last := dims[-1], int):
            step = self.randint(1, 2)
            return f"x({_listed([*dims[:-1], last * step + 1])})[..., 1::{step}]"
        if way == 2:
            return f"x({_listed(dims)}).flip({order[0]})"
        if way == 3 and isinstance(size := dims[order[0]], int):
            sizes = [size if at == order[0] else -1 for at in range(len(dims))]
            return f"x({_listed(1 if at == order[0] else each for at, each in enumerate(dims))}).expand({sizes})"
        return f"x({_listed(dims)})"

    def _finished(self, text, dims=None):
        """With ops that a kernel applies to its results, or that tell it where to put them."""
        endings = ["{}", "{}", "{}.relu()", "({} * 0.5 - 1)", "{}.flatten()", "F.pad({}, (1, 2), value=0.5)"]
        endings += ["torch.cat([(y := {}), -y], -1)", "{}.transpose(0, -1)", "{}.unsqueeze(0).transpose(0, -2)"]
        if dims is not None:
            endings += [f"({{}} + {self._moved(*self._broadcast(dims))})"] * 3
            endings += [f"torch.cat([x({_listed(dims)}), {{}}], {self.randrange(len(dims) or 1)})"] * bool(dims)
        return self.choice(endings if dims != [] else endings[:5]).format(text)

    def linear(self):
        leading, depth, columns = self._leading(self.randint(0, 3)), self._size(varying=""), self._size(varying="")
        bias = self.choice(("None", f"w({columns})", f"w({columns})", f"x({columns})"))
        text = f"F.linear({self._moved(*leading, depth)}, {self.choice('wwwx')}({columns}, {depth}), {bias})"
        return self._finished(text, [*leading, columns])

    def matmul(self):
        batch = [self._size(3, "b") for _ in range(self.randint(0, 3))]
        rows, depth, columns = self._size(17), self._size(33), self._size(33)
        left, right = self.sample([batch, self._broadcast(batch)], 2)
        if self.random() < 0.15:
            return f"{self._moved(*left, rows, depth)} @ x({depth})"
        text = f"({self._moved(*left, rows, depth)} @ {self._moved(*right, depth, columns)})"
        return self._finished(text, [*batch, rows, columns])

    def _image(self, channels, rank=2, least=7, varying="hk"):
        batch, size = self._size(2, "b"), [self._size(17, varying[at : at + 1], least) for at in range(rank)]
        if self.random() < 0.5:
            return f"x({_listed([batch, *size, channels])}).movedim(-1, 1)"
        return self._moved(batch, channels, *size)

    def _window(self, rank):
        """Export cannot keep a size free if an output's may be 1."""
        kernel = [self.choice((1, 2, 3, 3) if self.varies else (1, 2, 3, 3, 4, 5, 7)) for _ in range(rank)]
        stride = [self.choice((1, 1, 2, 2, 3)) for _ in range(rank)]
        return kernel, stride, [self.choice((1, 1, 2)) if taps <= 3 - self.varies else 1 for taps in kernel]

    def _convolution(self, groups, inputs, outputs):
        rank = self.choice((1, 2, 2, 2))
        kernel, stride, dilation = self._window(rank)
        padding = [self.choice((0, taps // 2, self.randint(0, 4))) for taps in kernel]
        weights = (
            f"w({_listed([groups * outputs, inputs, *kernel])}), {self.choice(('None', f'w({groups * outputs})'))}"
        )
        image = self._image(groups * inputs, rank)
        return self._finished(f"F.conv{rank}d({image}, {weights}, {stride}, {padding}, {dilation}, {groups})")

    def convolution(self):
        return self._convolution(self.choice((1, 1, 1, 2, 3)), self._size(17, "", 2), self._size(33, ""))

    def depthwise(self):
        return self._convolution(self._size(33, ""), 1, self.choice((1, 1, 1, 2, 3)))

    def transposed(self):
        rank, groups = self.choice((1, 2, 2)), self.choice((1, 1, 2))
        stride = [self.choice((1, 2, 2, 3)) for _ in range(rank)]
        kernel = [step + self.randint(0, 2) for step in stride]
        padding, more = [self.randrange(taps) for taps in kernel], [self.randrange(step) for step in stride]
        inputs, outputs = self._size(9, "") * groups, self._size(9, "")
        weights = f"w({_listed([inputs, outputs, *kernel])}), w({outputs * groups})"
        image = self._image(inputs, rank, 5, "")
        return self._finished(f"F.conv_transpose{rank}d({image}, {weights}, {stride}, {padding}, {more}, {groups})")

    def winograd(self):
        inputs, outputs = self.choice((48, 49, 67)), self.choice((47, 48, 65))
        image, padding = self._image(inputs, least=12), [self.choice((0, 1, 1, 2, 5)) for _ in range(2)]
        return self._finished(f"F.conv2d({image}, w({outputs}, {inputs}, 3, 3), w({outputs}), padding={padding})")

    def wide_convolution(self):
        """Other filters, for about half of which Winograd's transforms pay."""
        rank, inputs, outputs = self.choice((1, 2, 2, 2)), self.choice((33, 48, 67, 80)), self.choice((47, 48, 65))
        kernel = [self.randint(1 + (at == 0), 3 if self.varies else 5) for at in range(rank)]
        padding, dilation = ([self.choice(each) for _ in range(rank)] for each in ((0, 1, 1, 2, 5), (1, 1, 1, 2)))
        weights = f"w({_listed([outputs, inputs, *kernel])}), w({outputs})"
        image = self._image(inputs, rank, least=12)
        return self._finished(f"F.conv{rank}d({image}, {weights}, 1, {padding}, {dilation})")

    def chain(self):
        """The image between the layers is too large for any cache that a schedule counts on."""
        channels, inputs, outputs = self.choice((31, 32, 33, 40)), self._size(9, "", 2), self._size(17, "")
        taps, (kernel, stride, dilation) = self.choice((1, 1, 3)), self._window(2)
        padding, size = [self.randint(0, each // 2) for each in kernel], [self.randint(68, 75) for _ in range(2)]
        image = f"x({_listed([self._size(2, 'b'), inputs, *size])})"
        image = f"F.conv2d({image}, w({channels}, {inputs}, {taps}, {taps}), w({channels})).relu()"
        filter = f"w({channels}, 1, {_listed(kernel)})"
        depthwise = f"F.conv2d({image}, {filter}, None, {stride}, {padding}, {dilation}, {channels})"
        window = self.choice([depthwise, depthwise, f"F.max_pool2d({image}, {kernel}, {stride}, {padding})"])
        return self.choice([window, *[f"F.conv2d({window} * 2, w({outputs}, {channels}, 1, 1))"] * 2])

    def pool(self):
        kernel, stride, dilation = self._window(2)
        image, padding = self._image(self._size(33, "m")), [self.randint(0, taps // 2) for taps in kernel]
        start, ceil = f"{image}, {kernel}, {stride}, {padding}", not self.varies and self.random() < 0.4
        average = f"F.avg_pool2d({start}, {ceil}, {self.random() < 0.5}, {self.choice((None, None, 3))})"
        pools = [f"F.max_pool2d({start}, {dilation}, {ceil})", average]
        return self._finished(self.choice([*pools, *pools, f"F.adaptive_avg_pool2d({image}, 1)"]))

    def resize(self):
        image = self._image(self._size(17, ""), least=1, varying="")
        size = self.choice((f"size={[self._size(17, ''), self._size(17, '')]}", "scale_factor=2", "scale_factor=1.7"))
        mode = self.choice(("'nearest'", "'bilinear'", "'bilinear', align_corners=True"))
        return self._finished(f"F.interpolate({image}, {size}, mode={mode})")

    def norm(self):
        leading, width = self._leading(self.randint(1, 3)), self._size(varying="", least=3)
        rows, groups = self._moved(*leading, width), self.randint(1, 3)
        norms = [
            f"F.layer_norm({rows}, [{width}], w({width}), w({width}))",
            f"F.rms_norm({rows} + x({width}), [{width}], w({width}), 1e-5)",
            f"F.normalize({rows}, dim={self.randint(0, len(leading))})",
            f"F.group_norm({self._image(3 * groups, varying='')}, {groups}, w({3 * groups}), w({3 * groups}))",
        ]
        return self._finished(self.choice(norms))

    def softmax(self):
        dims = [*self._leading(self.randint(0, 3)), self.choice((self._size(), self._size(), 65, 131))]
        scores = self.choice(("{}", "({} * 3)", f"({{}} + x({_listed(self._broadcast(dims))}))")).format(
            self._moved(*dims)
        )
        dim = self.choice((-1, self.randrange(len(dims))))
        return self._finished(f"{scores}.{self.choice(('softmax', 'log_softmax'))}({dim})", dims)

    def attention(self):
        batch, heads, queries, keys = self._size(2, "b"), self.randint(1, 3), self._size(33, "m"), self._size(33, "mk")
        depth, width = self._size(17, ""), self._size(17, "")
        shapes = (queries, depth), (keys, depth), (keys, width)
        tensors = [
            self.choice(
                (f"x({batch}, {heads}, {rows}, {size})", f"x({batch}, {rows}, {heads}, {size}).transpose(1, 2)")
            )
            for rows, size in shapes
        ]
        masks = [f"mask({queries}, {keys})", f"mask({batch}, 1, {queries}, 1) & mask({keys})", f"x({queries}, {keys})"]
        hiding = self.choice(["", "is_causal=True", *(f"attn_mask={each}" for each in masks)])
        return self._finished(f"F.scaled_dot_product_attention({_listed(tensors)}, {hiding})")

    def reduction(self):
        name = self.choice(("sum", "sum", "mean", "amax", "amin", "any"))
        varying = "nm" if name in ("sum", "any") else "m"
        dims = [self._size(3, "b") for _ in range(self.randint(0, 4))] + [self._size(varying=varying) for _ in range(2)]
        dims = self.sample(dims, self.randint(1, len(dims)))
        dims[self.randrange(len(dims))] = self.choice((self._size(varying=varying), self._size(varying=varying), 300))
        over, keepdim = self.sample(range(len(dims)), self.randint(1, len(dims))), self.random() < 0.5
        if name == "any":
            return f"({self._moved(*dims)} > 1.5).any({over}, {keepdim})"
        text = f"((y := {self._moved(*dims)}) + 3).{name}({over}, {keepdim})"
        kept = [1 if at in over else size for at, size in enumerate(dims) if keepdim or at not in over]
        return f"{text} * y" if keepdim and self.random() < 0.4 else self._finished(text, kept)

    def join(self):
        dims = [*self._leading(self.randint(0, 3)), self._size(33)]
        dim, make = self.randrange(len(dims)), self.choice((self._moved, self._moved, self._integers, self._mask))
        parts = [make(*dims[:dim], self._size(17), *dims[dim + 1 :]) for _ in range(self.randint(1, 3))]
        amounts = [self.choice((0, 0, 1, 3, 9)) for _ in range(2 * self.randint(1, len(dims)))]
        return self.choice(("{}", f"F.pad({{}}, {amounts}, value=1)")).format(f"torch.cat([{_listed(parts)}], {dim})")

    def _integers(self, *dims):
        return f"ints({_listed(dims)})"

    def _mask(self, *dims):
        return f"mask({_listed(dims)})"

    def lookup(self):
        dims = [self._size(9, "m") for _ in range(self.randint(1, 3))]
        dim, make = self.randrange(len(dims)), self.choice((self._moved, self._moved, self._integers, self._mask))
        count, width, kind = self._size(17), self._size(varying=""), self.choice(("i64", "i32"))
        lookups = [
            f"F.embedding(ids(11, {_listed([*dims[1:], count])}, dtype={kind}), w(11, {width})) + x({width})",
            f"{make(*dims)}.index_select({dim}, ids({dims[dim]}, {count}, dtype={kind}))",
            f"{make(*dims)}.gather({dim}, ids({_listed([dims[dim], *dims[:dim], count, *dims[dim + 1 :]])}))",
        ]
        return self.choice(lookups)

    def web(self):
        return Web(self.random(), self.varies).expression()

    def elementwise(self):
        rank = self.randint(0, 6)
        dims = [self._size(3, "b") for _ in range(rank - 2)] + [self._size(17), self._size()][2 - min(rank, 2) :]
        whole, other, third = self._moved(*dims), self._moved(*self._broadcast(dims)), self._broadcast(dims)
        expressions = [
            f"{whole} * {other} + x({_listed(third)})",
            f"torch.where({self._mask(*third)}, {other}, {whole})",
            f"{self._integers(*dims)} * {self._integers(*third)} - 3",
            f"({whole} > {other}) ^ {self._mask(*third)}",
            f"{whole} + {self._integers(*third)} * {self._mask(*third)}",
            f"(y := {whole}) + torch.arange(y.numel()).view(y.shape)",
            *[f"{whole}.{self.choice(('tril', 'triu'))}({self.randint(-2, 2)})"] * (rank >= 2),
        ]
        return self.choice(expressions)
