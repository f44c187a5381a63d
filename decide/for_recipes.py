"""What a recipe makes of `quantize` and `calibration`."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from ..base.errors import CompileError
from ..base.progress import Countdown, Show
from ..transforms.quantization import plans
from ..transforms.quantization.plans import DYNAMIC, INT4, ROTATED, QuantizationPlan
from .request import Request

if TYPE_CHECKING:
    from torch import Tensor

    from ..recipes.recipe import LanguageModel, Recipe
    from ..transforms.quantization.rounding import Moments

_TEXTS_TO_ROUND_BY, _TEXTS_TO_RUN = 96, 48
"""That a model writes. The second kind goes through the interpreter, and for "auto" many times."""
_ROW_LENGTH, _MOST_ROWS = 128, 64
"""Of a user's text. All rows go through a layer together, so they bound the memory."""
_SHARE_IN_EIGHT_BITS = 0.1
_HUGE_PEAK, _MOST_PEAKED_LAYERS = 16, 4


def adapted(recipe: Recipe, request: Request, show: Show) -> Request:
    """Calibration data may be text, and a language model has a plan for 4 bits and can write its own data.

    For such a model, "auto" bounds the divergence of the next token unless it is given a metric.
    """
    plan, batches, moments, model = request.plan, request.batches, {}, recipe.language_model
    texts = None
    if isinstance(batches, list) and batches and all(isinstance(each, Path) for each in batches):
        from ..recipes.data import calibration_batches

        batches = calibration_batches(recipe, batches)
    if isinstance(batches, list) and batches and all(isinstance(each, str) for each in batches):
        if recipe.batches_of is None:
            raise CompileError(f"the calibration data of a {recipe.task} model must be tensors, not text")
        batches = texts = list(recipe.batches_of(batches))
    if model and request.name == INT4:
        plan = replace(plan, modules=_four_bits(model.layers, model.peaks()))
    if model and batches is None and (plan.calibration or plans.has_fixed_scales(plan)):
        batches = model.calls(model.written(_TEXTS_TO_RUN, show))
    elif model and ROTATED in plans.schemes_in(plan) and (batches is None or texts):
        rows = (
            _in_rows(texts, recipe.constants["get_max_context_len"])
            if texts
            else model.written(_TEXTS_TO_ROUND_BY, show)
        )
        moments = _moments(model, plan, rows, show)
    is_by_divergence = model and request.max_error is not None and request.metric is None
    metric = divergence if is_by_divergence else request.metric
    return replace(request, plan=plan, batches=batches, moments=moments, metric=metric)


def divergence(logits: Tensor, float_logits: Tensor) -> float:
    """Of the next token's distribution from the float model's, in nats. A shift of all logits changes no token."""
    own, wanted = (each.double().log_softmax(-1) for each in (logits, float_logits))
    return float((wanted.exp() * (wanted - own)).where(wanted.isfinite(), 0).sum(-1).mean())


def _four_bits(layers: dict[str, int], peaks: dict[str, float]) -> dict[str, str]:
    """A small layer loses as much as a large one, and costs little in 8 bits: the keys and values of grouped queries.

    A few layers make the huge activations that attention comes to rest on, and their errors reach every later token.
    The head and any experts see too few rows to be rounded by them, and keep a scale for each group.
    """
    budget = _SHARE_IN_EIGHT_BITS * sum(layers.values())
    small = {size for size in {*layers.values()} if sum(each for each in layers.values() if each <= size) <= budget}
    highest = sorted(peaks, key=peaks.__getitem__)[-_MOST_PEAKED_LAYERS:]
    kept = {path for path, size in layers.items() if size in small or (path in highest and peaks[path] > _HUGE_PEAK)}
    return {path: DYNAMIC if path in kept else ROTATED for path in layers}


def _in_rows(calls: list[tuple[Tensor, ...]], context: int) -> Tensor:
    """The tokens of all calls, in rows of one length. Of a long text, rows at even distances are taken."""
    import torch

    tokens = torch.cat([each[0][0] for each in calls])
    length = min(_ROW_LENGTH, context, len(tokens))
    rows = tokens.unfold(0, length, length)
    return rows[:: -(-len(rows) // _MOST_ROWS)]


def _moments(model: LanguageModel, plan: QuantizationPlan, texts: Tensor, show: Show) -> dict[str, Moments]:
    from ..transforms.calibration.layerwise import Layerwise

    layers = {
        path: size for path, size in model.layers.items() if plans.module_scheme(plan, "forward", path) != DYNAMIC
    }
    countdown = Countdown(show, f"calibrating {len(layers)} layers", sum(layers.values()))
    with Layerwise() as found:

        def measure(path: str, inputs: Tensor) -> None:
            found.measure(path, inputs)
            countdown.advance(layers[path])

        model.read(texts, {path: partial(measure, path) for path in layers})
        return found.moments()
