from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest

from faces import demo, placed
from perception import read_photo
from workshop.london import london_subjects


@pytest.mark.parametrize("emotion", ["joy", "surprise", "sadness"])
@pytest.mark.parametrize("neutral", [False, True])
def test_a_photo_is_read_with_or_without_a_neutral(emotion, neutral):
    (face,) = read_photo(demo(emotion), demo("rest") if neutral else None)
    assert face.emotion == emotion


def test_real_smiles_are_joy_and_real_rest_is_not(data):
    """An accuracy gate, on the London subjects who were left out of the fit."""
    people = [subject for subject in london_subjects() if subject.held_out]
    photos = [(subject.photo(smiling=True), subject.photo(smiling=False)) for subject in people]
    smiles = [read_photo(smile, rest)[0] for smile, rest in photos]
    assert sum(face.emotion == "joy" and face.valence == "positive" for face in smiles) >= 24
    assert sum(read_photo(rest)[0].emotion == "neutral" for _, rest in photos) >= 21


def test_a_group_is_listed_largest_first():
    small, large = placed(demo("rest"), 400, (300, 360)), placed(demo("joy"), 600, (950, 360))
    faces = read_photo(np.hstack([small[:, :620], large[:, 620:]]))
    assert [(face.id, face.emotion) for face in faces] == [(1, "joy"), (2, "neutral")]


def test_a_face_that_fills_the_picture_is_found():
    x, y, width, height = map(int, read_photo(demo("joy"))[0].box)
    tight = cv2.resize(demo("joy")[y : y + height, x : x + width], (104, 128))
    assert [face.emotion for face in read_photo(tight)] == ["joy"]


def test_no_face_is_an_empty_list_but_a_neutral_needs_one():
    blank = np.zeros((200, 200, 3), np.uint8)
    assert read_photo(blank) == read_photo(blank, demo("rest")) == []
    with pytest.raises(ValueError, match="neutral photo"):
        read_photo(demo("joy"), blank)


def test_threads_do_not_disturb_each_other():
    photos = [demo(name) for name in ("joy", "sadness", "wink", "rest")] * 3
    with ThreadPoolExecutor(3) as pool:
        together = [faces[0].blendshapes for faces in pool.map(read_photo, photos)]
    assert together == [read_photo(photo)[0].blendshapes for photo in photos]
