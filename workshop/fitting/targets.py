"""The estimator's training targets: exact for a rendered image, and intervals and partial labels
for a photo.
"""

from typing import Final

import numpy as np
from scipy.spatial.transform import Rotation
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression

from perception.estimator import CLASSES, SPEECH_CLASS
from perception.names import BLENDSHAPES, BLINKS, HIDDEN_BY_A_HAND, Emotion, Mouth
from perception.reading import EYE_LOOKS, eyes_of
from workshop import fairface
from workshop.faces.expressions import weight_vector
from workshop.fairface import Annotation
from workshop.fitting.network import CORRECTION_UNIT, GAZE_UNIT
from workshop.fitting.tables import Examples

Targets = dict[str, np.ndarray]
"""Columns with a row an image, in which NaN is unknown.

`low` and `high` bound the weights and then the gaze. `emotion` is a distribution over CLASSES, and
where that is unknown `emotions` marks the possible ones, as `mouths` does. `sample_weight` scales
the row's loss.
"""

SHAPES: Final = slice(len(BLENDSHAPES))
_YAW, _PITCH, _CONVERGENCE = range(SHAPES.stop, SHAPES.stop + 3)
_JOY, _NEUTRAL = CLASSES.index(Emotion.JOY), CLASSES.index(Emotion.NEUTRAL)
_OCCLUDED_SHAPES = np.flatnonzero(np.isin(BLENDSHAPES, HIDDEN_BY_A_HAND))
_FREE = (0.0, 1.0)

Bounds = dict[str, tuple[float, float]]
_SPOKEN: Bounds = {
    "jawOpen": _FREE, "mouthFunnel": (0, 0.6), "mouthPucker": (0, 0.5), "mouthLowerDown": _FREE,
    "mouthUpperUp": (0, 0.4), "mouthStretch": (0, 0.35), "mouthRollLower": (0, 0.5),
    "mouthSmile": (0, 0.2), "browInnerUp": (0, 0.3), "browOuterUp": (0, 0.3),
}  # fmt: skip
_SMILING: Bounds = {
    "mouthSmile": (0.3, 1), "mouthDimple": (0, 0.5), "mouthPress": (0, 0.5), "cheekSquint": _FREE,
    "eyeSquint": _FREE, "browInnerUp": (0, 0.3), "browOuterUp": (0, 0.3), "mouthStretch": (0, 0.2),
}  # fmt: skip
_ANY: Bounds = {name: _FREE for name in BLENDSHAPES if "Blink" not in name and name != "tongueOut"}
_UNSMILING = _ANY | {"mouthSmile": (0, 0.1)}
_CALM = (Emotion.NEUTRAL, SPEECH_CLASS)

# For each label: the classes and mouths that it allows, and the shapes that it takes from rest.
_EXPRESSIONS: dict[str, tuple[tuple[str, ...], tuple[Mouth, ...], Bounds]] = {
    "calm": ((Emotion.NEUTRAL,), (Mouth.NEUTRAL,), {}),
    "talk": ((SPEECH_CLASS,), (Mouth.NEUTRAL, Mouth.OPEN), _SPOKEN),
    "smile": ((Emotion.JOY,), (Mouth.SMILE,), _SMILING),
    "open_smile": (
        (Emotion.JOY,),
        (Mouth.SMILE_OPEN,),
        _SPOKEN | _SMILING | {"mouthSmile": (0.45, 1), "mouthUpperUp": _FREE},
    ),
    "other": (CLASSES[1:], tuple(Mouth), _ANY),
    "unknown": ((Emotion.JOY, *_CALM), tuple(Mouth), _ANY),
    **{
        each: ((each,), (Mouth.NEUTRAL, Mouth.SAD, Mouth.OPEN), _UNSMILING)
        for each in (
            Emotion.SURPRISE,
            Emotion.DISGUST,
            Emotion.ANGER,
            Emotion.SADNESS,
            Emotion.FEAR,
        )
    },
}
_SHOWN = (0.4, 1.0)
_MARKS: dict[str, Bounds] = {
    "brows_down": {"browDown": _SHOWN, "eyeSquint": _FREE, "cheekSquint": _FREE},
    "brows_up": {"browInnerUp": _SHOWN, "browOuterUp": _SHOWN},
    "inner_brows_up": {"browInnerUp": _SHOWN, "browDown": _FREE},
    "eyes_wide": {"eyeWide": _SHOWN},
    "sneer": {"noseSneer": (0.3, 1), "mouthUpperUp": _FREE, "cheekSquint": _FREE},
    "corners_down": {"mouthFrown": _SHOWN, "mouthShrugLower": _FREE, "mouthShrugUpper": _FREE},
    "stretch": {"mouthStretch": (0.5, 1), "mouthUpperUp": _FREE, "mouthLowerDown": _FREE},
    "pucker": {"mouthPucker": (0.3, 1), "mouthFunnel": _FREE},
    "tongue": {"tongueOut": _SHOWN, "jawOpen": _FREE},
}
_EYES: dict[str, Bounds] = {
    "open": {},
    "lowered": {"eyeBlink": (0, 0.2), "eyeWide": (0, 0)},
    "shut": {"eyeBlink": (0.9, 1), "eyeSquint": _FREE},
    "wink": {"eyeBlink": _FREE, "eyeSquint": _FREE, "cheekSquint": _FREE},
    "hidden": {"eyeBlink": (0, 0), "eyeSquint": (0, 0), "eyeWide": (0, 0)},
    "unknown": {"eyeBlink": _FREE, "eyeSquint": _FREE},
}
_PITCHES = {"lowered": (12, np.inf), "hidden": (0, 0)}


