"""Symbolic sizes against Python's integers."""

import itertools
import operator

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from xdsl_xnnpack.base.errors import Declined
from xdsl_xnnpack.dialects import shapes, sizes

N, M = sizes.symbol("n", 1, 6), sizes.symbol("m", 0, 4)
POINTS = [{"n": n, "m": m} for n, m in itertools.product(range(1, 7), range(5))]

formulas = st.recursive(
    st.sampled_from([N, M]) | st.integers(-4, 9),
    lambda inner: (
        st.tuples(
            st.sampled_from([operator.add, operator.sub, operator.mul, sizes.minimum, sizes.maximum]), inner, inner
        )
        | st.tuples(st.sampled_from([operator.floordiv, operator.mod]), inner, st.sampled_from([2, 3, 4, -2, N, N + 1]))
    ),
    max_leaves=7,
)
seeded = settings(max_examples=200, derandomize=True, deadline=None, database=None)


def value(formula, point=None):
    """Symbolically, or with plain integers at a point."""
    if isinstance(formula, tuple):
        return formula[0](value(formula[1], point), value(formula[2], point))
    return formula if point is None else sizes.substitute(formula, point)


@seeded
@given(formulas)
def test_simplifying_keeps_the_value_and_bounds_enclose_it(formula):
    size = value(formula)
    low, high = sizes.bounds(size)
    for point in POINTS:
        assert low <= sizes.substitute(size, point) == value(formula, point) <= high


@seeded
@given(formulas, formulas, st.sampled_from([operator.lt, operator.le, operator.gt, operator.ge]))
def test_a_comparison_is_right_everywhere_or_declines(left, right, relation):
    answers = {relation(value(left, point), value(right, point)) for point in POINTS}
    try:
        answer = relation(value(left), value(right))
    except Declined:
        assert not (isinstance(value(left), int) and isinstance(value(right), int))
    else:
        assert answers == {answer}


@seeded
@given(st.none() | st.integers(-8, 8), st.none() | st.integers(-8, 8))
def test_slices_clip_as_in_python(start, end):
    for point in POINTS:
        first, last = (sizes.substitute(each, point) for each in shapes.slice_bounds(N, start, end))
        assert range(first, last) == range(point["n"])[start:end]


def test_equal_sizes_have_one_spelling():
    assert (N + 1) // 2 == (N - 1) // 2 + 1
    assert N // 2 // 3 == N // 6
    assert (N * M * 4 + N * 2) // N == 4 * M + 2
    assert N * 6 % 3 == N - N == 0


def test_code_for_static_sizes_declines():
    with pytest.raises(Declined, match="varies at run time"):
        range(N)
    with pytest.raises(Declined, match="no upper bound"):
        sizes.largest(sizes.symbol("free") + 1)


def test_a_remainder_is_bounded_by_its_divisor():
    n = sizes.symbol("n", 3, 10_000)
    assert sizes.bounds(-n % 8) == sizes.bounds((8 - n % 8) % 8) == (0, 7)
    assert sizes.bounds(n + -n % 256)[1] < 10_256
