"""The general models of skin, lips and the inside of the mouth, by EM on the London set."""

import cv2
import numpy as np
from sklearn.mixture import GaussianMixture

from perception.landmarks import INNER_LIPS, OUTER_LIPS
from perception.tracking.blobs.frame import FaceFrame
from perception.tracking.blobs.mixture import BRIGHTNESS, moment_matrices
from perception.tracking.blobs.mouth import MOUTH_WINDOW, mouth_samples
from perception.tracking.blobs.segmentation import FACE_CORE, FACE_WINDOW, skin_samples
from workshop.fitting.blobs_layout import Shot, shots_of
from workshop.fitting.blobs_shots import COVERED
from workshop.fitting.examples import Examples

_PIXELS = 30_000
# Each class's components and floor. That of a place allows for movement between two frames.
_MODELS = {
    "skin": (3, (0.01, 0.01, 0.01, 5, 5)),
    "lips": (3, (0.02, 0.02, 0.015, 0.15, 0.25)),
    "inside": (3, (0.02, 0.02, 0.015, 0.15, 0.5)),
}


def _pixels(rng: np.random.Generator, shot: Shot) -> tuple[np.ndarray, ...]:
    """The samples of each class, in the order of _MODELS."""
    mouth = complex(*shot.proportions()[-2:])
    frame = FaceFrame(shot.frame.to_image(mouth), shot.frame.centimetre)
    seen = mouth_samples(MOUTH_WINDOW.cut(shot.picture, frame))

    def within(outline: tuple[int, ...]) -> np.ndarray:
        corners = shot.places[list(outline)] - mouth
        polygon = np.column_stack([corners.real, corners.imag]).astype(np.float32)
        return np.array(
            [cv2.pointPolygonTest(polygon, xy, False) > 0 for xy in seen[3:5].T.tolist()]
        )

    outer, inner = within(OUTER_LIPS), within(INNER_LIPS)
    skin = skin_samples(FACE_WINDOW.cut(shot.picture, shot.frame))
    # The set is paler than most cameras make skin, and has no warm lamp.
    richness = np.exp(rng.normal(0.3, 0.3))
    seen[:BRIGHTNESS] *= richness
    skin[:BRIGHTNESS] = richness * skin[:BRIGHTNESS] + rng.normal(0, 0.3, (2, 1))
    return skin[:, FACE_CORE], seen[:, outer & ~inner], seen[:, inner]


def fit_colours(rng: np.random.Generator, london: Examples) -> dict[str, np.ndarray]:
    shots = zip(shots_of(london), london["purpose"], strict=True)
    classes = zip(
        *(_pixels(rng, shot) for shot, purpose in shots if purpose != COVERED), strict=True
    )
    fitted = {}
    for (name, (components, floor)), parts in zip(_MODELS.items(), classes, strict=True):
        pixels = rng.permutation(np.hstack(parts)[:-1].T.astype(float))[:_PIXELS]
        # The first guess at the components goes by colour, which the places would swamp.
        scales = np.array([1, 1, 3, 0.05, 0.05])
        model = GaussianMixture(components, random_state=0).fit(pixels * scales)
        covariances = model.covariances_ / np.outer(scales, scales)
        fitted[name] = moment_matrices(model.weights_, model.means_ / scales, covariances)
        fitted[f"{name}_floor"] = np.array(floor)
    return fitted