_PCA_COMPONENTS = 300
_MIN_CONFIDENCE = 0.7
_COMMON_EXPRESSIONS = ("calm", "talk", "smile", "open_smile")


def exact_targets(examples: Examples) -> Targets:
    """For images that were rendered, or posed to order."""
    covered, weights = examples["covered"], examples["weights"].copy()
    left, right = np.array([eyes_of(row) for row in weights]).swapaxes(0, 1)
    gaze = np.column_stack([left + right, right[:, 0] - left[:, 0]]) / 2 / GAZE_UNIT
    gaze[weights[:, BLINKS].min(axis=1) > 0.7] = np.nan
    gaze[:, 2] = np.nan_to_num(gaze[:, 2])
    # Only hidden eyes have no gaze at all.
    hidden = (weights[:, EYE_LOOKS.ravel()] == 0).all(axis=1)
    weights[:, EYE_LOOKS.ravel()] = np.nan
    effort = np.nanmax(weights, axis=1)
    resting = np.where(examples["emotion"] == _NEUTRAL, np.clip((0.22 - effort) / 0.14, 0, 1), 0)
    smiling = ~(weights[:, weight_vector({"mouthSmile": 1}) > 0].max(axis=1) < 0.15)
    weights[np.ix_(covered, _OCCLUDED_SHAPES)] = np.nan

    posed = ~np.isnan(examples["angles"][:, 0])
    truth = Rotation.from_euler("YXZ", examples["angles"][posed], degrees=True)
    correction = np.full((len(posed), 3), np.nan)
    correction[posed] = (
        Rotation.from_matrix(examples["rotation"][posed]).inv() * truth
    ).as_rotvec()

    # A faint expression is partly neutral, so that the label changes at about a fifth of full
    # strength.
    shown = np.clip((np.nan_to_num(examples["intensity"], nan=1) - 0.1) / 0.2, 0, 1)
    emotion = np.eye(len(CLASSES))[examples["emotion"]] * shown[:, None]
    emotion[:, _NEUTRAL] += 1 - emotion.sum(axis=1)
    emotion[examples["talking"]] = np.equal(CLASSES, SPEECH_CLASS)
    # A pulled face that is no emotion may be a sound of speech, and one with no smile is no joy.
    playing = (examples["emotion"] == _NEUTRAL) & ~examples["talking"] & (resting == 0)
    emotion[(examples["emotion"] < 0) | covered | playing] = np.nan
    emotions = np.where(playing[:, None], np.isin(CLASSES, _CALM), True)
    emotions[:, _JOY] &= smiling
    mouths = np.eye(len(Mouth), dtype=bool)[examples["mouth"]] | (examples["mouth"] < 0)[:, None]
    turned = np.clip((0.97 - examples["rotation"][:, 2, 2]) / 0.15, 0, 1)
    return _bounded(*[np.hstack([weights, gaze])] * 2) | {
        "sample_weight": (1 + 2 * turned * resting)[:, None],
        "correction": correction / CORRECTION_UNIT,
        "emotion": emotion,
        "emotions": emotions | covered[:, None],
        "mouths": mouths | covered[:, None],
        "flags": np.column_stack([covered, resting * ~covered, 0 * covered, hidden]),
    }


