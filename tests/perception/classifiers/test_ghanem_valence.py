import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from perception.classifiers.base import LESS, MORE, SAME
from perception.classifiers.ghanem import combine, from_states, from_wrinkles
from perception.features import wrinkles

A, B, C = (frozenset(name) for name in "abc")
masses = st.dictionaries(st.frozensets(st.sampled_from("abc"), min_size=1), st.floats(0.01, 1)).map(
    lambda some: (
        {key: mass / (sum(some.values()) + 1) for key, mass in some.items()}
        | {A | B | C: (some.get(A | B | C, 0) + 1) / (sum(some.values()) + 1)}
    )
)


def test_dempsters_rule_on_zadehs_example():
    assert combine({A: 0.99, B: 0.01}, {C: 0.99, B: 0.01}) == {B: pytest.approx(1)}


def test_dempsters_rule_shares_out_the_conflict():
    fused = combine({A: 0.6, A | B: 0.4}, {B: 0.5, A | B: 0.5})
    assert fused == pytest.approx({A: 3 / 7, B: 2 / 7, A | B: 2 / 7})


def test_total_conflict_is_refused():
    with pytest.raises(ValueError, match="agree on nothing"):
        combine({A: 1}, {B: 1})


@settings(derandomize=True, max_examples=40, deadline=None)
@given(masses, masses, masses)
def test_dempsters_rule_ignores_order_and_ignorance(one, two, three):
    assert combine(combine(one, two), three) == pytest.approx(combine(three, combine(two, one)))
    assert combine(combine(one, two), three) == pytest.approx(combine(one, combine(two, three)))
    assert combine(one, {A | B | C: 1}) == pytest.approx(one)


@pytest.mark.parametrize(
    ("width", "corner", "valence"),
    [
        *((width, corner, "negative") for width in (LESS, SAME) for corner in (LESS, SAME, MORE)),
        (MORE, MORE, "negative"),
        (MORE, LESS, "positive"),
        (MORE, SAME, "doubt"),
    ],
)
def test_fusion_gives_the_papers_table_4(width, corner, valence):
    assert from_states((SAME, LESS, width, SAME, corner)) == valence


def test_a_face_whose_distances_are_unchanged_is_neutral():
    assert from_states((SAME,) * 5) == "neutral"


@pytest.mark.parametrize(
    ("regions", "angle", "valence"),
    [
        ([], 40, None),
        ([wrinkles.CHIN], 40, "negative"),
        ([wrinkles.LEFT_CORNER], 40, "negative"),
        ([wrinkles.NASAL_ROOT, wrinkles.LEFT_FOLD], 40, "negative"),
        ([wrinkles.LEFT_FOLD], 43.4, "positive"),
        ([wrinkles.RIGHT_FOLD], 71.2, "negative"),
        ([wrinkles.RIGHT_FOLD], 55, None),
        ([wrinkles.RIGHT_FOLD], math.nan, None),
    ],
)
def test_wrinkles_decide_first(regions, angle, valence):
    ratios = np.ones(wrinkles.REGIONS)
    ratios[regions] = 3
    assert from_wrinkles(wrinkles.WrinkleRatios(ratios, angle), np.full(6, 2), (50, 60)) == valence
