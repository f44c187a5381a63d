"""The functions of c/vector_math.h against doubles."""

import numpy as np
import pytest
import torch

from support import loops

ULPS = {"exp": 2, "log": 1.5, "tanh": 3.5, "erf": 3.5, "sin": 2, "cos": 2}
"""The bounds that the header states."""


def sweep():
    """Floats of every exponent, many where the functions bend, and the neighbours of each edge."""
    rng = np.random.default_rng(0)
    edges = [1e-45, 2.0**-126, 0.5**0.5, 1, 4, 10, 87.33655, 88.72284, 89, 103.27893, 103.97208, 104, 2.0**16]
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
    given, result = f"memref<{len(X)}xf32>", f"memref<{len(X) * len(ULPS)}xf32>"
    rows = "".join(
        f"""%{name} = math.{name} %v : vf32
        %at_{name} = arith.addi %i, %c{row * len(X)} : index
        vector.store %{name}, %out[%at_{name}] : {result}, vf32
        """
        for row, name in enumerate(ULPS)
    )
    text = f"""func.func @functions(%x: {given}, %out: {result}, %worker: index, %workers: index) {{
      %start = arith.muli %worker, %cL : index
      %step = arith.muli %workers, %cL : index
      scf.for %i = %start to %c{len(X)} step %step {{
        %v = vector.load %x[%i] : {given}, vf32
        {rows}
      }}
      func.return
    }}"""
    program = request.param.program(loops.parse(text, request.param.lanes), tmp_path_factory.mktemp("math"))
    return dict(zip(ULPS, program.run("functions", X).reshape(len(ULPS), -1)))


@pytest.mark.parametrize("name", ULPS)
def test_a_function_is_within_its_bound(results, name):
    exact = getattr(torch, name)(torch.from_numpy(X).double())
    actual, rounded = results[name], exact.float().numpy()
    special = ~np.isfinite(rounded) | (X == 0) | np.isinf(X)
    np.testing.assert_array_equal(actual[special], rounded[special])
    assert (np.signbit(actual) == np.signbit(rounded))[~np.isnan(rounded)].all()
    ulps = np.abs(actual[~special] - exact.numpy()[~special]) / np.spacing(np.abs(rounded[~special]))
    assert ulps.max() <= ULPS[name], X[~special][ulps.argmax()]


def test_limits_are_reached_and_never_passed(results):
    assert (results["exp"][X < -103.9721] == 0).all()
    assert (np.abs(results["erf"][np.abs(X) >= 4]) == 1).all()
    assert (np.abs(results["tanh"][np.abs(X) >= 10]) == 1).all()
    assert [np.nanmax(np.abs(results[name])) for name in ("erf", "tanh", "sin", "cos")] == [1, 1, 1, 1]
