import subprocess
import sys
from functools import cache

import cv2
import numpy as np
import pytest

from perception import Perceiver, read_photo
from perception.features import face as face_features
from perception.features.geometric import D3, distances
from perception.names import CLASSIFIERS, MOUTH_CLASSIFIERS, VALENCE_CLASSIFIERS, Emotion
from workshop.london import london_subjects

PAPERS = {"valence": "ghanem", "mouth": "hmm"}


def widening(pair):
    rest, smile = (distances(read_photo(photo)[0].landmarks)[D3] for photo in pair)
    return smile / rest


@cache
def photos():
    """Resting and smiling photos of the six real people who smile most broadly, of those whom
    nothing was fitted on. Some others barely smile."""
    people = [subject for subject in london_subjects() if subject.held_out]
    pairs = [[subject.photo(smiling=smiling) for smiling in (False, True)] for subject in people]
    return sorted(pairs, key=widening, reverse=True)[:6]


@pytest.fixture
def grin(data):
    return photos()[0]


class Film:
    def __init__(self, **methods):
        self.perceiver, self.frames = Perceiver(**methods), 0

    def show(self, picture, frames=15):
        events = []
        for _ in range(frames):
            self.frames += 1
            reading = self.perceiver.process(picture, self.frames / 30)
            events += reading.events
        (self.face,) = reading.faces
        return [event.name for event in events if event.kind == "emotion"]


@pytest.mark.parametrize("classifier", CLASSIFIERS)
def test_each_classifier_knows_real_smiles(data, classifier):
    faces = [read_photo(smile, rest, classifier)[0] for rest, smile in photos()]
    assert [face.emotion for face in faces].count("joy") >= 5
    for face in faces:
        assert list(face.emotion_scores) == list(Emotion)
        assert sum(face.emotion_scores.values()) == pytest.approx(1)
        assert face.emotion in face.blend


@pytest.mark.parametrize("classifier", CLASSIFIERS)
def test_a_photo_is_neutral_against_itself_and_readable_alone(grin, classifier):
    rest, smile = grin
    (same,), (alone,) = (
        read_photo(rest, rest, classifier, **PAPERS),
        read_photo(smile, None, classifier, **PAPERS),
    )
    assert (same.emotion, same.valence, same.mouth, same.intensity) == ("neutral",) * 3 + (0,)
    assert (alone.emotion, alone.valence) == ("joy", "positive")
    assert alone.mouth.startswith("smile") and alone.intensity > 0.4


@pytest.mark.parametrize("classifier", CLASSIFIERS)
def test_a_switch_keeps_the_person_and_their_label(grin, classifier):
    rest, smile = grin
    film = Film()
    assert film.show(rest, 30) == []
    assert film.show(smile) == ["joy"]
    before = film.face
    film.perceiver.classifier = classifier
    film.perceiver.valence, film.perceiver.mouth = PAPERS.values()
    assert film.show(smile) == []
    assert (film.face.id, film.face.valence) == (before.id, "positive")
    assert film.show(rest, 20) == ["neutral"]
    assert (film.face.valence, film.face.mouth) == ("neutral", "neutral")


def test_a_switch_takes_effect_in_the_next_frame(grin):
    film = Film()
    film.show(grin[0], 30)
    film.perceiver.classifier = "rules"
    film.show(grin[0], 1)
    expected = read_photo(grin[0], grin[0], "rules")[0].emotion_scores
    assert film.face.emotion_scores == pytest.approx(expected, abs=0.3)
    assert len(set(film.face.emotion_scores.values())) < 7


def test_lasting_wrinkles_are_learned_as_rest(grin):
    lined = grin[0].copy()
    x, y, _ = read_photo(lined)[0].landmarks[[200, 199]].mean(axis=0).astype(int).tolist()
    for offset in range(-24, 25, 8):
        cv2.line(lined, (x + offset, y - 12), (x + offset, y + 8), (70, 70, 100), 2)
    assert read_photo(lined, grin[0], valence="ghanem")[0].valence == "negative"
    film = Film(valence="ghanem")
    film.show(lined, 45)
    assert film.face.valence == "neutral"


def test_the_default_methods_take_no_measurements(grin, monkeypatch):
    for name in ("frontalize", "skin_patch"):
        monkeypatch.setattr(face_features, name, None)
    assert read_photo(grin[1], grin[0])[0].emotion == "joy"
    Film().show(grin[0], 10)
    with pytest.raises(TypeError):
        Film(classifier="bayes").show(grin[0], 1)


@pytest.mark.parametrize(
    ("choice", "names"),
    [("classifier", CLASSIFIERS), ("valence", VALENCE_CLASSIFIERS), ("mouth", MOUTH_CLASSIFIERS)],
)
def test_an_unknown_name_is_refused_with_the_known_ones(choice, names):
    perceiver, blank = Perceiver(), np.zeros((64, 64, 3), np.uint8)
    for call in (
        lambda: Perceiver(**{choice: "best"}),
        lambda: read_photo(blank, **{choice: "best"}),
        lambda: setattr(perceiver, choice, "best"),
    ):
        with pytest.raises(ValueError, match=", ".join(names)):
            call()
    assert getattr(perceiver, choice) == "default"


def test_the_names_load_nothing_heavy():
    script = "import sys, perception.names; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
