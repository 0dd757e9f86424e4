"""Section 2: 2D motions by template matching at several resolutions, and what they say of the
3D motion, as the normal equations of a least-squares problem."""

from functools import cache, cached_property
from typing import NamedTuple

import cv2
import numpy as np

from perception.features.pose import Matrix
from perception.reading import Floats
from perception.tracking.wireframe.model import Places, shipped_model
from perception.tracking.wireframe.state import MOVING, POSE, UNITS, State, turn_of
from perception.tracking.wireframe.texture import DENSITY, Texture, pixels_of

_MIDLINE = (0, 3.6), (0, 1.2), (0, -1.4), (0, -4.3), (0, -6.0), (0, -7.7), (0, -9.2)
_SIDE = (
    (2.8, 3.9), (1.5, 1.9), (3.0, 2.1), (4.5, 2.0), (1.6, 0), (3.2, 0.7), (4.7, 0.1), (3.2, -0.8),
    (1.6, -2.2), (4.2, -2.4), (1.0, -4.2), (2.0, -3.7), (3.4, -4.6), (1.3, -6.0), (2.6, -6.8),
    (1.3, -7.6), (4.1, -6.6), (2.3, -9.0),
)  # fmt: skip
_CENTRES = np.array([*_MIDLINE, *_SIDE, *((-x, y) for x, y in _SIDE)], np.float32)
"""The places of the templates."""
_PIXELS = pixels_of(_CENTRES)
_TEMPLATE = 9, 9
_STOP = cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 6, 0.04
_NOISE = 5.0
"""The mean difference in grey levels that even a perfect match leaves."""
_BEST = 0.25
"""No match is trusted to less than this many pixels."""
_OUTLYING = 4.0


class Belief(NamedTuple):
    """Evidence about a step: the likeliest solves `information @ step = pull`."""

    information: Matrix
    pull: State

    @classmethod
    def about(cls, step: State, information: Matrix) -> "Belief":
        return cls(information, information @ step)

    def joined(self, other: "Belief") -> "Belief":
        return Belief(self.information + other.information, self.pull + other.pull)

    def step(self) -> State:
        return np.asarray(
            cv2.solve(self.information, self.pull, flags=cv2.DECOMP_CHOLESKY)[1][:, 0]
        )


class Templates:
    """The templates of one texture."""

    def __init__(self, texture: Texture) -> None:
        self.texture = texture

    @cached_property
    def _sharpness(self) -> Floats:
        """A 2x2 matrix a template. One that shows an edge can tell no motion along that edge."""
        slopes = self.texture.slopes
        across, down = slopes[..., 0], slopes[..., 1]
        columns, rows = _PIXELS.round().astype(int).T
        xx, xy, yy = (
            cv2.blur(product, (7, 7))[rows, columns]
            for product in (across * across, across * down, down * down)
        )
        return np.stack([xx, xy, xy, yy], axis=1).reshape(-1, 2, 2)

    def step_to(self, texture: Texture, prior: Belief, levels: int, trust: float) -> Belief:
        """`prior`, with the evidence of where the templates are found in another texture."""
        found, matched, errors = cv2.calcOpticalFlowPyrLK(  # type: ignore[call-overload]
            self.texture.grey, texture.grey, _PIXELS, None,
            winSize=_TEMPLATE, maxLevel=levels - 1, criteria=_STOP,
        )  # fmt: skip
        matched = matched[:, 0] > 0
        motions = np.where(matched[:, None], found - _PIXELS, 0)[..., None]
        effects, facing = _effects(texture.state)
        sharpness = self._sharpness
        spread = (_NOISE**2 + np.where(matched, errors[:, 0], 0) ** 2) / 2500
        spread += _BEST**2 * (sharpness[:, 0, 0] + sharpness[:, 1, 1])
        weights = sharpness * (matched * facing / spread)[:, None, None]
        weighed = (weights @ effects).reshape(-1, MOVING)
        system = np.concatenate([effects, motions], axis=2).reshape(-1, MOVING + 1)

        # Matches that disagree with the rest count for less in each round.
        misses, outlying = motions, 8 * _OUTLYING
        for _ in range(3):
            shares = trust / (1 + (misses * (weights @ misses)).sum(axis=(1, 2)) / outlying)
            normal = (weighed.T * shares.repeat(2)) @ system
            belief = prior.joined(Belief(normal[:, :-1], normal[:, -1]))
            misses, outlying = motions - (effects @ belief.step())[..., None], _OUTLYING
        return belief


@cache
def _surface() -> tuple[Floats, Floats]:
    """At each template: the place in 3D, and the 3D motion for a step across the texture, a step
    down it, and each unit."""
    model = shipped_model()
    rest = Places(_CENTRES[None])(model.rest)[0]
    tangents = []
    for way in np.array([[1, 0], [0, -1]]):
        ahead, behind = (Places(_CENTRES[None] + d * way)(model.rest)[0] for d in (0.7, -0.7))
        tangents.append((ahead - behind) / 1.4 / DENSITY)
    units = map(Places(_CENTRES[None]), model.modes[: UNITS.stop - UNITS.start])
    return rest, np.stack([*tangents, *(unit[0] for unit in units)], axis=2)


def _effects(state: State) -> tuple[Floats, Floats]:
    """How far each number of a step moves each template in the texture, and how squarely each
    faces the camera."""
    rest, moves = _surface()
    turn = turn_of(state, levelled=True).astype(np.float32)
    x, y, z = turn @ rest.T
    seen = turn[:2] @ moves
    effects = np.zeros((len(rest), 2, MOVING), np.float32)
    across, up = effects[:, 0].T, effects[:, 1].T
    across[0], across[1], across[2], across[3], across[5] = z, -turn[2, 0] * y, -y, 1, x
    up[1], up[2], up[4], up[5] = turn[2, 0] * x - turn[0, 0] * z, x, 1, y
    effects[..., POSE.stop :] = seen[..., 2:]

    (a, b), (c, d) = seen[..., :2].transpose(1, 2, 0)
    area = np.maximum((b * c - a * d) * DENSITY**2, 0.2)
    back = np.stack([-d, b, c, -a], axis=1) * (DENSITY**2 / area)[:, None]
    return back.reshape(-1, 2, 2) @ effects, np.minimum((area - 0.2) / 0.7, 1) ** 2
