"""The estimator's training examples: rendered people, the London set and FairFace, augmented and
then measured by the `mesh` tracker.

The measured columns are `shape` and `rotation`, which are the aligned landmarks and their rotation
matrix, and `appearance`. The functions that end in `_examples` give the tables.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import NamedTuple

import cv2
import numpy as np

from perception.crop import SquareCrop
from perception.geometry import AlignedFace
from perception.landmarks import LEFT_EYE, LIP_UPPER_INNER, RIGHT_EYE, SKIN
from perception.names import BLENDSHAPES, Emotion, Mouth
from perception.reading import Floats, Picture
from perception.tracking.mesh.tracker import MeshDetection
from workshop import fairface
from workshop.faces import occluders
from workshop.faces.backdrops import random_backdrop
from workshop.faces.expressions import (
    OTHER_SIDES,
    LabelledExpression,
    mouth_shape,
    random_expression,
    random_gaze,
    weight_vector,
    with_gaze,
)
from workshop.faces.imaging import (
    CameraModel,
    cover_mouth,
    face_crop,
    random_lighting,
    render_portrait,
)
from workshop.faces.occluders import draw_hand
from workshop.faces.people import Split, sample_fairface_person
from workshop.faces.renderer import HeadView, open_renderer
from workshop.fitting.tables import UNKNOWN, Examples, class_index, from_rows, measure_all
from workshop.london import london_subjects, training_numbers
from workshop.tracking import aligner, tracker

RESTS = 3
"""How many of each person's first images are neutral."""
_IMAGES = 26
_WINKING_SUBJECTS = 500
_SIZE = 352
_CHUNK = 200


_FAIRFACE_COLUMNS = (
    "photo",
    "mirrored",
    "eyes_hidden",
    "covered",
    "shape",
    "rotation",
    "appearance",
)


_EYES = {"Left": LEFT_EYE, "Right": RIGHT_EYE}
_EYE_SHAPES = np.array([name.startswith("eye") for name in BLENDSHAPES])
_NEUTRAL = class_index(Emotion.NEUTRAL), 0, class_index(Mouth.NEUTRAL)

_FREE_IN_A_SMILE = (
    "mouthSmile", "mouthDimple", "mouthStretch", "mouthUpperUp", "mouthLowerDown", "mouthPress",
    "jawOpen", "cheekSquint", "eyeSquint", "eyeWide", "browInnerUp", "browOuterUp",
)  # fmt: skip


class ImageLabel(NamedTuple):
    """An image's ground truth. NaN, or UNKNOWN for a class, stands for what is not known."""

    weights: Floats
    angles: Floats
    emotion: int
    intensity: float
    mouth: int
    covered: bool
    resting: bool
    talking: bool = False

    def mirrored(self) -> ImageLabel:
        return self._replace(
            weights=self.weights[OTHER_SIDES], angles=self.angles * np.float32([-1, 1, -1])
        )


_Sample = tuple[Picture, SquareCrop, ImageLabel]


def rendered_examples(split: Split, count: int) -> Examples:
    return measure_all(partial(_rendered_person, split), range(count), split.name.lower())


def london_examples() -> Examples:
    return measure_all(_london_subject, training_numbers(), "london")


def wink_examples() -> Examples:
    return measure_all(
        _winking_subject, fairface.plain_photos(held_out=False)[:_WINKING_SUBJECTS], "winks"
    )


