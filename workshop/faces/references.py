"""Photos of real neutral faces, which give a synthetic person their texture and proportions."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from perception.landmarks import MESH_POINTS, OVAL
from perception.reading import Floats, Picture
from workshop import fairface, london
from workshop.faces import atlas
from workshop.tracking import tracker

_LONDON_OUTLINE = [*range(134, 145), 112, 114, *range(133, 124, -1), 111, 109]


@dataclass(frozen=True, eq=False)
class ReferencePhoto:
    """`anchors` are the atlas's, and `outline` runs round the face. Both are in pixels."""

    image: Picture
    anchors: Floats
    outline: Floats

    def proportions(self) -> np.ndarray:
        """How far each anchor lies from where it does on the mean face, in centimetres."""
        return np.asarray(_to_atlas(self.anchors, self.anchors) - _mean_anchors())


@cache
def from_london(subject: london.LondonSubject) -> ReferencePhoto:
    points = subject.points
    return ReferencePhoto(
        subject.photo(smiling=False), points[atlas.LONDON_ANCHORS], points[_LONDON_OUTLINE]
    )


def from_fairface(number: int) -> ReferencePhoto:
    """The anchors lie among the tracker's landmarks as they do in the London set."""
    image = fairface.photo("train", number)
    detection = tracker().measure(image, fairface.FACE_CROP)
    points = detection.points[:MESH_POINTS, :2]
    anchors = atlas.thin_plate_warp(_mean_landmarks(), points, _mean_anchors())
    return ReferencePhoto(image, anchors, points[list(OVAL)])


def _landmarks(image: Picture) -> Floats:
    return tracker().detect(image, 1)[0].points[:MESH_POINTS, :2]


def _to_atlas(points: Floats, anchors: Floats) -> np.ndarray:
    """A photo's points, under the similarity transform that takes its anchors to the atlas's."""
    own = anchors @ (1, -1j)
    terms = np.column_stack([own, np.ones(len(own))])
    factor, shift = np.linalg.lstsq(terms, atlas.ANCHORS @ (1, 1j))[0]
    fitted = factor * (points @ (1, -1j)) + shift
    return np.column_stack([fitted.real, fitted.imag])


def _training_photos() -> list[ReferencePhoto]:
    return [from_london(subject) for subject in london.london_subjects() if not subject.held_out]


@cache
def _mean_anchors() -> np.ndarray:
    return np.mean([_to_atlas(each.anchors, each.anchors) for each in _training_photos()], axis=0)


@cache
def _mean_landmarks() -> np.ndarray:
    faces = _training_photos()
    return np.mean([_to_atlas(_landmarks(each.image), each.anchors) for each in faces], axis=0)
