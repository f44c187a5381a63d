"""Cases for generated kernels, as Python expressions. Many make one model, so that they share an export and a build.

In an expression `x(2, n)` is a new input of floats, `ints`, `ids` and `mask` are other inputs, and `w(8, 3)` is a
weight. The sizes in `SPANS` vary. `x` and `w` take a `dtype`. `q`, `qw` and `rounded` quantize, and `hadamard` is a
constant.
"""

import functools
import math

import scipy.linalg
import torch
import torch.nn.functional as F

from .quantized import q, qw, rounded

SPANS = {"n": (0, 35), "m": (1, 19), "b": (1, 3), "h": (7, 21), "k": (7, 34)}
_EXAMPLE = {"n": 17, "m": 9, "b": 2, "h": 12, "k": 19}
_DIMS = {name: torch.export.Dim(name, min=low, max=high) for name, (low, high) in SPANS.items()}
_compiled = functools.cache(functools.partial(compile, filename="<case>", mode="eval"))
_INPUTS = {
    "x": lambda *dims, dtype=None: torch.randn(dims, dtype=dtype),
    "ints": lambda *dims, dtype=torch.int64: torch.randint(-9, 10, dims, dtype=dtype),
    "ids": lambda high, *dims, dtype=torch.int64: torch.randint(high, dims, dtype=dtype),
    "mask": lambda *dims: torch.rand(dims) < 0.6,
    "given": lambda numbers, dtype=None: torch.tensor(numbers, dtype=dtype),
}
_NAMES = {"torch": torch, "F": F, "inf": math.inf, "nan": math.nan, "i32": torch.int32, "i64": torch.int64}
_NAMES |= {"f16": torch.float16, "bf16": torch.bfloat16, "q": q, "qw": qw, "rounded": rounded}
_NAMES["hadamard"] = lambda size, factor: torch.tensor((scipy.linalg.hadamard(size) * factor).tolist())


class _Varying(int):
    name: str


def _weight(*dims):
    return torch.randn(dims) / math.sqrt(math.prod(dims[1:]))


class Cases(torch.nn.Module):
    """It gives a result for each expression."""

    def __init__(self, texts):
        super().__init__()
        self.texts = list(texts)
        self.example, self.dynamic_shapes, weights = self._drawn(_EXAMPLE)
        self.weights = torch.nn.ParameterList(torch.nn.Parameter(each, requires_grad=False) for each in weights)

    def _evaluated(self, names):
        return [eval(_compiled(text), {**_NAMES, **names}) for text in self.texts]

    def _drawn(self, sizes):
        inputs, dynamic_shapes, weights, varying = [], [], [], {name: _Varying(size) for name, size in sizes.items()}
        for name, size in varying.items():
            size.name = name

        def new_input(make, *arguments, **keywords):
            inputs.append(x := make(*arguments, **keywords))
            dims = enumerate(arguments[len(arguments) - x.dim() :])
            dynamic_shapes.append({axis: _DIMS[size.name] for axis, size in dims if isinstance(size, _Varying)})
            return x.clone()

        def new_weight(*dims, dtype=torch.float32):
            weights.append(_weight(*dims).to(dtype))
            return weights[-1]

        makers = {name: functools.partial(new_input, make) for name, make in _INPUTS.items()}
        self._evaluated({**makers, "w": new_weight, **varying})
        return tuple(inputs), dynamic_shapes, weights

    def forward(self, *inputs):
        inputs, weights = iter(inputs), iter(self.weights)
        makers = dict.fromkeys(_INPUTS, lambda *_, **__: next(inputs))
        return self._evaluated({**makers, "w": lambda *_, **__: next(weights), **dict.fromkeys(SPANS)})

    def exported(self):
        dynamic_shapes = (tuple(self.dynamic_shapes),) if any(self.dynamic_shapes) else None
        return torch.export.export(self, self.example, dynamic_shapes=dynamic_shapes)

    def calls(self, random):
        """The example, and where sizes vary, their least and largest values and some between."""
        picks = [min, max, *[lambda span: random.randint(*span)] * 2] if any(self.dynamic_shapes) else []
        return [self.example, *(self._drawn({name: pick(span) for name, span in SPANS.items()})[0] for pick in picks)]
