"""What quantization took, how far it moved the outputs, and which layers are to blame."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from ..decide import costs
from ..decide.errors import Compared, OutputError, by_output, interpreted
from ..decide.outcome import Quantized
from ..decide.sensitivity import Estimate, Estimates
from ..transforms.analysis.weights import can_compute_in_half
from ..transforms.quantization.plans import DYNAMIC, FLOAT, FP16, INTEGER_SCHEMES, STATIC
from ..transforms.quantization.samples import Call
from ..transforms.quantization.sites import sites
from ..transforms.rewrite import Options
from .summary import LayerReport, Report
from .wording import counted

_MOST_SCORED = 4
_NOTABLY_SLOWER = 1.05


def with_quantization(report: Report, done: Quantized, examples: Mapping[str, list[Any]], options: Options) -> Report:
    calls = done.calls or [Call(method, inputs, 1) for method, inputs in examples.items()]
    errors, estimates = _errors(done, calls), _estimates(done, calls)
    layers = list(_layers(done, estimates))
    lines = [_what_it_took(done)]
    if errors:
        data = f"{len(calls)} calibration batch{'es' * (len(calls) != 1)}" if done.calls else "the example inputs"
        cosine, error = min(each.cosine for each in errors), max(each.error for each in errors)
        lines.append(f"against the float model on {data}: cosine {cosine:.4f}, error {error:.2g}")
    notes = list(_notes(done, layers, errors, options))
    return replace(report, quantization="\n".join(lines), output_errors=errors, layers=layers, quantization_notes=notes)


def _errors(done: Quantized, calls: Sequence[Call]) -> list[OutputError]:
    expected = done.confirmation.judge.expected if done.confirmation else interpreted(done.model.module, calls)
    return by_output(map(Compared, (call.method for call in calls), interpreted(done.module, calls), expected))


def _estimates(done: Quantized, calls: Sequence[Call]) -> Estimates:
    """A layer that stayed float is tried at 8 bits, to show what that would cost. "auto" may have done so."""
    schemes = {key: {FLOAT, scheme} for key, scheme in done.schemes.items()}
    for site in sites(done.model.module):
        if done.schemes[site.key] not in INTEGER_SCHEMES and site.fits(DYNAMIC):
            schemes[site.key].add(DYNAMIC)
    if not calls:
        return {key: {scheme: Estimate() for scheme in each} for key, each in schemes.items()}
    if done.estimates and all(each <= done.estimates[key].keys() for key, each in schemes.items()):
        return done.estimates
    return done.model.measure(schemes, calls, {at for at, call in enumerate(calls) if call.number <= _MOST_SCORED})


def _layers(done: Quantized, estimates: Estimates) -> Iterator[LayerReport]:
    chosen = {key: estimates[key].get(scheme, Estimate()) for key, scheme in done.schemes.items()}
    total = sum(each.time for each in chosen.values())
    for site in sites(done.model.module):
        scheme, own, known = done.schemes[site.key], chosen[site.key], estimates[site.key]
        at_eight_bits = next((known[each] for each in (DYNAMIC, STATIC) if each in known), own)
        sensitivity = (own if scheme in INTEGER_SCHEMES else at_eight_bits).squared_error
        size, share = costs.weight_bytes(site, scheme), own.time / total if total else 0.0
        speedup = known[FLOAT].time / own.time if own.time else 1.0
        yield LayerReport(site.method, site.name, scheme, math.sqrt(sensitivity), size, share, speedup)


def _what_it_took(done: Quantized) -> str:
    tables = {site.key for site in sites(done.model.module) if site.is_table}
    layers = Counter(scheme for key, scheme in done.schemes.items() if key not in tables)
    total, used = layers.total(), {scheme: count for scheme, count in layers.most_common() if scheme != FLOAT}
    text = (
        f"quantized to {done.plan.scheme}"
        if done.is_uniform
        else f"quantized by {'auto' if done.confirmation else 'a plan'}"
    )
    text += f": {total - layers[FLOAT]} of {counted(total, 'layer')}"
    if not done.is_uniform and used:
        text += f" ({', '.join(f'{count} {scheme}' for scheme, count in used.items())})"
    if count := sum(done.schemes[key] != FLOAT for key in tables):
        text += f", {counted(count, 'embedding table')}"
    if batches := sum(done.plan.calibration.values()):
        text += f", calibrated on {batches} batch{'es' * (batches != 1)}"
    return text


def _notes(done: Quantized, layers: list[LayerReport], errors: list[OutputError], options: Options) -> Iterator[str]:
    for each in errors if errors[1:] else ():
        yield f"  output {each.output} of {each.method}: cosine {each.cosine:.4f}, error {each.error:.2g}"
    if c := done.confirmation:
        what = "metric" if c.judge.metric else "error"
        found = (
            f"{c.held_out_error:.3g} on the {len(c.held_out)} kept out of the search and {c.error:.3g} on all batches"
        )
        yield f"on the runtime, the {what} is {found}; max_error is {c.max_error:g}"
    rounded = sorted((each for each in layers if each.scheme in INTEGER_SCHEMES), key=lambda each: -each.sensitivity)
    if rounded[1:] and rounded[0].sensitivity:
        names = ", ".join(f"{each.name} ({each.sensitivity:.2g})" for each in rounded[:3])
        yield f"the most error comes from {names}; `xdsl-xnnpack explain` lists all layers"
    in_float = sum(each.time_share * each.speedup for each in layers)
    if 0 < in_float < 1 / _NOTABLY_SLOWER:
        yield f"these layers are slower than in float on this target: {1 / in_float:.1f} times, by the cost model"
    if options.precision == FP16 and FP16 in done.schemes.values():
        native = can_compute_in_half(options)
        yield (
            "fp16 layers compute in f16"
            if native
            else "there is no f16 arithmetic for this target and runtime, so fp16 layers compute in f32"
        )
