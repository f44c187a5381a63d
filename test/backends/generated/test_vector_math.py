"""The functions of c/vector_math.h against doubles."""

import numpy as np
import pytest
import torch

from support import loops

ULPS = {"exp": 2, "log": 1.5, "tanh": 3.5, "erf": 3.5, "sin": 2, "cos": 2}
"""The bounds that the header states."""
_OPS = {
    **{name: f"math.{name} %v" for name in ULPS},
    "sigmoid": 'gen.apply "gate"(%v, %one)',
    "silu": 'gen.apply "gate"(%v, %v)',
    **{name: f'gen.apply "{name}"(%v)' for name in ("normal_cdf", "decay")},
}


def sweep():
    """Floats of every exponent, many where the functions bend, and the neighbours of each edge."""
    rng = np.random.default_rng(0)
    edges = [1e-45, 2.0**-126, 0.5**0.5, 1, 4, 5.4, 10, 87.33655, 88.72284, 89, 103.27893, 103.97208, 104, 2.0**16]
    near_quarter_turns = [*(np.arange(1, 200) * np.pi / 2), 16367173 * 2.0**72]
    neighbours = np.array([*edges, *near_quarter_turns], np.float32).view(np.int32)[:, None] + np.arange(-1, 2)
    anywhere = rng.integers(0, 0x7F800000, 8000)
    from_bits = np.concatenate([neighbours.ravel(), anywhere]).astype(np.int32).view(np.float32)
    usual = [np.linspace(0, 5, 12000), np.linspace(5, 110, 4000), [1e4, 1e30, np.finfo(np.float32).max, np.inf, np.nan]]
    sizes = np.concatenate([from_bits, *usual]).astype(np.float32)
    return np.resize([sizes, -sizes], -(-2 * len(sizes) // 16) * 16)


X = sweep()


@pytest.fixture(scope="module", params=loops.BUILDS, ids=str)
def results(request, tmp_path_factory):
    given, result = f"memref<{len(X)}xf32>", f"memref<{len(X) * len(_OPS)}xf32>"
    rows = "".join(
        f"""%{name} = {op} : vf32
        %at_{name} = arith.addi %i, %c{row * len(X)} : index
        vector.store %{name}, %out[%at_{name}] : {result}, vf32
        """
        for row, (name, op) in enumerate(_OPS.items())
    )
    text = f"""func.func @functions(%x: {given}, %out: {result}, %worker: index, %workers: index) {{
      %one = arith.constant dense<1.0> : vf32
      %start = arith.muli %worker, %cL : index
      %step = arith.muli %workers, %cL : index
      scf.for %i = %start to %c{len(X)} step %step {{
        %v = vector.load %x[%i] : {given}, vf32
        {rows}
      }}
      func.return
    }}"""
    program = request.param.program(loops.parse(text, request.param.lanes), tmp_path_factory.mktemp("math"))
    return dict(zip(_OPS, program.run("functions", X).reshape(len(_OPS), -1)))


@pytest.mark.parametrize("name", ULPS)
def test_a_function_is_within_its_bound(results, name):
    exact = getattr(torch, name)(torch.from_numpy(X).double())
    actual, rounded = results[name], exact.float().numpy()
    special = ~np.isfinite(rounded) | (X == 0) | np.isinf(X)
    np.testing.assert_array_equal(actual[special], rounded[special])
    assert (np.signbit(actual) == np.signbit(rounded))[~np.isnan(rounded)].all()
    ulps = np.abs(actual[~special] - exact.numpy()[~special]) / np.spacing(np.abs(rounded[~special]))
    assert ulps.max() <= ULPS[name], X[~special][ulps.argmax()]


def ulps_from(actual, exact):
    exact = exact.numpy()
    return np.abs(actual - exact) / np.spacing(np.minimum(np.abs(exact), 3e38).astype(np.float32))


@pytest.mark.parametrize(("name", "function"), [("sigmoid", torch.sigmoid), ("silu", torch.nn.functional.silu)])
def test_a_gate_is_within_its_bound_and_vanishes_where_torchs_does(results, name, function):
    actual, x = results[name], torch.from_numpy(X)
    ordinary = np.isfinite(X) & (X >= -88.72283)  # further down, e^-x is infinite in f32
    np.testing.assert_array_equal(actual[~ordinary], function(x).numpy()[~ordinary])
    ulps = ulps_from(actual[ordinary], function(x[ordinary].double()))
    assert (ulps <= np.where(np.abs(X[ordinary]) <= 20, 4.5, 7.5)).all()


def test_decay_is_within_its_bound_until_it_vanishes(results):
    actual, remains = results["decay"], (X <= 0) & (X > -87.68)
    assert ulps_from(actual[remains], torch.from_numpy(X[remains]).double().exp()).max() <= 5
    assert (actual[X == 0] == 1).all() and (actual[X <= -87.7] == 0).all()
    assert np.isnan(actual[np.isnan(X)]).all()


def test_the_normal_distribution_is_within_its_bound(results):
    actual, exact = results["normal_cdf"], torch.special.ndtr(torch.from_numpy(X).double()).numpy()
    np.testing.assert_allclose(actual, exact, rtol=0, atol=3.3e-7, equal_nan=True)
    assert np.nanmin(actual) == 0 and (actual[X <= -5.4] == 0).all()


def test_limits_are_reached_and_never_passed(results):
    assert (results["exp"][X < -103.9721] == 0).all()
    assert (np.abs(results["erf"][np.abs(X) >= 4]) == 1).all()
    assert (np.abs(results["tanh"][np.abs(X) >= 10]) == 1).all()
    assert [np.nanmax(np.abs(results[name])) for name in ("erf", "tanh", "sin", "cos")] == [1, 1, 1, 1]
