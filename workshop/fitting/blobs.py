"""Fitting the `blobs` tracker: its colour mixtures, its linear models on HOG features, and its
mouth readout and HMMs. It needs the `mesh` tracker's files first.
"""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.mixture import GaussianMixture

from perception.landmarks import INNER_LIPS, OUTER_LIPS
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
from perception.tracking.blobs.mixture import BRIGHTNESS, moment_matrices
from perception.tracking.blobs.mouth import (
    MOUTH_SHAPES,
    MOUTH_WINDOW,
    MouthPredictor,
    MouthSegmenter,
    change_from,
    mouth_frame,
    mouth_samples,
)
from perception.tracking.blobs.search import SlidingWindowDetector
from perception.tracking.blobs.segmentation import FACE_CORE, FACE_WINDOW, skin_samples
from workshop.faces import backdrops
from workshop.faces.expressions import mouth_shape, weight_vector
from workshop.faces.imaging import CameraModel
from workshop.faces.people import Split
from workshop.fitting import blobs_data, papers_data
from workshop.fitting.blobs_data import COVERED, REST, ROOMS, SIZE, FaceSample, samples_of
from workshop.fitting.hmm import fit_hmm
from workshop.fitting.tables import Examples, class_index, concatenate, select_rows

_File = tuple[str, dict[str, np.ndarray]]


_PEOPLE = 260


_PIXELS = 30_000
# Each class's component count and covariance floor. A position's floor allows for motion.
_COLOUR_MODELS = {
    "skin": (3, (0.01, 0.01, 0.01, 5, 5)),
    "lips": (3, (0.02, 0.02, 0.015, 0.15, 0.25)),
    "inside": (3, (0.02, 0.02, 0.015, 0.15, 0.5)),
}


_NEGATIVES = 650
# The deviations of a frame's error, as `FaceFrame.moved` takes it.
_SCAN_ERROR, _COARSE_ERROR = (0.9, 0.9, 0.07, 0.12), (1.2, 1.2, 0.11, 0.17)
_FINE_ERROR = (0.6, 0.6, 0.05, 0.06)


_FOLDS = 3
_NEUTRAL_SHARE = 0.7
"""The share of a person's neutral features that is subtracted, as their own will be in use."""


def fit_blobs() -> Iterator[_File]:
    """Each file's stem and arrays. Save each before asking for the next, which uses it."""
    return _fit_stages(
        blobs_data.rendered_examples(Split.TRAIN, _PEOPLE), blobs_data.london_examples()
    )


def _fit_stages(rendered: Examples, london: Examples) -> Iterator[_File]:
    colours, layout, mouth = map(np.random.default_rng, range(3))
    yield "blobs_colours", _fit_colours(colours, london)
    yield "blobs_layout", _fit_layout(layout, london, rendered)
    yield from _fit_mouth(mouth, concatenate([london, rendered])).items()


def _class_pixels(rng: np.random.Generator, sample: FaceSample) -> tuple[np.ndarray, ...]:
    """The samples of each class, in the order of _COLOUR_MODELS."""
    mouth = complex(*sample.proportions()[-2:])
    frame = FaceFrame(sample.frame.to_image(mouth), sample.frame.centimetre)
    pixels = mouth_samples(MOUTH_WINDOW.cut(sample.image, frame))

    def within(outline: tuple[int, ...]) -> np.ndarray:
        corners = sample.places[list(outline)] - mouth
        polygon = np.column_stack([corners.real, corners.imag]).astype(np.float32)
        return np.array(
            [cv2.pointPolygonTest(polygon, xy, False) > 0 for xy in pixels[3:5].T.tolist()]
        )

    outer, inner = within(OUTER_LIPS), within(INNER_LIPS)
    skin = skin_samples(FACE_WINDOW.cut(sample.image, sample.frame))
    # The set is paler than most cameras make skin, and has no warm lamp.
    saturation = np.exp(rng.normal(0.3, 0.3))
    pixels[:BRIGHTNESS] *= saturation
    skin[:BRIGHTNESS] = saturation * skin[:BRIGHTNESS] + rng.normal(0, 0.3, (2, 1))
    return skin[:, FACE_CORE], pixels[:, outer & ~inner], pixels[:, inner]


