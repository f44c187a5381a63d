"""How far a quantized model's outputs are from the float model's."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from xdsl.dialects.builtin import ModuleOp

from ..interpreter import Machine
from ..transforms.quantization.samples import Call, outputs_of


class Compared(NamedTuple):
    method: str
    got: Sequence[Any]
    expected: Sequence[Any]


@dataclass(frozen=True)
class OutputError:
    method: str
    output: int
    """Among the flat outputs, with written inputs first."""
    error: float
    """The root mean square of the difference over that of the float output. For integers, the share that differ."""
    cosine: float


def interpreted(module: ModuleOp, calls: Iterable[Call]) -> list[list[Any]]:
    machine = Machine(module)
    return [outputs_of(machine, call) for call in calls]


def by_output(calls: Iterable[Compared]) -> list[OutputError]:
    """Each over all the calls of its method."""
    pairs: defaultdict[tuple[str, int], list[tuple[torch.Tensor, torch.Tensor]]] = defaultdict(list)
    for method, results, references in calls:
        for index, (got, expected) in enumerate(zip(results, references)):
            if isinstance(expected, torch.Tensor | int | float):
                pairs[method, index].append((torch.as_tensor(got), torch.as_tensor(expected)))
    return [OutputError(*key, *_error_and_cosine(each)) for key, each in pairs.items()]


def _error_and_cosine(pairs: Sequence[tuple[torch.Tensor, torch.Tensor]]) -> tuple[float, float]:
    if any(got.shape != expected.shape for got, expected in pairs):  # a size may depend on the data
        return math.inf, 0.0
    if not (pairs[0][1].is_floating_point() or pairs[0][1].is_complex()):
        wrong = sum(int((got != expected).sum()) for got, expected in pairs)
        share = wrong / max(sum(expected.numel() for _, expected in pairs), 1)
        return share, 1 - share
    difference, size, own_size, product = map(sum, zip(*(_sums(*each) for each in pairs)))
    error = math.sqrt(difference / size) if size else math.inf if difference else 0.0
    return error, product / math.sqrt(size * own_size) if size * own_size else float(not difference)


def _sums(got: torch.Tensor, expected: torch.Tensor) -> tuple[float, float, float, float]:
    """The squares of the difference, of the reference and of the result, and the product of those two."""
    got, expected = (torch.view_as_real(x.resolve_conj()) if x.is_complex() else x for x in (got, expected))
    finite = expected.isfinite()
    if not torch.where(finite, got.isfinite(), (got == expected) | (got.isnan() & expected.isnan())).all():
        return math.inf, 0.0, 0.0, 0.0
    got, expected = got[finite].double(), expected[finite].double()
    return float((got - expected).square().sum()), float(expected @ expected), float(got @ got), float(got @ expected)
