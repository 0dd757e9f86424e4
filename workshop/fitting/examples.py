"""Labelled pictures, as the tracker measures them."""

import multiprocessing
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import NamedTuple

import cv2
import numpy as np
from tqdm import tqdm

from perception.crop import SquareCrop
from perception.geometry import ProcrustesAligner
from perception.landmarks import LIP_UPPER_INNER, SKIN
from perception.names import BLENDSHAPES, Emotion, Mouth, other_side
from perception.reading import Floats, Picture
from perception.resources import parameters
from workshop import fairface
from workshop.faces import expressions, occluders, photography
from workshop.faces.casting import Cast, everyday_member
from workshop.faces.hands import draw_cover
from workshop.faces.photography import Camera
from workshop.faces.splicing import with_eye
from workshop.faces.studio import View, open_studio
from workshop.london import london_subjects
from workshop.tracking import tracker

RESTS = 3
"""Each person's first pictures show them at rest."""
_PICTURES = 26
_WINKING = 500
_SIZE = 352
_SWAP = [BLENDSHAPES.index(other_side(name)) for name in BLENDSHAPES]
_OF_THE_EYES = np.array([name.startswith("eye") for name in BLENDSHAPES])
_UNKNOWN = -1
_NEUTRAL = list(Emotion).index(Emotion.NEUTRAL), 0, list(Mouth).index(Mouth.NEUTRAL)

_MAY_JOIN_A_SMILE = (
    "mouthSmile", "mouthDimple", "mouthStretch", "mouthUpperUp", "mouthLowerDown", "mouthPress",
    "jawOpen", "cheekSquint", "eyeSquint", "eyeWide", "browInnerUp", "browOuterUp",
)  # fmt: skip

Examples = dict[str, np.ndarray]
"""Columns with a row a picture: the fields of Label, `person`, and what was measured."""


class Label(NamedTuple):
    """The truth about a picture. NaN, or -1 for a class, stands for what is not known."""

    weights: Floats
    angles: Floats
    emotion: int
    intensity: float
    mouth: int
    covered: bool
    resting: bool
    talking: bool = False

    def mirrored(self) -> Label:
        return self._replace(
            weights=self.weights[_SWAP], angles=self.angles * np.float32([-1, 1, -1])
        )


Shot = tuple[Picture, SquareCrop, Label]


def _label(act: expressions.Act, angles: Sequence[float], covered: bool, resting: bool) -> Label:
    mouth = expressions.mouth_shape(act.weights)
    return Label(
        act.weights,
        np.array(angles, np.float32),
        list(Emotion).index(act.emotion) if act.emotion else _UNKNOWN,
        act.intensity,
        list(Mouth).index(mouth) if mouth else _UNKNOWN,
        covered,
        resting,
        act.talking,
    )


def rendered_person(cast: Cast, number: int) -> Examples:
    """One made-up person's pictures. They mostly keep their seat, light and room."""
    person, rng = everyday_member(cast, number)
    studio = open_studio((_SIZE, _SIZE))
    studio.seat(person)
    usual_light = photography.random_lighting(rng)
    usual_angles = rng.normal(0, (7, 8, 2))
    if rng.random() < 0.2:
        usual_angles[0] = rng.choice([-1, 1]) * rng.uniform(22, 48)
    distance = 25 + rng.exponential(55)
    worn = [occluders.fringe(rng)] if rng.random() < 0.1 else []
    if eyes_hidden := rng.random() < 0.06:
        worn.append(occluders.OVER_THE_EYES[rng.integers(2)](rng))
    # FairFace's photos end just outside the face, which must not mark a picture as real.
    reach = rng.uniform(7.5, 11) if rng.random() < 0.35 else None

    def shots() -> Iterator[Shot]:
        for index in range(_PICTURES):
            resting = index < RESTS
            act = expressions.random_act(rng)
            if resting:
                still = expressions.looking(
                    expressions.weight_vector({}), expressions.random_gaze(rng)
                )
                act = expressions.Act(still, Emotion.NEUTRAL, 0)
            spread = (22, 13, 10) if rng.random() < (0.15 if resting else 0.3) else (6, 5, 4)
            angles = (usual_angles + rng.normal(0, spread)).clip((-58, -38, -35), (58, 38, 35))
            view = View((0, 0, -distance * rng.uniform(0.9, 1.1)), tuple(angles), 36)
            light = usual_light if rng.random() < 0.82 else photography.random_lighting(rng)
            backdrop = photography.random_backdrop(rng, studio.size)
            picture = photography.portrait(studio, act.weights, view, light, backdrop)
            covered = not resting and rng.random() < 0.05
            held = covered and rng.random() < 0.3
            for each in worn + [
                occluders.OVER_THE_MOUTH[rng.integers(2)](rng) for _ in range(held)
            ]:
                each.draw(picture, partial(studio.locate, view=view))
            if covered and not held:
                photography.cover_mouth(rng, picture, studio, view)
            if eyes_hidden:
                act = act._replace(weights=act.weights * ~_OF_THE_EYES)
            level = studio.locate((4, 3.4, 9), view) - studio.locate((-4, 3.4, 9), view)
            crop = SquareCrop(studio.locate((0, 0.5, 7), view), 0.72 * _SIZE * level / abs(level))
            if reach:
                picture = _cropped(picture, crop.centre, reach * _SIZE / view.span)
            yield picture, crop, _label(act, angles, covered, resting)

    return _measured(rng, shots(), number)