def _fit_colours(rng: np.random.Generator, london: Examples) -> dict[str, np.ndarray]:
    """Gaussian mixtures for skin, lips and the inside of the mouth, by EM on the London set."""
    samples = zip(samples_of(london), london["purpose"], strict=True)
    classes = zip(
        *(_class_pixels(rng, sample) for sample, purpose in samples if purpose != COVERED),
        strict=True,
    )
    fitted = {}
    for (name, (components, floor)), parts in zip(_COLOUR_MODELS.items(), classes, strict=True):
        pixels = rng.permutation(np.hstack(parts)[:-1].T.astype(float))[:_PIXELS]
        # The first guess at the components goes by colour, which the positions would swamp.
        scales = np.array([1, 1, 3, 0.05, 0.05])
        model = GaussianMixture(components, random_state=0).fit(pixels * scales)
        covariances = model.covariances_ / np.outer(scales, scales)
        fitted[name] = moment_matrices(model.weights_, model.means_ / scales, covariances)
        fitted[f"{name}_floor"] = np.array(floor)
    return fitted


class _HardNegative(NamedTuple):
    image: Picture
    guess: FaceFrame
    layout: FaceLayout


def _linear(model: Ridge | LogisticRegression) -> Floats:
    return np.column_stack([model.coef_, model.intercept_]).astype(np.float32)


def _perturbed(
    rng: np.random.Generator,
    samples: list[FaceSample],
    window: SamplingWindow,
    error: tuple[float, ...],
) -> tuple[Floats, Floats]:
    """HOG features at randomly perturbed frames, and the regression targets that correct them."""
    features, targets = [], []
    for sample in samples:
        frame = sample.frame.moved(*rng.normal(0, error) * rng.uniform(0.3, 1.4))
        features.append(hog_features(window.cut(sample.image, frame)))
        targets.append([*frame.step_to(sample.frame), *sample.proportions()])
    return np.array(features), np.array(targets, np.float32)


