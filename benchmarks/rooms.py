"""Rooms with people in them, made of photos of held-out sitters."""

from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

from perception import read_photo
from workshop.london import sitters

SIZE = (1280, 720)


class Standing(NamedTuple):
    """The `who`th sitter, with the centre and width of their face in pixels."""

    who: int
    x: float
    y: float
    width: float
    smiling: bool = False


@cache
def _bust(who, smiling):
    photo = [each for each in sitters() if each.held_out][who].photo(smiling=smiling)
    x, y, width, height = read_photo(photo)[0].box
    mask = np.zeros(photo.shape[:2], np.uint8)
    head = (x + width / 2, y + 0.35 * height), (1.35 * width, 1.6 * height), 0
    chest = (x + width / 2, y + 1.9 * height), (2.2 * width, 1.9 * height), 0
    for part in (head, chest):
        cv2.ellipse(mask, part, 255, -1)
    return np.dstack([photo, mask]), np.array([x + width / 2, y + height / 2]), width


@cache
def _scaled(who, smiling, wanted):
    bust, centre, width = _bust(who, smiling)
    zoom = wanted / width
    return cv2.resize(bust, None, None, zoom, zoom, cv2.INTER_AREA), centre * zoom


def room(*people, size=SIZE):
    """The picture, with larger faces in front."""
    picture = np.full((size[1], size[0], 3), (120, 130, 140), np.uint8)
    for who, x, y, width, smiling in sorted(people, key=lambda each: each.width):
        bust, centre = _scaled(who, smiling, width)
        left, top = np.round((x, y) - centre).astype(int)
        bust = bust[max(0, -top) :, max(0, -left) :]
        under = picture[max(0, top) :, max(0, left) :][: bust.shape[0], : bust.shape[1]]
        bust = bust[: under.shape[0], : under.shape[1]]
        np.copyto(under, bust[..., :3], where=bust[..., 3:] > 128)
    return picture


def nearest(reading, person):
    """The face that stands where this person does, if there is one."""
    for face in reading.faces:
        x, y, width, height = face.box
        apart = abs(complex(x + width / 2 - person.x, y + height / 2 - person.y))
        if apart < 0.3 * person.width and 0.8 < width / person.width < 1.25:
            return face
    return None
