"""Photos of real resting faces, which lend a made-up person their skin and proportions."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from perception.landmarks import MESH_POINTS, OVAL
from perception.reading import Floats, Picture
from workshop import fairface, london
from workshop.faces import chart
from workshop.tracking import tracker

_LONDON_OUTLINE = [*range(134, 145), 112, 114, *range(133, 124, -1), 111, 109]


@dataclass(frozen=True, eq=False)
class Reference:
    """`anchors` are the chart's, and `outline` runs round the face. Both are in pixels."""

    picture: Picture
    anchors: Floats
    outline: Floats

    def proportions(self) -> np.ndarray:
        """How far each anchor lies from where it does on the mean face, in centimetres."""
        return np.asarray(_levelled(self.anchors, self.anchors) - _mean_anchors())


@cache
def of_sitter(sitter: london.LondonSubject) -> Reference:
    points = sitter.points
    return Reference(
        sitter.photo(smiling=False), points[chart.LONDON_ANCHORS], points[_LONDON_OUTLINE]
    )


def of_fairface(number: int) -> Reference:
    """The anchors lie among the tracker's landmarks as they do in the London set."""
    picture = fairface.photo("train", number)
    seen = tracker().measure(picture, fairface.AROUND_THE_FACE)
    points = seen.points[:MESH_POINTS, :2]
    anchors = chart.warp(_mean_landmarks(), points, _mean_anchors())
    return Reference(picture, anchors, points[list(OVAL)])


def _landmarks(picture: Picture) -> Floats:
    return tracker().detect(picture, 1)[0].points[:MESH_POINTS, :2]


def _levelled(points: Floats, anchors: Floats) -> np.ndarray:
    """A photo's points, moved, turned and scaled as takes its anchors on to the chart's."""
    own = anchors @ (1, -1j)
    terms = np.column_stack([own, np.ones(len(own))])
    turn, shift = np.linalg.lstsq(terms, chart.ANCHORS @ (1, 1j))[0]
    fitted = turn * (points @ (1, -1j)) + shift
    return np.column_stack([fitted.real, fitted.imag])


def _fitted_sitters() -> list[Reference]:
    return [of_sitter(sitter) for sitter in london.london_subjects() if not sitter.held_out]


@cache
def _mean_anchors() -> np.ndarray:
    return np.mean([_levelled(each.anchors, each.anchors) for each in _fitted_sitters()], axis=0)


@cache
def _mean_landmarks() -> np.ndarray:
    faces = _fitted_sitters()
    return np.mean([_levelled(_landmarks(each.picture), each.anchors) for each in faces], axis=0)