def london_sitter(number: int) -> Examples:
    """One real person's two photos, through many cameras."""
    sitter, rng = london_subjects()[number], np.random.default_rng((len(Cast), number))
    rest = _real_rest()
    smile = np.where(expressions.weight_vector(dict.fromkeys(_MAY_JOIN_A_SMILE, 1)), np.nan, rest)
    angles = np.full(3, np.nan, np.float32)
    joy = list(Emotion).index(Emotion.JOY), np.nan, _UNKNOWN

    def shots() -> Iterator[Shot]:
        for smiling in (False, True):
            photo = sitter.photo(smiling=smiling)
            crop = tracker().detect(photo)[0].crop
            for index in range(20):
                scene = np.empty((_SIZE, _SIZE, 3), np.uint8)
                tilt = np.exp(1j * rng.normal(0, 0.1))
                SquareCrop(crop.centre, crop.edge * tilt / 0.72).cut(photo, scene)
                _relight(rng, scene)
                framed = SquareCrop(_SIZE * (0.5 + 0.5j), 0.72 * _SIZE / tilt)
                covered = index >= 17
                if covered and (seen := tracker().measure(scene, framed)):
                    x, y, _ = seen.points[list(SKIN)].astype(int).T
                    mouth = complex(*seen.points[LIP_UPPER_INNER, :2])
                    draw_cover(rng, scene, mouth, _SIZE / 36, np.median(scene[y, x], axis=0))
                truth = (smile, angles, *joy) if smiling else (rest, angles, *_NEUTRAL)
                yield scene, framed, Label(*truth, covered, not smiling and index < RESTS)

    return _measured(rng, shots(), -1 - number)