def annotated_targets(photos: Examples, annotations: list[Annotation]) -> Targets:
    """For everyday photos, with an annotation for each row."""
    seen = [
        Annotation(
            expression, "hidden" if hidden else eyes, marks | {"mouth_hidden"} if covered else marks
        )
        for (expression, eyes, marks), hidden, covered in zip(
            annotations, photos["eyes_hidden"], photos["covered"], strict=True
        )
    ]
    known = {each: _annotation_targets(each) for each in set(seen)}
    low, high, emotions, mouths, flags = map(np.array, zip(*map(known.get, seen), strict=True))
    return _bounded(low, high) | {
        "sample_weight": np.ones((len(seen), 1)),
        "correction": np.full((len(seen), 3), np.nan),
        "emotion": np.full(emotions.shape, np.nan),
        "emotions": emotions,
        "mouths": mouths,
        "flags": flags,
    }


def _annotation_targets(annotation: Annotation) -> tuple[np.ndarray, ...]:
    expression, eyes, marks = annotation
    classes, mouths, bounds = _EXPRESSIONS[expression]
    moved = [_MARKS[mark] for mark in sorted(marks & _MARKS.keys())]
    limits = np.zeros((_CONVERGENCE + 1, 2))
    for each in (bounds, *moved, _EYES[eyes]):
        for name, span in each.items():
            limits[np.flatnonzero(weight_vector({name: 1}))] = span
    limits[EYE_LOOKS.ravel()] = np.nan
    limits[_YAW] = 0 if eyes == "hidden" else np.nan
    limits[_PITCH] = np.divide(_PITCHES.get(eyes, np.nan), GAZE_UNIT)
    if covered := "mouth_hidden" in marks:
        limits[_OCCLUDED_SHAPES], classes, mouths = np.nan, CLASSES, tuple(Mouth)
    elif "corners_down" in marks:
        mouths = (Mouth.SAD, Mouth.OPEN)
    hidden = np.nan if eyes == "unknown" else eyes == "hidden"
    resting = expression == "calm" and eyes not in ("shut", "wink") and not (moved or covered)
    flags = covered, np.nan if expression == "unknown" else resting, np.nan, hidden
    return *limits.T, np.isin(CLASSES, classes), np.isin(list(Mouth), mouths), np.array(flags)


def _bounded(low: np.ndarray, high: np.ndarray) -> Targets:
    """Weights and convergence are clipped in use, so going past an end that is allowed is free."""
    clipped = np.isin(range(low.shape[1]), (_YAW, _PITCH), invert=True)
    topped = np.arange(low.shape[1]) < SHAPES.stop
    return {
        "low": np.where(np.isnan(low) | (clipped & (low <= 0)), -np.inf, low),
        "high": np.where(np.isnan(high) | (topped & (high >= 1)), np.inf, high),
    }


def pseudo_labels(inputs: np.ndarray, numbers: list[int]) -> dict[int, Annotation]:
    """An annotation for each FairFace photo, given a row of scaled measurements for each.

    Annotated photos keep theirs. The rest are pseudo-labelled by PCA and logistic regression, with
    a common label where it is confident and otherwise `unknown`.
    """
    given = fairface.annotations("train")
    known = np.isin(numbers, list(given))
    pca = PCA(_PCA_COMPONENTS, whiten=True, random_state=0).fit(inputs[::4].astype(np.float32))
    features = np.vstack([pca.transform(part) for part in np.array_split(inputs, 10)])
    examples = [given[number] for number in np.compress(known, numbers)]

    def predict(labels: list[str], allowed: tuple[str, ...]) -> list[str]:
        clear = np.not_equal(labels, "unknown")
        model = LogisticRegression(alpha=50).fit(features[known][clear], np.compress(clear, labels))
        probabilities = model.predict_proba(features)
        best = model.classes_[probabilities.argmax(axis=1)]
        confident = (probabilities.max(axis=1) > _MIN_CONFIDENCE) & np.isin(best, allowed)
        return list(map(str, np.where(confident, best, "unknown")))

    expressions = predict([each.expression for each in examples], _COMMON_EXPRESSIONS)
    eyes = predict([each.eyes for each in examples], ("open", "lowered", "hidden"))
    return {
        number: given.get(number, Annotation(expression, lids, frozenset()))
        for number, expression, lids in zip(numbers, expressions, eyes, strict=True)
    }