def fairface_examples() -> Examples:
    """Each photo of `train` as it is, and again mirrored, degraded and at times occluded."""
    return measure_all(_fairface_chunk, range(len(fairface.NUMBERS["train"]) // _CHUNK), "FairFace")


def _label(
    expression: LabelledExpression, angles: Sequence[float], covered: bool, resting: bool
) -> ImageLabel:
    mouth = mouth_shape(expression.weights)
    return ImageLabel(
        expression.weights,
        np.array(angles, np.float32),
        class_index(expression.emotion),
        expression.intensity,
        class_index(mouth),
        covered,
        resting,
        expression.talking,
    )


def _rendered_person(split: Split, number: int) -> Examples:
    """One synthetic person's images, mostly in the same pose and light."""
    person, rng = sample_fairface_person(split, number)
    renderer = open_renderer((_SIZE, _SIZE))
    renderer.set_person(person)
    usual_light = random_lighting(rng)
    usual_angles = rng.normal(0, (7, 8, 2))
    if rng.random() < 0.2:
        usual_angles[0] = rng.choice([-1, 1]) * rng.uniform(22, 48)
    distance = 25 + rng.exponential(55)
    worn = [occluders.fringe(rng)] if rng.random() < 0.1 else []
    if eyes_hidden := rng.random() < 0.06:
        worn.append(occluders.OVER_THE_EYES[rng.integers(2)](rng))
    # FairFace's photos end just outside the face, which must not mark an image as real.
    reach = rng.uniform(7.5, 11) if rng.random() < 0.35 else None

    def samples() -> Iterator[_Sample]:
        for index in range(_IMAGES):
            resting = index < RESTS
            expression = random_expression(rng)
            if resting:
                still = with_gaze(weight_vector({}), random_gaze(rng))
                expression = LabelledExpression(still, Emotion.NEUTRAL, 0)
            spread = (22, 13, 10) if rng.random() < (0.15 if resting else 0.3) else (6, 5, 4)
            angles = (usual_angles + rng.normal(0, spread)).clip((-58, -38, -35), (58, 38, 35))
            view = HeadView((0, 0, -distance * rng.uniform(0.9, 1.1)), tuple(angles), 36)
            light = usual_light if rng.random() < 0.82 else random_lighting(rng)
            backdrop = random_backdrop(rng, renderer.size)
            image = render_portrait(renderer, expression.weights, view, light, backdrop)
            covered = not resting and rng.random() < 0.05
            held = covered and rng.random() < 0.3
            for each in worn + [
                occluders.OVER_THE_MOUTH[rng.integers(2)](rng) for _ in range(held)
            ]:
                each.draw(image, partial(renderer.project, view=view))
            if covered and not held:
                cover_mouth(rng, image, renderer, view)
            if eyes_hidden:
                expression = expression._replace(weights=expression.weights * ~_EYE_SHAPES)
            crop = face_crop(renderer, view, 0.72 * _SIZE)
            if reach:
                image = _edge_padded(image, crop.centre, reach * _SIZE / view.span)
            yield image, crop, _label(expression, angles, covered, resting)

    return _track(rng, samples(), number)


def _london_subject(number: int) -> Examples:
    """One real person's two photos, through many cameras."""
    subject, rng = london_subjects()[number], np.random.default_rng((len(Split), number))
    rest = _resting_weights()
    smile = np.where(weight_vector(dict.fromkeys(_FREE_IN_A_SMILE, 1)), np.nan, rest)
    angles = np.full(3, np.nan, np.float32)
    joy = class_index(Emotion.JOY), np.nan, UNKNOWN

    def samples() -> Iterator[_Sample]:
        for smiling in (False, True):
            photo = subject.photo(smiling=smiling)
            crop = tracker().detect(photo)[0].crop
            for index in range(20):
                scene = np.empty((_SIZE, _SIZE, 3), np.uint8)
                tilt = np.exp(1j * rng.normal(0, 0.1))
                SquareCrop(crop.centre, crop.edge * tilt / 0.72).cut(photo, scene)
                _relight(rng, scene)
                framed = SquareCrop(_SIZE * (0.5 + 0.5j), 0.72 * _SIZE / tilt)
                covered = index >= 17
                if covered and (detection := tracker().measure(scene, framed)):
                    x, y, _ = detection.points[list(SKIN)].astype(int).T
                    mouth = complex(*detection.points[LIP_UPPER_INNER, :2])
                    draw_hand(rng, scene, mouth, _SIZE / 36, np.median(scene[y, x], axis=0))
                truth = (smile, angles, *joy) if smiling else (rest, angles, *_NEUTRAL)
                yield scene, framed, ImageLabel(*truth, covered, not smiling and index < RESTS)

    return _track(rng, samples(), -1 - number)


def _winking_subject(number: int) -> Examples:
    """One of FairFace's calm faces, as it is and with other people's shut eyes spliced in."""
    rng, photo = np.random.default_rng((len(Split), number, 1)), fairface.photo("train", number)
    scene = cv2.copyMakeBorder(photo, *[(_SIZE - len(photo)) // 2] * 4, cv2.BORDER_REPLICATE)
    rest, angles = _resting_weights(), np.full(3, np.nan, np.float32)

    def samples() -> Iterator[_Sample]:
        for detection in tracker().detect(scene, 1):
            for sides in [()] * RESTS + [("Left",), ("Right",), ("Left", "Right")]:
                image, weights = scene, rest.copy()
                shut, points = _shut_faces()[rng.integers(len(_shut_faces()))]
                for side in sides:
                    image = _splice_eye(image, detection.points, shut, points, side)
                    weights[BLENDSHAPES.index(f"eyeBlink{side}")] = 1
                    weights[BLENDSHAPES.index(f"eyeSquint{side}")] = np.nan
                yield (
                    image,
                    detection.crop,
                    ImageLabel(weights, angles, *_NEUTRAL, False, not sides),
                )

    return _track(rng, samples(), -1000 - number)


def _splice_eye(
    image: Picture, points: Floats, other: Picture, its_points: Floats, side: str
) -> Picture:
    """An image with one eye taken from another, of anyone, and colour-matched to its skin."""
    here, there = (each[list(_EYES[side]), :2] for each in (points, its_points))
    # Both corners and the middle of the lower lid, which stay put in a blink.
    matrix, _ = cv2.estimateAffinePartial2D(there[[0, 8, 12]], here[[0, 8, 12]], method=cv2.LMEDS)
    moved = cv2.warpAffine(other, matrix, image.shape[1::-1], borderMode=cv2.BORDER_REPLICATE)
    across = complex(*(here[8] - here[0]))
    width, mask = abs(across), np.zeros(image.shape[:2], np.float32)
    outline = here.mean(axis=0).tolist(), (1.5 * width, width), np.angle(across, deg=True)
    cv2.ellipse(mask, outline, (1,), -1)
    mask = cv2.GaussianBlur(mask, (0, 0), width / 10)
    rim = (mask > 0.1) & (mask < 0.6)
    gains = np.median(image[rim], axis=0) / (np.median(moved[rim], axis=0) + 1)
    moved = cv2.transform(moved, np.diag(gains))
    return np.asarray(cv2.blendLinear(moved, image, mask, 1 - mask))


@cache
def _shut_faces() -> list[tuple[Picture, Floats]]:
    """Photos of calm people who face the camera with their eyes shut, and their landmarks."""
    align = aligner()
    photos = (
        fairface.photo("train", number)
        for number, (expression, eyes, marks) in fairface.annotations("train").items()
        if eyes == "shut" and expression in ("calm", "smile", "talk") and not marks
        if not fairface.is_held_out(number)
    )
    faces = [
        (photo, detection.points) for photo in photos for detection in tracker().detect(photo, 1)
    ]
    return [(photo, points) for photo, points in faces if align(points).rotation[2, 2] > 0.93]


def _resting_weights() -> Floats:
    looks = weight_vector({f"eyeLook{way}": 1 for way in ("In", "Out", "Up", "Down")}) > 0
    return np.where(looks, np.nan, 0).astype(np.float32)


def _edge_padded(image: Picture, centre: complex, reach: float) -> Picture:
    """The image as the tracker would pad it, had it ended `reach` pixels from `centre`."""
    rows, columns = (
        np.arange(_SIZE).clip(round(at - reach), round(at + reach)).clip(0, _SIZE - 1)
        for at in (centre.imag, centre.real)
    )
    return image.take(rows, axis=0).take(columns, axis=1)


def _relight(rng: np.random.Generator, scene: Picture) -> None:
    """Studio photos are evenly lit, and rooms are not."""
    gains = np.exp(rng.normal(-0.1, 0.22, (5, 5))).astype(np.float32)
    field = cv2.resize(gains, scene.shape[:2], interpolation=cv2.INTER_CUBIC)
    cv2.multiply(scene, cv2.merge([field] * 3), scene, dtype=cv2.CV_8U)


def _track(rng: np.random.Generator, samples: Iterator[_Sample], number: int) -> Examples:
    """Track each sample and its mirror image, which counts as another person and camera."""
    cameras = [CameraModel.random(rng) for _ in range(2)]
    align, rows = aligner(), []
    for scene, crop, label in samples:
        for side, usual in enumerate(cameras):
            camera = (
                usual
                if rng.random() < 0.82
                else replace(CameraModel.random(rng), saturation=usual.saturation)
            )
            scaled = SquareCrop(crop.centre * camera.scale, crop.edge * camera.scale)
            if detection := tracker().measure(camera.capture(rng, scene), scaled):
                aligned = align(detection.points)
                measured = aligned.shape, aligned.rotation, detection.appearance.astype(np.float16)
                rows.append((*label, 2 * number + side, *measured))
                crop = SquareCrop(*(z / camera.scale for z in detection.crop))
            scene, label = cv2.flip(scene, 1), label.mirrored()
            crop = SquareCrop(_SIZE - crop.centre.conjugate(), crop.edge.conjugate())
    return from_rows((*ImageLabel._fields, "person", "shape", "rotation", "appearance"), rows)


def _fairface_chunk(chunk: int) -> Examples:
    numbers = fairface.NUMBERS["train"][chunk * _CHUNK :][:_CHUNK]
    return from_rows(
        _FAIRFACE_COLUMNS, [row for number in numbers for row in _fairface_rows(number)]
    )


def _fairface_rows(number: int) -> Iterator[tuple[object, ...]]:
    rng, image = np.random.default_rng(number), fairface.photo("train", number)
    align = aligner()

    def row(detection: MeshDetection, *flags: bool) -> tuple[object, ...]:
        aligned = align(detection.points)
        return (
            number,
            *flags,
            aligned.shape,
            aligned.rotation,
            detection.appearance.astype(np.float16),
        )

    for detection in tracker().detect(image, 1):
        yield row(detection, False, False, False)
        hidden = _occlude(rng, image, detection.points, align(detection.points))
        # The photo has been through one camera already, and is often soft.
        camera = replace(CameraModel.random(rng), scale=rng.uniform(0.6, 1))
        centre, edge = len(image) - detection.crop.centre.conjugate(), detection.crop.edge
        crop = SquareCrop(centre * camera.scale, edge.conjugate() * camera.scale)
        if again := tracker().measure(camera.capture(rng, cv2.flip(image, 1)), crop):
            yield row(again, True, *hidden)


def _occlude(
    rng: np.random.Generator, image: Picture, points: Floats, face: AlignedFace
) -> tuple[bool, bool]:
    """Now and then, draw an occluder over the face. Gives whether eyes and mouth are hidden."""
    kind = rng.choice(["nothing", "eyes", "mouth", "hand"], p=(0.89, 0.06, 0.025, 0.025))
    if kind == "hand":
        x, y = points[list(SKIN), :2].astype(int).clip(0, len(image) - 1).T
        mouth = complex(*points[LIP_UPPER_INNER, :2])
        draw_hand(rng, image, mouth, face.scale, np.median(image[y, x], axis=0))
    elif kind != "nothing":
        makers = occluders.OVER_THE_EYES if kind == "eyes" else occluders.OVER_THE_MOUTH
        makers[rng.integers(len(makers))](rng).draw(image, partial(occluders.project_on_face, face))
    return kind == "eyes", kind in ("mouth", "hand")
