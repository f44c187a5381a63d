"""How much of the outputs' error each layer would cause under each scheme, and how long it would take.

To first order, a change d in a layer's result changes the outputs by J·d. For a random vector v of signs, the square of
vᵀ·J·d has the mean ‖J·d‖², and one backward pass gives vᵀ·J for all layers at once.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from ..interpreter import Machine
from ..interpreter.quantization import rounded_dynamically
from ..ir import torch_bridge
from ..transforms.analysis.weights import can_compute_in_half
from ..transforms.quantization import rounding
from ..transforms.quantization.plans import FIXED_SCALES, FLOAT, FP16
from ..transforms.quantization.ranges import Range, ranges_in
from ..transforms.quantization.rotation import rotated
from ..transforms.quantization.samples import Call, has_state, outputs_of
from ..transforms.quantization.sites import Key, Site, rounded_after, sites
from ..transforms.quantization.weights import Rounder
from ..transforms.rewrite import Options
from . import costs

_HALF_SUM_ERROR = 2.0**-9
"""About what a layer's result loses when its sums are in f16."""


@dataclass
class Estimate:
    """Means over the calls."""

    squared_error: float = 0.0
    time: float = 0.0


Estimates = dict[Key, dict[str, Estimate]]


@dataclass(frozen=True)
class Sensitivity:
    module: ModuleOp
    """In float, with the ranges of `calibrate` if fixed scales are among the schemes."""
    rounder: Rounder
    options: Options

    def measure(
        self,
        schemes: Mapping[Key, Collection[str]],
        calls: Sequence[Call],
        scored: Collection[int],
        show: Callable[[int], object] = lambda done: None,
    ) -> Estimates:
        """On the calls at the positions `scored`. The others run only if they leave state for those."""
        watched: dict[Operation, Site] = {site.op: site for site in sites(self.module) if site.weight}
        found = {key: {scheme: Estimate() for scheme in each} for key, each in schemes.items()}
        seen: list[tuple[Site, Sequence[Any], Tensor]] = []
        ranges, generator, is_stateful = (
            ranges_in(self.module),
            torch.Generator().manual_seed(0),
            has_state(self.module),
        )

        def record(op: Operation, operands: Sequence[Any], results: Sequence[Any]) -> list[Tensor] | None:
            if op not in watched or not machine.records_gradients:
                return None
            result = results[0] if results[0].requires_grad else results[0].requires_grad_()
            seen.append((watched[op], operands, result))
            return [result]

        machine, done = Machine(self.module, interceptor=record), 0
        for position, call in enumerate(calls[: max(scored, default=-1) + 1]):
            machine.records_gradients = position in scored
            if not machine.records_gradients:
                if is_stateful:
                    outputs_of(machine, call)
                continue
            show(done)
            with torch.inference_mode(False):
                inputs = [each.detach().clone() if isinstance(each, Tensor) else each for each in call.inputs]
                outputs = outputs_of(machine, call._replace(inputs=inputs))
                gradients = _gradients(outputs, [result for _, _, result in seen], generator)
            with torch.no_grad():
                for (site, operands, result), gradient in zip(seen, gradients):
                    for scheme, estimate in found.get(site.key, {}).items():
                        change = self._change(site, scheme, operands, result, ranges, generator)
                        estimate.squared_error += _effect(site, change, result, gradient) / len(scored)
                        shapes = operands[0].shape, result.shape
                        estimate.time += costs.time(site, scheme, *shapes, self.options) / len(scored)
            seen.clear()
            done += 1
        return found

    def _change(
        self,
        site: Site,
        scheme: str,
        operands: Sequence[Any],
        result: Tensor,
        ranges: Mapping[Any, Range],
        generator: torch.Generator,
    ) -> Tensor | None:
        if scheme == FLOAT or not result.numel():
            return None
        arguments = site.op.arguments(operands)
        if (
            scheme == FP16
            and self.options.precision == FP16
            and can_compute_in_half(self.options)
            and not site.is_table
        ):
            noise = torch.randn(result.shape, generator=generator) * result.square().mean().sqrt() * _HALF_SUM_ERROR
            return noise + (result.half().float() - result)
        if scheme == FP16:
            arguments["weight"] = arguments["weight"].half().to(result.dtype)
        else:
            rounded = self.rounder.table(site) if site.is_table else self.rounder.layer(site, scheme)
            arguments["weight"] = torch_bridge.to_tensor(rounded.weight.real().array()).to(result.dtype)
            if not site.is_table:
                bias, axes = rounded.bias(site), 1 + (site.geometry.count if site.geometry else 0)
                arguments["bias"] = None if bias is None else torch_bridge.to_tensor(bias)
                x, span = arguments["input"], ranges.get(site.op.input) if scheme in FIXED_SCALES else None
                x = torch.from_numpy(rotated(x.numpy(force=True), rounded.block)) if rounded.block else x
                arguments["input"] = _on_grid(x, span) if span else rounded_dynamically(x, axes)
        change = torch_bridge.call(site.op.name, arguments) - result
        if scheme in FIXED_SCALES and (span := ranges.get(rounded_after(site.op.result)[1])):
            change += _on_grid(result, span) - result.clamp(*span)
        return change


def _on_grid(x: Tensor, span: Range) -> Tensor:
    return torch.fake_quantize_per_tensor_affine(x, *rounding.spanning(*span).data, -128, 127)


def _gradients(
    outputs: Sequence[Any], results: Sequence[Tensor], generator: torch.Generator
) -> Sequence[Tensor | None]:
    """Of random sums of the outputs, each over its own size. None where the outputs have no derivative."""
    outputs = [each for each in outputs if isinstance(each, Tensor) and each.requires_grad]
    signs = []
    for each in outputs:
        size = each.detach().where(each.isfinite(), 0).abs().double().norm().clamp(min=1e-30)
        sign = torch.randint(2, each.shape, generator=generator) * 2 - 1
        signs.append((sign * each.isfinite() / size).to(each.dtype))
    try:
        return torch.autograd.grad(outputs, results, signs, allow_unused=True)
    except RuntimeError:  # nothing has a derivative, or torch lacks that of some op
        return [None] * len(results)


def _effect(site: Site, change: Tensor | None, result: Tensor, gradient: Tensor | None) -> float:
    """The errors of different rows are taken to be independent. With no gradient, the layer's own error stands in."""
    if change is None:
        return 0.0
    if gradient is not None and gradient.isfinite().all():
        effect = (gradient.double() * change).sum(-1 - (site.geometry.count if site.geometry else 0)).square().sum()
    else:
        effect = change.double().square().sum() / result.double().square().sum().clamp(min=1e-60)
    return float(effect.nan_to_num(1.0, 1.0))
