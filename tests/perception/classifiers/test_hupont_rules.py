import numpy as np
import pytest

from perception.classifiers.base import LESS, MORE, SAME, quantize_changes
from perception.classifiers.rules import decide, points_for
from workshop.fitting.papers import fit_rules

# The paper's table 2, with the states in the order C-, S, C+ and a last column for speech.
TABLE = np.array(
    [
        [[1, 0, 1, 0, 1, 0, 0, 0], [0, 0, 0, 0, 0, 1, 1, 0], [0, 1, 0, 1, 0, 1, 0, 0]],
        [[1, 0, 1, 1, 0, 0, 0, 0], [1, 0, 0, 0, 0, 1, 1, 0], [0, 1, 0, 0, 1, 1, 0, 0]],
    ],
    np.float32,
)
MODEL = {
    "table": TABLE,
    "limits": np.array([[-1, -1], [1, 1]]),
    "usual": np.array([[-5, -2], [5, 5], [-2, -5], [3, -3], [-3, 3], [2, 2], [0, 0], [9, 9]]),
    "spread": np.ones(2),
}


def test_a_change_is_in_the_state_between_its_thresholds():
    states = quantize_changes(np.array([[-2], [-1], [0], [3], [3.1]]), np.array([[-1], [3]]))
    assert states.ravel().tolist() == [LESS, SAME, SAME, SAME, MORE]


def test_scores_are_the_sums_of_the_papers_rows():
    assert points_for(np.array([MORE, LESS]), TABLE).tolist() == [1, 1, 1, 2, 0, 1, 0, 0]
    assert decide(np.array([2, -2]), MODEL)[0] == "anger"


@pytest.mark.parametrize(("changes", "label"), [((-6, -2), "joy"), ((-2, -6), "disgust")])
def test_a_draw_scores_equally_and_is_named_for_the_nearer(changes, label):
    emotion, scores = decide(np.array(changes), MODEL)
    assert emotion == label
    assert scores["joy"] == scores["disgust"] > scores["anger"]
    assert sum(scores.values()) == pytest.approx(1)


def test_the_search_finds_thresholds_far_from_where_it_starts():
    rng = np.random.default_rng(0)
    codes = rng.integers(-1, 2, (8, 9))
    codes[6] = 0
    classes = np.tile(range(8), 40)
    # Every class but neutral is noisy, so thresholds set by neutral's spread alone are too tight.
    changes = (
        10 * codes[classes] + rng.normal(size=(320, 9)) * np.where(classes == 6, 0.01, 1)[:, None]
    )
    examples = dict(
        zip(
            ("distances", "nasal_wrinkles", "mouth_form"), np.split(changes, [5, 6], 1), strict=True
        )
    )
    model = fit_rules(examples | {"class": classes, "person": np.arange(320) // 8})
    points = points_for(quantize_changes(changes, model["limits"]), model["table"])
    assert (points.argmax(axis=1) == classes).mean() > 0.98
    assert np.abs(model["limits"]).max() > 1