def _negative_images(rng: np.random.Generator, samples: list[FaceSample]) -> Iterator[Picture]:
    """Clutter; heads on their sides or upside down; and a quarter of a head, enlarged."""
    for index in rng.choice(len(samples), _NEGATIVES):
        yield CameraModel.random(rng).capture(rng, backdrops.clutter(rng, (256, 192)))
        image = cv2.resize(samples[index].image, (SIZE, SIZE))
        yield cv2.rotate(image, int(rng.integers(3)))
        top = rng.choice([0, SIZE // 3, SIZE // 2])
        yield cv2.resize(image[top : top + SIZE // 2, : SIZE // 2], None, None, 1.5, 1.5)


def _random_frame(rng: np.random.Generator, image: Picture) -> FaceFrame:
    origin = complex(*rng.uniform(0.1, 0.9, 2) * image.shape[1::-1])
    return FaceFrame(origin, complex(rng.uniform(1.2, len(image) / 25)))


def _face_classifier(faces: Floats, others: list[Floats]) -> Floats:
    """Logistic regression of faces against the rest."""
    labels = np.arange(len(faces) + len(others)) < len(faces)
    model = LogisticRegression(alpha=25, tol=1e-3, max_iter=200)
    return _linear(model.fit(np.concatenate([faces, others]), labels))


def _mine_hard_negatives(
    model: dict[str, Floats], images: list[Picture]
) -> Iterator[_HardNegative]:
    """The most face-like windows in images that have no face."""
    scanner, regressor = SlidingWindowDetector(model["scan"]), LayoutRegressor(model)
    for image in images:
        levels = scanner.levels(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), -4)
        hits = sorted((hit for level in levels for hit in level), key=lambda hit: -hit[0])
        for _, frame in hits[:8]:
            yield _HardNegative(image, frame, regressor.fit_coarse(image, frame))


def _fit_layout(rng: np.random.Generator, real: Examples, rendered: Examples) -> dict[str, Floats]:
    """Ridge regressions that correct a face's frame, and logistic regressions that verify it.

    The negatives are random at first, and then come from two rounds of hard negative mining.
    """
    photos = [*samples_of(real)]
    once = photos + [sample.augmented(rng) for sample in photos * 3] + [*samples_of(rendered)]
    samples = once + [sample.mirrored() for sample in once]
    features, targets = _perturbed(rng, samples, COARSE_WINDOW, _COARSE_ERROR)
    model = {"rough": _linear(Ridge(150).fit(features, targets[:, :4]))}
    features, targets = _perturbed(rng, samples, FINE_WINDOW, _FINE_ERROR)
    fine = _linear(Ridge(150).fit(features, targets))

    images = list(_negative_images(rng, samples))
    random_frames = [(image, _random_frame(rng, image)) for image in images * 2]
    faces = {
        SCAN_WINDOW: _perturbed(rng, samples[::2], SCAN_WINDOW, _SCAN_ERROR)[0],
        FINE_WINDOW: features[1::2],
    }
    others = {
        window: [hog_features(window.cut(*each)) for each in random_frames] for window in faces
    }
    negatives: list[_HardNegative] = []
    for part in ([], images[::4], [each for i, each in enumerate(images) if i % 4]):
        for negative in _mine_hard_negatives(model, part) if part else ():
            negatives.append(negative)
            others[SCAN_WINDOW].append(
                hog_features(SCAN_WINDOW.cut(negative.image, negative.guess))
            )
            others[FINE_WINDOW].append(
                hog_features(FINE_WINDOW.cut(negative.image, negative.layout.frame))
            )
        model["scan"] = _face_classifier(faces[SCAN_WINDOW], others[SCAN_WINDOW])[0]
        model["fine"] = np.vstack([fine, _face_classifier(faces[FINE_WINDOW], others[FINE_WINDOW])])

    worst = sorted(negatives, key=lambda each: -each.layout.face_logit)[: len(once)]
    near = [
        (sample.image, sample.frame.moved(*rng.normal(0, _FINE_ERROR) * 0.7)) for sample in samples
    ]
    model["certainty"] = _face_classifier(
        np.array(
            [
                verification_features(*near[index])
                for index in rng.permutation(len(near))[: len(once)]
            ]
        ),
        [verification_features(each.image, each.layout.frame) for each in worst],
    )[0]
    return model


def _mouth_patch(rng: np.random.Generator, sample: FaceSample) -> tuple[Picture, FaceFrame]:
    """The mouth's patch as the tracker cuts it, and its frame."""
    near = sample.frame.moved(*rng.normal(0, (0.3, 0.3, 0.02, 0.03)))
    frame = mouth_frame(LayoutRegressor().fit_fine(sample.image, near))
    return MOUTH_WINDOW.cut(sample.image, frame), frame


def _augmented_mouths(rng: np.random.Generator, samples: Examples) -> Examples:
    """More views of the real people, since the readout must also work before a neutral is known."""
    real = select_rows(samples, (samples["person"] < 0) & (samples["purpose"] != COVERED))
    augmented = [sample.augmented(rng) for sample in [*samples_of(real)] * 2]
    hog = [
        hog_features(_mouth_patch(rng, sample)[0])
        for sample in augmented + [s.mirrored() for s in augmented]
    ]
    weights, folds = np.tile(real["weights"], (4, 1)), np.tile(_folds(real), 4)
    return {"hog": np.array(hog), "shapes": _mouth_targets(weights), "fold": folds}


def _folds(samples: Examples) -> np.ndarray:
    """Cross-validation folds. A London subject is in one fold, whatever their backdrop."""
    return (
        np.where(samples["person"] < 0, (-1 - samples["person"]) // ROOMS, samples["person"])
        % _FOLDS
    )


def _measure_mouths(rng: np.random.Generator, samples: Examples) -> Examples:
    """Each sample's mouth, measured. Its mirror image counts as another person's."""
    measured = []
    segmenters: dict[int, MouthSegmenter] = {}
    for index, sample in enumerate(samples_of(samples)):
        for side, view in enumerate((sample, sample.mirrored())):
            (patch, frame) = _mouth_patch(rng, view)
            person = 2 * int(samples["person"][index]) + side
            if person not in segmenters:
                segmenters[person] = MouthSegmenter(patch)
            segmenters[person].prediction = MouthPredictor()
            blob = segmenters[person].find(patch, frame, elapsed=1)
            measured.append((index, person, hog_features(patch), blob.features()))
    index, person, hog, blobs = map(np.array, zip(*measured, strict=True))
    columns = {name: samples[name][index] for name in ("purpose", "weights")}
    return columns | {"person": person, "hog": hog, "blob": blobs, "fold": _folds(samples)[index]}


def _mouth_targets(weights: np.ndarray) -> np.ndarray:
    members = np.array([weight_vector({name: 1}) for name in MOUTH_SHAPES])
    members /= members.sum(axis=1, keepdims=True)
    members[MOUTH_SHAPES.index("jawOpen")] -= weight_vector({"mouthClose": 1})
    return weights @ members.T


def _fit_mouth(rng: np.random.Generator, samples: Examples) -> dict[str, dict[str, np.ndarray]]:
    """A ridge regression from HOG features to mouth blendshapes, and the mouth-shape HMMs.

    The HMMs are fitted on out-of-fold predictions.
    """
    mouths = _measure_mouths(rng, samples)
    hog, purpose, shapes = mouths["hog"], mouths["purpose"], _mouth_targets(mouths["weights"])
    _, firsts, whose = np.unique(mouths["person"], return_index=True, return_inverse=True)
    first = firsts[whose]
    usable = (purpose != COVERED) & (purpose[first] == REST)
    own = hog - _NEUTRAL_SHARE * (hog[first] - hog[purpose == REST].mean(axis=0))

    known = select_rows({"hog": own, "shapes": shapes, "fold": mouths["fold"]}, usable)
    training = concatenate([known, _augmented_mouths(rng, samples)])

    def readout(held_out: int = -1) -> Ridge:
        kept = training["fold"] != held_out
        return Ridge(30).fit(training["hog"][kept], training["shapes"][kept])

    predicted = np.zeros_like(shapes)
    for fold in range(_FOLDS):
        predicted[mouths["fold"] == fold] = readout(held_out=fold).predict(
            hog[mouths["fold"] == fold]
        )
    features = np.hstack([mouths["blob"], predicted])
    rest = np.nanmean(features[purpose == REST], axis=0)
    hidden = LogisticRegression(alpha=10, tol=1e-3, class_weight="balanced").fit(
        hog, purpose == COVERED
    )

    chosen = usable & (first != np.arange(len(first)))
    labels = [mouth_shape(weights) for weights in mouths["weights"][chosen]]
    resting = purpose[chosen] == REST
    examples = {
        "mouth": np.array([class_index(label) for label in labels]),
        "purpose": np.where(resting, papers_data.REST, papers_data.MOUTH),
    }
    models = [
        fit_hmm(rng, examples | {"mouth_features": change_from(each, features)[chosen]})
        for each in (rest, features[first])
    ]
    return {
        "blobs_mouth": {"readout": np.vstack([_linear(readout()), _linear(hidden)]), "rest": rest},
        "blobs_hmm": {name: np.float32([each[name] for each in models]) for name in models[0]},
    }
