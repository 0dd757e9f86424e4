"""Fitting the linear models with which `blobs` checks a blob and corrects its frame."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np
from sklearn.linear_model import LogisticRegression, Ridge

from perception.landmarks import EYE_CORNERS, LEFT_MOUTH_CORNER, OVAL, RIGHT_MOUTH_CORNER
from perception.reading import Floats, Picture
from perception.tracking.blobs.frame import FaceFrame, SamplingWindow
from perception.tracking.blobs.layout import (
    COARSE_WINDOW,
    FINE_WINDOW,
    SCAN_WINDOW,
    FaceLayout,
    LayoutRegressor,
    hog_features,
    verification_features,
)
from perception.tracking.blobs.search import SlidingWindowDetector
from workshop.faces import backdrops
from workshop.faces.photography import Camera
from workshop.fitting.blobs_shots import SIZE
from workshop.fitting.examples import Examples

_CLUTTERS = 650
# The deviations of a frame's error, as `Frame.moved` takes it.
_SCAN_ERROR, _ROUGH_ERROR = (0.9, 0.9, 0.07, 0.12), (1.2, 1.2, 0.11, 0.17)
_FINE_ERROR = (0.6, 0.6, 0.05, 0.06)


class Shot(NamedTuple):
    """`places` are the landmarks in the face's own frame."""

    picture: Picture
    frame: FaceFrame
    places: np.ndarray

    def mirrored(self) -> Shot:
        """The landmarks keep their numbers, so left and right change names."""
        origin, centimetre = (part.conjugate() for part in self.frame)
        frame = FaceFrame(len(self.picture) - origin, centimetre)
        return Shot(cv2.flip(self.picture, 1), frame, -self.places.conj())

    def varied(self, rng: np.random.Generator) -> Shot:
        """With other proportions, bent as if a little turned, in other light and further off."""
        stretch, turn, nod = rng.normal(0, (0.09, 0.22, 0.12))

        def bent(places: np.ndarray) -> np.ndarray:
            depth = 7 * np.exp(-(places.real**2) / 40 - (places.imag - 3) ** 2 / 130) - 6
            return np.asarray(places + stretch * places.real + depth * complex(turn, nod))

        grid = self.frame.to_face(np.arange(SIZE) + 1j * np.arange(SIZE)[:, None])[::4, ::4]
        sources = self.frame.to_image(bent(grid)) - self.frame.to_image(grid)
        flow = cv2.resize(np.dstack([sources.real, sources.imag]).astype(np.float32), (SIZE, SIZE))
        picture = cv2.remap(
            self.picture,
            flow,
            None,
            cv2.INTER_LINEAR | cv2.WARP_RELATIVE_MAP,
            None,
            cv2.BORDER_REPLICATE,
        )
        places = self.places
        for _ in range(3):
            places = places + self.places - bent(places)
        light = 1 + 0.25 * backdrops.mottle(rng, (SIZE, SIZE), (4, 5))[..., None]
        scale = rng.integers(SIZE // 3, SIZE) / SIZE
        camera = Camera(scale, quality=int(rng.integers(40, 90)))
        eyes = places[list(EYE_CORNERS)].mean() - self.places[list(EYE_CORNERS)].mean()
        frame = FaceFrame(scale * self.frame.to_image(eyes), scale * self.frame.centimetre)
        return Shot(camera.shoot(rng, cv2.convertScaleAbs(picture * light)), frame, places - eyes)

    def proportions(self) -> list[float]:
        """The middle and size of the face's box, and the mouth's place, as `FaceLayout` has them."""
        oval = self.places[[*OVAL, 1, 4]]
        low, high = (complex(bound(oval.real), bound(oval.imag)) for bound in (np.min, np.max))
        mouth = self.places[[LEFT_MOUTH_CORNER, RIGHT_MOUTH_CORNER]].mean()
        return [part for z in ((low + high) / 2, high - low, mouth) for part in (z.real, z.imag)]


class Mistake(NamedTuple):
    picture: Picture
    guess: FaceFrame
    settled: FaceLayout


def shots_of(examples: Examples) -> Iterator[Shot]:
    columns = (examples[name] for name in ("picture", "origin", "centimetre", "points"))
    for picture, origin, centimetre, points in zip(*columns, strict=True):
        frame = FaceFrame(complex(origin), complex(centimetre))
        yield Shot(picture, frame, frame.to_face(points))


def linear(model: Ridge | LogisticRegression) -> Floats:
    return np.column_stack([model.coef_, model.intercept_]).astype(np.float32)


def _misplaced(
    rng: np.random.Generator, shots: list[Shot], window: SamplingWindow, error: tuple[float, ...]
) -> tuple[Floats, Floats]:
    """What a window sees from frames that are a little off, and the answers to give."""
    seen, answers = [], []
    for shot in shots:
        frame = shot.frame.moved(*rng.normal(0, error) * rng.uniform(0.3, 1.4))
        seen.append(hog_features(window.cut(shot.picture, frame)))
        answers.append([*frame.step_to(shot.frame), *shot.proportions()])
    return np.array(seen), np.array(answers, np.float32)


def _faceless(rng: np.random.Generator, shots: list[Shot]) -> Iterator[Picture]:
    """Clutter; heads on their sides or upside down; and a quarter of a head, enlarged."""
    for index in rng.choice(len(shots), _CLUTTERS):
        yield Camera.random(rng).shoot(rng, backdrops.clutter(rng, (256, 192)))
        picture = cv2.resize(shots[index].picture, (SIZE, SIZE))
        yield cv2.rotate(picture, int(rng.integers(3)))
        top = rng.choice([0, SIZE // 3, SIZE // 2])
        yield cv2.resize(picture[top : top + SIZE // 2, : SIZE // 2], None, None, 1.5, 1.5)


def _anywhere(rng: np.random.Generator, picture: Picture) -> FaceFrame:
    origin = complex(*rng.uniform(0.1, 0.9, 2) * picture.shape[1::-1])
    return FaceFrame(origin, complex(rng.uniform(1.2, len(picture) / 25)))


def _likeness(faces: Floats, others: list[Floats]) -> Floats:
    labels = np.arange(len(faces) + len(others)) < len(faces)
    model = LogisticRegression(alpha=25, tol=1e-3, max_iter=200)
    return linear(model.fit(np.concatenate([faces, others]), labels))


def _mistakes(model: dict[str, Floats], pictures: list[Picture]) -> Iterator[Mistake]:
    """The most face-like places in pictures that have no face."""
    scanner, fitter = SlidingWindowDetector(model["scan"]), LayoutRegressor(model)
    for picture in pictures:
        levels = scanner.levels(cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY), -4)
        hits = sorted((hit for level in levels for hit in level), key=lambda hit: -hit[0])
        for _, frame in hits[:8]:
            yield Mistake(picture, frame, fitter.fit_coarse(picture, frame))


def fit_layout(rng: np.random.Generator, real: Examples, rendered: Examples) -> dict[str, Floats]:
    """What is no face is drawn by chance at first, and then from the models' own mistakes."""
    photos = [*shots_of(real)]
    once = photos + [shot.varied(rng) for shot in photos * 3] + [*shots_of(rendered)]
    shots = once + [shot.mirrored() for shot in once]
    seen, answers = _misplaced(rng, shots, COARSE_WINDOW, _ROUGH_ERROR)
    model = {"rough": linear(Ridge(150).fit(seen, answers[:, :4]))}
    seen, answers = _misplaced(rng, shots, FINE_WINDOW, _FINE_ERROR)
    fine = linear(Ridge(150).fit(seen, answers))

    pictures = list(_faceless(rng, shots))
    chance = [(picture, _anywhere(rng, picture)) for picture in pictures * 2]
    faces = {
        SCAN_WINDOW: _misplaced(rng, shots[::2], SCAN_WINDOW, _SCAN_ERROR)[0],
        FINE_WINDOW: seen[1::2],
    }
    others = {window: [hog_features(window.cut(*each)) for each in chance] for window in faces}
    mistakes: list[Mistake] = []
    for part in ([], pictures[::4], [each for i, each in enumerate(pictures) if i % 4]):
        for mistake in _mistakes(model, part) if part else ():
            mistakes.append(mistake)
            others[SCAN_WINDOW].append(
                hog_features(SCAN_WINDOW.cut(mistake.picture, mistake.guess))
            )
            others[FINE_WINDOW].append(
                hog_features(FINE_WINDOW.cut(mistake.picture, mistake.settled.frame))
            )
        model["scan"] = _likeness(faces[SCAN_WINDOW], others[SCAN_WINDOW])[0]
        model["fine"] = np.vstack([fine, _likeness(faces[FINE_WINDOW], others[FINE_WINDOW])])

    worst = sorted(mistakes, key=lambda each: -each.settled.face_logit)[: len(once)]
    near = [(shot.picture, shot.frame.moved(*rng.normal(0, _FINE_ERROR) * 0.7)) for shot in shots]
    model["certainty"] = _likeness(
        np.array(
            [
                verification_features(*near[index])
                for index in rng.permutation(len(near))[: len(once)]
            ]
        ),
        [verification_features(each.picture, each.settled.frame) for each in worst],
    )[0]
    return model