def winking_sitter(number: int) -> Examples:
    """One of FairFace's calm faces, at rest and with other people's shut eyes laid over its own."""
    rng, photo = np.random.default_rng((len(Cast), number, 1)), fairface.photo("train", number)
    scene = cv2.copyMakeBorder(photo, *[(_SIZE - len(photo)) // 2] * 4, cv2.BORDER_REPLICATE)
    rest, angles = _real_rest(), np.full(3, np.nan, np.float32)

    def shots() -> Iterator[Shot]:
        for seen in tracker().detect(scene, 1):
            for sides in [()] * RESTS + [("Left",), ("Right",), ("Left", "Right")]:
                picture, weights = scene, rest.copy()
                shut, points = _shut_faces()[rng.integers(len(_shut_faces()))]
                for side in sides:
                    picture = with_eye(picture, seen.points, shut, points, side)
                    weights[BLENDSHAPES.index(f"eyeBlink{side}")] = 1
                    weights[BLENDSHAPES.index(f"eyeSquint{side}")] = np.nan
                yield picture, seen.crop, Label(weights, angles, *_NEUTRAL, False, not sides)

    return _measured(rng, shots(), -1000 - number)


@cache
def _shut_faces() -> list[tuple[Picture, Floats]]:
    """Photos of calm people who face the camera with their eyes shut, and their landmarks."""
    align = ProcrustesAligner(parameters("mean_face")["shape"])
    photos = (
        fairface.photo("train", number)
        for number, (expression, eyes, marks) in fairface.annotations("train").items()
        if eyes == "shut" and expression in ("calm", "smile", "talk") and not marks
        if not fairface.is_held_out(number)
    )
    faces = [(photo, seen.points) for photo in photos for seen in tracker().detect(photo, 1)]
    return [(photo, points) for photo, points in faces if align(points).rotation[2, 2] > 0.93]


def _real_rest() -> Floats:
    looks = (
        expressions.weight_vector({f"eyeLook{way}": 1 for way in ("In", "Out", "Up", "Down")}) > 0
    )
    return np.where(looks, np.nan, 0).astype(np.float32)


def _cropped(picture: Picture, centre: complex, reach: float) -> Picture:
    """The picture as the tracker would pad it, had it ended `reach` pixels from `centre`."""
    rows, columns = (
        np.arange(_SIZE).clip(round(at - reach), round(at + reach)).clip(0, _SIZE - 1)
        for at in (centre.imag, centre.real)
    )
    return picture.take(rows, axis=0).take(columns, axis=1)


def _relight(rng: np.random.Generator, scene: Picture) -> None:
    """Studio photos are evenly lit, and rooms are not."""
    gains = np.exp(rng.normal(-0.1, 0.22, (5, 5))).astype(np.float32)
    field = cv2.resize(gains, scene.shape[:2], interpolation=cv2.INTER_CUBIC)
    cv2.multiply(scene, cv2.merge([field] * 3), scene, dtype=cv2.CV_8U)


def _measured(rng: np.random.Generator, shots: Iterator[Shot], number: int) -> Examples:
    """Track each shot and its mirror image, which counts as another person with another camera."""
    cameras = [Camera.random(rng) for _ in range(2)]
    align, rows = ProcrustesAligner(parameters("mean_face")["shape"]), []
    for scene, crop, label in shots:
        for side, usual in enumerate(cameras):
            camera = (
                usual if rng.random() < 0.82 else replace(Camera.random(rng), colour=usual.colour)
            )
            scaled = SquareCrop(crop.centre * camera.scale, crop.edge * camera.scale)
            if seen := tracker().measure(camera.shoot(rng, scene), scaled):
                aligned = align(seen.points)
                measured = aligned.shape, aligned.rotation, seen.appearance.astype(np.float16)
                rows.append((*label, 2 * number + side, *measured))
                crop = SquareCrop(*(z / camera.scale for z in seen.crop))
            scene, label = cv2.flip(scene, 1), label.mirrored()
            crop = SquareCrop(_SIZE - crop.centre.conjugate(), crop.edge.conjugate())
    return columns_of((*Label._fields, "person", "shape", "turn", "appearance"), rows)


def columns_of(names: Sequence[str], rows: Sequence[Sequence[object]]) -> Examples:
    return {
        name: np.array(column) for name, column in zip(names, zip(*rows, strict=True), strict=False)
    }


def gather(measure: Callable[[int], Examples], numbers: Sequence[int], title: str) -> Examples:
    """Measure many people, on every core."""
    # A process a core beats threads inside the rasteriser or the linear algebra.
    os.environ |= {"LP_NUM_THREADS": "0", "OPENBLAS_NUM_THREADS": "1"}
    with multiprocessing.get_context("spawn").Pool() as pool:
        people = tqdm(pool.imap(measure, numbers), title, len(numbers), unit="person", disable=None)
        parts = [person for person in people if person]
        # SDL swallows the signal with which a pool would end its workers.
        pool.close()
        pool.join()
    return joined(parts)


def joined(parts: Sequence[Examples]) -> Examples:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def rendered(cast: Cast, count: int) -> Examples:
    return gather(partial(rendered_person, cast), range(count), cast.name.lower())


def winks() -> Examples:
    return gather(winking_sitter, fairface.skins(held_out=False)[:_WINKING], "winks")


def london(*, held_out: bool) -> Examples:
    numbers = [i for i, sitter in enumerate(london_subjects()) if sitter.held_out == held_out]
    return gather(london_sitter, numbers, "london")
