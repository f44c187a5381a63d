"""quantize="auto"."""

from types import SimpleNamespace

import pytest
import torch
from torch import nn

import xdsl_xnnpack
from support import export, function, run_file
from xdsl_xnnpack import CompileError
from xdsl_xnnpack.decide import costs
from xdsl_xnnpack.decide.search import Search
from xdsl_xnnpack.targets.options import Options
from xdsl_xnnpack.transforms.quantization.sites import sites


def relative(got, want):
    return float((got - want).norm() / want.norm())


def uneven():
    """Three like layers, of which the errors of `loud` reach the output fifty times as strongly."""

    def forward(m, x):
        return m.quiet(x).tanh() + m.soft(x).tanh() + (50 * m.loud(x).tanh()).sin()

    return function(forward, **{name: nn.Linear(256, 256) for name in ("quiet", "loud", "soft")})


def batches(count):
    return [torch.randn(16, 256) for _ in range(count)]


def test_it_finds_the_layer_that_cannot_take_it_and_its_plan_repeats_the_file():
    model, data = uneven(), batches(8)
    result = xdsl_xnnpack.compile(model, (data[0],), quantize="auto", max_error=0.02, calibration=data, target="neon")
    assert result.plan.layers == {"forward": {"quiet": "int8-dynamic", "soft": "int8-dynamic", "loud": "float"}}
    (new,) = batches(1)
    assert 0.001 < relative(run_file(result.buffer, [(new,)])[0][0], model(new)) < 0.02
    sensitivities = {each.name: each.sensitivity for each in result.report.layers}
    only_loud = xdsl_xnnpack.compile(model, (new,), quantize={"loud": "int8-dynamic"}).report.output_errors[0].error
    assert sensitivities["loud"] == pytest.approx(only_loud, rel=0.3) and sensitivities["quiet"] < only_loud / 20
    assert "on the 2 kept out of the search" in str(result.report)
    again = xdsl_xnnpack.compile(model, (data[0],), quantize=result.plan, calibration=data, target="neon")
    assert again.buffer == result.buffer


def test_for_size_by_the_users_metric():
    def largest_difference(got, want):
        return (got["y"] - want["y"]).abs().max()

    model, data = function(lambda m, x: {"y": m.inner(x)}, inner=uneven()), batches(8)
    keywords = {"quantize": "auto", "metric": largest_difference, "max_error": 0.3, "optimize": "size"}
    with torch.inference_mode():
        result = xdsl_xnnpack.compile(model, (data[0],), calibration=data, **keywords)
    schemes = {"inner.quiet": "int4-rotated", "inner.soft": "int4", "inner.loud": "fp16"}
    assert result.plan.layers == {"forward": schemes}
    assert all((run_file(result.buffer, [(x,)])[0][0] - model(x)["y"]).abs().max() <= 0.3 for x in data[-2:])


def test_the_smallest_plan_has_one_scale_a_row_and_repeats_the_file():
    model, data = nn.Sequential(nn.LayerNorm(256), nn.Linear(256, 256)), batches(8)
    model[0].weight.data[:4] = 30  # equalizing changes this, so the plan must equalize as the search did
    keywords = {"calibration": data, "optimize": "size"}
    result = xdsl_xnnpack.compile(model, (data[0],), quantize="auto", max_error=0.2, **keywords)
    assert result.plan.layers == {"forward": {"1": "int4-rotated"}}
    (new,) = batches(1)
    assert relative(run_file(result.buffer, [(new,)])[0][0], model(new)) < 0.2
    assert xdsl_xnnpack.compile(model, (data[0],), quantize=result.plan, **keywords).buffer == result.buffer


def test_batches_kept_out_of_the_search_can_reject_a_plan():
    model, data = function(lambda m, x: m.layer(x[:, 1:] * x[:, :1]).sin(), layer=nn.Linear(255, 256)), batches(8)
    for x in data:
        x[:, 0] = 1
    keywords = {"quantize": "auto", "max_error": 0.05, "calibration": data, "target": "neon"}
    assert xdsl_xnnpack.compile(model, (data[0],), **keywords).report.layers[0].scheme == "int8-dynamic"
    data[-1][:, 0] = 300
    assert xdsl_xnnpack.compile(model, (data[0],), **keywords).report.layers[0].scheme == "float"


def test_with_state_on_this_machine():
    model = function(lambda m, x: m.total.add_(m.layer(x)) * 1, layer=nn.Linear(256, 256), total=torch.zeros(16, 256))
    data = batches(8)
    result = xdsl_xnnpack.compile(export(model, (data[0],)), quantize="auto", calibration=data)
    got = torch.stack([each[0] for each in run_file(result.buffer, [(x,) for x in data])])
    assert relative(got, model.layer(torch.stack(data)).cumsum(0)) <= 0.02
    assert result.report.output_errors[0].error <= 0.02


def test_what_it_cannot_promise_is_refused():
    programs = {name: export(uneven(), tuple(batches(1))) for name in ("forward", "other")}
    with pytest.raises(CompileError, match="no calibration data for the method other"):
        xdsl_xnnpack.compile(programs, quantize="auto", calibration=batches(2))
    with pytest.raises(CompileError, match=r"even in float the error .* above max_error=1e-12"):
        xdsl_xnnpack.compile(
            programs, quantize="auto", calibration=batches(2), max_error=1e-12, quantize_exclude="other"
        )


def test_seven_bits_are_offered_only_where_kernels_gain_from_them():
    model, (x,) = nn.Linear(256, 256), batches(1)
    (site,) = sites(xdsl_xnnpack.import_model(model, (x,)))

    def gain(**options):
        eight, seven = (costs.time(site, each, x.shape, x.shape, Options(**options)) for each in ("int8", "int7"))
        return eight / seven, costs.gains_from_seven_bits(Options(**options))

    assert gain(target="avx2") == (1, False) and not gain(target="arm64", kernels="generated")[1]
    ratio, is_offered = gain(target="avx2", kernels="generated")
    assert ratio > 1.1 and is_offered


def test_a_plan_that_only_the_guiding_batches_put_over_the_bound_is_still_confirmed():
    search, found = object.__new__(Search), SimpleNamespace(worst=0.019)
    search.max_error, search._error, search._confirmed = 0.02, lambda schemes: schemes["guiding"], lambda _: found
    near, far = {"guiding": 0.021}, {"guiding": 0.2}
    assert list(search._within_bound([near, far])) == [(near, found)]
