"""Random numbers, from the runtime's two generators: uniform and normal."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from ...base.errors import require
from .table import expands

_WIDEST_RANGE = 1 << 53


def _uniform(size: Any, element: torch.dtype = torch.float32) -> Tensor:
    """Below 1, to which the kernel's doubles can round."""
    return torch.rand(size, dtype=element).clamp(max=1 - torch.finfo(element).eps / 2)


@expands("rand_like")
def _rand_like(x: Tensor, dtype: torch.dtype | None = None, **placement: Any) -> Tensor:
    return _uniform(x.shape, dtype or x.dtype)


@expands("randn_like")
def _randn_like(x: Tensor, dtype: torch.dtype | None = None, **placement: Any) -> Tensor:
    return torch.randn(x.shape, dtype=dtype or x.dtype)


def _with_default_generator(name: str, draw: Callable[..., Tensor]) -> None:
    """A model that passes `generator=None` gets an overload of its own."""

    @expands(name)
    def expansion(*args: Any, generator: None = None, dtype: torch.dtype | None = None, **placement: Any) -> Tensor:
        require(generator is None, "the runtime has only its own generator")
        return draw(*args, dtype=dtype)


_with_default_generator("rand.generator", lambda size, dtype: _uniform(size, dtype or torch.float32))
_with_default_generator("randn.generator", torch.randn)
_with_default_generator("randint.generator", torch.randint)
_with_default_generator("randint.low_generator", torch.randint)
_with_default_generator("randperm.generator", torch.randperm)


@expands("randint.low")
def _randint(low: int, high: int, size: Any, dtype: torch.dtype | None = None, **placement: Any) -> Tensor:
    require(not isinstance(high - low, int) or high - low <= _WIDEST_RANGE, "its range is wider than a double resolves")
    return ((_uniform(size, torch.float64) * (high - low)).long() + low).to(dtype or torch.long)


@expands("randint")
def _randint_from_zero(high: int, size: Any, **options: Any) -> Tensor:
    return _randint(0, high, size, **options)


@expands("randint_like.low_dtype")
def _randint_like(x: Tensor, low: int, high: int, dtype: torch.dtype | None = None, **placement: Any) -> Tensor:
    return _randint(low, high, x.shape, dtype or x.dtype)


@expands("randint_like")
def _randint_like_from_zero(x: Tensor, high: int, **options: Any) -> Tensor:
    return _randint_like(x, 0, high, **options)


@expands("randperm")
def _permutation(count: int, dtype: torch.dtype | None = None, **placement: Any) -> Tensor:
    return torch.rand(count, dtype=torch.float64).topk(count)[1].to(dtype or torch.long)


@expands("normal.Tensor_float", "normal.float_Tensor", "normal.Tensor_Tensor")
def _normal_around(mean: Any, std: Any = 1.0, generator: None = None) -> Tensor:
    like = torch.broadcast_tensors(*(each for each in (mean, std) if isinstance(each, Tensor)))[0]
    return torch.randn(like.shape, dtype=torch.result_type(mean, std)) * std + mean


@expands("normal.float_float")
def _normal_of_size(mean: float, std: float, size: Any, dtype: torch.dtype | None = None, **placement: Any) -> Tensor:
    return torch.randn(size, dtype=dtype) * std + mean


def _fills(in_place: tuple[str, ...], pure: tuple[str, ...]) -> Callable[[Callable[..., Tensor]], None]:
    """Registers a function that draws a tensor like its first argument, for the ops that write to that too."""

    def register(draw: Callable[..., Tensor]) -> None:
        expands(*pure)(lambda x, *args, generator=None, **keywords: draw(x, *args, **keywords).to(x.dtype))
        expands(*in_place)(lambda x, *args, generator=None, **keywords: x.copy_(draw(x, *args, **keywords)))

    return register


@_fills(("normal_",), ("normal_functional",))
def _normal(x: Tensor, mean: float = 0.0, std: float = 1.0) -> Tensor:
    return _randn_like(x) * std + mean


@_fills(("uniform_",), ("uniform",))
def _between(x: Tensor, low: float = 0.0, high: float = 1.0) -> Tensor:
    return _rand_like(x) * (high - low) + low


@_fills(("bernoulli_.float", "bernoulli_.Tensor"), ("bernoulli.p", "bernoulli.Tensor"))
def _coin(x: Tensor, p: float | Tensor = 0.5) -> Tensor:
    return _uniform(x.shape, torch.float64) < p


@expands("bernoulli")
def _bernoulli(p: Tensor, generator: None = None) -> Tensor:
    return (_uniform(p.shape, torch.float64) < p).to(p.dtype)


def _waiting_time(x: Tensor) -> Tensor:
    """Exponential, and never 0 or infinite, as callers divide by it or take its logarithm."""
    return -_uniform(x.shape, torch.float64).clamp(min=torch.finfo(torch.float64).tiny).log()


@_fills(("exponential_",), ("exponential",))
def _exponential(x: Tensor, rate: float = 1.0) -> Tensor:
    return _waiting_time(x) / rate


@expands("multinomial")
def _multinomial(weights: Tensor, count: int, replacement: bool = False, generator: None = None) -> Tensor:
    """Without replacement, the first to finish a race in which each runs at its weight."""
    if not replacement:
        return (weights.double() / _waiting_time(weights)).topk(count)[1]
    ends = weights.double().cumsum(-1)
    points = _uniform((*weights.shape[:-1], count), torch.float64) * ends[..., -1:]
    return torch.searchsorted(ends, points, right=True)


@expands("rrelu_with_noise")
def _rrelu(
    x: Tensor, noise: Tensor, lower: float = 1 / 8, upper: float = 1 / 3, training: bool = False, generator: None = None
) -> Tensor:
    require(not training, "the model is in training mode; call model.eval() before exporting")
    return torch.nn.functional.leaky_relu(x, (lower + upper) / 2)


expands("rrelu_with_noise_")(lambda x, *args, **keywords: x.copy_(_rrelu(x, *args, **keywords)))
expands("rrelu_with_noise_functional")(lambda x, noise, *args, **keywords: (_rrelu(x, noise, *args, **keywords), noise))
