from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import balanced_accuracy_score

from avatar.evaluation.confusion import ConfusionMatrix
from avatar.evaluation.dataset import LabelledImage
from avatar.evaluation.protocol import assign_folds, cross_validate
from perception.names import CLASSIFIERS
from perception.refitting import REFITS, Refit

CLASSES = ("joy", "anger", "contempt")
IMAGES = [
    LabelledImage(Path(), label, str(person))
    for person in range(9)
    for label in CLASSES[: 2 + (person < 3)] * 3
]


@pytest.mark.filterwarnings("ignore:y_pred contains")
def test_mean_recall_is_balanced_accuracy_with_no_face_as_wrong():
    truths = ["joy"] * 6 + ["fear"] * 2
    predicted = ["joy"] * 4 + [None, "anger", "fear", "joy"]
    confusion = ConfusionMatrix(zip(truths, predicted, strict=True))
    expected = balanced_accuracy_score(truths, list(map(str, predicted)))
    assert confusion.mean_recall == pytest.approx(expected)
    assert confusion.columns == ["joy", "fear", "anger", "no face"]


def test_nobody_is_tested_by_a_fit_that_saw_them():
    tested = []

    def classify(known, labels, unknown):
        assert not set(known[:, 0]) & set(unknown[:, 0])
        tested.extend(unknown)
        return np.zeros(len(unknown), int)

    people = [np.array([int(each.person)]) for each in IMAGES]
    cross_validate(Refit(None, classify), IMAGES, people, 3)
    assert len(tested) == len(IMAGES)


def test_a_rare_class_is_spread_over_the_folds():
    folds = zip(IMAGES, assign_folds(IMAGES, 3), strict=True)
    assert {fold for each, fold in folds if each.label == "contempt"} == {0, 1, 2}


@pytest.mark.parametrize("classifier", CLASSIFIERS)
def test_every_classifier_can_be_fitted_to_any_classes(classifier):
    rng = np.random.default_rng(0)
    centres = dict(zip(CLASSES, rng.normal(0, 3, (3, 9)), strict=True))
    features = [None, *(rng.normal(centres[each.label], 0.1) for each in IMAGES[1:])]
    predicted = cross_validate(REFITS[classifier], IMAGES, features, 3)
    assert predicted == [None, *(each.label for each in IMAGES[1:])]
