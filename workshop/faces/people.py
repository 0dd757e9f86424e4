"""Synthetic people: a head rig with a random identity, texture, blendshapes and glasses, and the
data splits that they are sampled for.
"""

from dataclasses import dataclass
from enum import IntEnum
from functools import cache
from typing import Any, NamedTuple

import cv2
import numpy as np
from scipy.interpolate import RBFInterpolator

from perception.names import BLENDSHAPES, sideless
from perception.reading import Floats
from workshop import fairface
from workshop.faces import atlas, references, textures
from workshop.faces.heads import HeadPart, HeadRig, Indices, ict_head, makehuman_head
from workshop.faces.references import ReferencePhoto
from workshop.faces.textures import WrinkleMaps
from workshop.london import london_subjects

EYES = (HeadPart.LEFT_EYE, HeadPart.RIGHT_EYE)

# Blendshapes that may be part of someone's neutral face, and the standard deviation of each.
_RESTING_BIASES = {
    "mouthFrown": 0.17, "mouthSmile": 0.05, "browDown": 0.14, "browInnerUp": 0.12,
    "browOuterUp": 0.14, "eyeSquint": 0.15, "eyeWide": 0.2, "mouthShrugLower": 0.08,
    "mouthPress": 0.1, "mouthPucker": 0.05, "jawForward": 0.1, "cheekPuff": 0.04,
}  # fmt: skip


_CORNER, _INNER_BROW, _OUTER_BROW = (2.7, -3.5, 1.5), (1.4, 5.2, 1.5), (4.3, 5.6, 1.8)
_UPPER_LIP, _LOWER_LIP, _NOSE_WING = (0.8, -2.4, 1.3), (0.8, -4.6, 1.3), (1.8, -0.2, 1.4)

# Extra Gaussian displacements, after Waters's muscle model (1987): the blendshape, the centre on
# the atlas and the radius, then the mean outwards and upwards, and its deviation. In centimetres.
_MUSCLES = (
    ("browDown", _INNER_BROW, (-0.15, -0.15), (0.13, 0.15)),
    ("browDown", _OUTER_BROW, (-0.05, -0.05), (0.06, 0.15)),
    ("browInnerUp", _INNER_BROW, (-0.05, -0.05), (0.08, 0.12)),
    ("browInnerUp", _OUTER_BROW, (0, 0), (0.04, 0.12)),
    ("browOuterUp", _OUTER_BROW, (0, 0), (0.05, 0.15)),
    ("noseSneer", _INNER_BROW, (-0.08, -0.12), (0.08, 0.12)),
    ("noseSneer", _NOSE_WING, (0, 0), (0.08, 0.1)),
    ("mouthUpperUp", _NOSE_WING, (0.03, 0.05), (0.06, 0.08)),
    ("mouthSmile", _CORNER, (0, 0), (0.13, 0.1)),
    ("mouthStretch", _CORNER, (0.25, 0.1), (0.18, 0.17)),
    ("mouthStretch", _UPPER_LIP, (0.03, 0.04), (0.03, 0.05)),
    ("mouthFrown", _CORNER, (0, 0.05), (0.14, 0.12)),
    ("mouthFrown", _LOWER_LIP, (0, 0.03), (0.02, 0.05)),
    ("mouthPress", _CORNER, (-0.08, -0.08), (0.13, 0.08)),
    ("mouthShrugLower", _CORNER, (0, -0.08), (0.08, 0.1)),
)


class Split(IntEnum):
    """Which data set a person belongs to, so that nobody who is measured has been fitted on.

    Its value is part of the seed. All but TRAIN use only the photos of held-out subjects.
    """

    TRAIN = 0
    VALIDATION = 1
    """For choosing between designs, and for calibrating probabilities."""
    TEST = 2
    TEST_MAKEHUMAN = 3
    """Unseen people again, on MakeHuman's head."""


class Accessory(NamedTuple):
    """Glasses, or an arm. `materials` has a row a vertex: colour, opacity and gloss."""

    vertices: Floats
    normals: Floats
    quads: Indices
    materials: Floats


@dataclass(frozen=True, eq=False)
class SyntheticPerson:
    """Everything about a rendered face that stays the same from frame to frame.

    `materials` has a row a vertex: colour, opacity and gloss. A negative colour means the
    texture's.
    """

    rig: HeadRig
    vertices: Floats
    shapes: Floats
    uv: Floats
    materials: Floats
    skin: Floats
    wrinkles: WrinkleMaps
    glasses: Accessory | None
    long_hair: Floats | None

    def posed(self, weights: Floats) -> Floats:
        """The vertices for some blendshape weights, with the eyeballs left as they are.

        A full blink closes whatever gap the other shapes leave, as in a wink, where the lower lid
        comes up to meet the upper one.
        """
        weights = weights.copy()
        for blink, lids in _lid_vertices(self.rig):
            gaps = self.shapes[:, lids[0], 1] - self.shapes[:, lids[1], 1]
            wider = (self.vertices[lids, 1] - self.rig.vertices[lids, 1]) @ (1, -1)
            wider += weights @ gaps - weights[blink] * gaps[blink]
            weights[blink] *= max(1.04 - wider / gaps[blink], 0.15)
        active = np.flatnonzero(weights)
        return np.asarray(self.vertices + np.tensordot(weights[active], self.shapes[active], 1))

    def eye_centre(self, eye: HeadPart) -> Floats:
        return _eye_centre(self.vertices[self.rig.parts == eye])


def sample_person(
    split: Split, number: int, **traits: Any
) -> tuple[SyntheticPerson, np.random.Generator]:
    """The same person for the same arguments, and the random generator for all that they do."""
    rng = np.random.default_rng((split, number))
    rig = makehuman_head() if split is Split.TEST_MAKEHUMAN else ict_head()
    skins = [
        subject for subject in london_subjects() if subject.held_out == (split is not Split.TRAIN)
    ]
    reference = references.from_london(skins[number % len(skins)]) if rng.random() < 0.8 else None
    return random_person(rng, rig, reference, **traits), rng


def sample_fairface_person(
    split: Split, number: int
) -> tuple[SyntheticPerson, np.random.Generator]:
    """As `sample_person`, but on either rig, and mostly with a FairFace photo's skin and age."""
    rng = np.random.default_rng((split, number, 1))
    if rng.random() < 0.15:
        return sample_person(split, number)
    photos = fairface.plain_photos(held_out=split is not Split.TRAIN)
    photo = photos[number % len(photos)]
    rig = makehuman_head() if rng.random() < 0.4 else ict_head()
    reference = references.from_fairface(photo)
    age = fairface.demographics("train")[photo].years / 75
    return random_person(rng, rig, reference, age=age, beard=False), rng


def random_person(
    rng: np.random.Generator,
    rig: HeadRig,
    reference: ReferencePhoto | None = None,
    *,
    age: float | None = None,
    tone: float | None = None,
    glasses: bool | None = None,
    beard: bool | None = None,
    variation: float = 1.0,
) -> SyntheticPerson:
    """A new person, with a photo's skin and proportions if one is given.

    What is left as None is sampled. `age` and `tone` run from 0 to 1. `variation` scales the
    distance from the mean face.
    """
    shade = rng.random() if tone is None else tone
    hair = textures.hair_colour(rng, shade)
    if reference:
        retoned = tone is not None or rng.random() < 0.5
        skin = textures.photographed_skin(rng, reference, shade if retoned else None)
    else:
        skin = textures.painted_skin(rng, shade, hair)
    if rng.random() < 0.22 if beard is None else beard:
        skin = textures.with_beard(rng, skin, hair)
    elif rng.random() < 0.15:
        skin = textures.with_lipstick(rng, skin)
    long = rng.random() < 0.4
    cover = textures.hair_mask(rng, long) * (rng.random() < 0.92)

    vertices = _neutral_vertices(rng, rig, reference, variation)
    atlas_pixels = atlas.to_pixels(rig.atlas_xy)[None]
    hair_density = cv2.remap(atlas.blur(cover, 0.8), atlas_pixels, None, cv2.INTER_LINEAR)[0]
    outwards = rig.vertices - (0, 3, 1)
    outwards /= np.linalg.norm(outwards, axis=1, keepdims=True)
    vertices += outwards * (atlas.ramp(hair_density, 0.4, 1) * rng.uniform(0.3, 1.6))[:, None]

    atlas_xy = rig.atlas_xy.copy()
    for eye in EYES:
        ball = vertices[rig.parts == eye]
        atlas_xy[rig.parts == eye] = atlas.EYEBALL + 2 * (ball - _eye_centre(ball))[:, :2]
    left_eye = _eye_centre(vertices[rig.parts == HeadPart.LEFT_EYE])
    spectacled = rng.random() < 0.25 if glasses is None else glasses
    return SyntheticPerson(
        rig,
        vertices,
        _personal_blendshapes(rng, rig, variation),
        atlas.to_uv(atlas_xy),
        _vertex_materials(rng, rig, hair_density),
        textures.finish_texture(rng, skin, hair, cover, shade),
        WrinkleMaps(rng, rng.random() if age is None else age),
        _random_glasses(rng, left_eye) if spectacled else None,
        hair if long else None,
    )


def _neutral_vertices(
    rng: np.random.Generator, rig: HeadRig, reference: ReferencePhoto | None, variation: float
) -> Floats:
    spread = variation * (0.7 if reference else 1.0)
    modes = rng.normal(0, spread, len(rig.identities)).astype(np.float32)
    vertices = rig.vertices + np.tensordot(modes, rig.identities, 1)
    if reference:
        rim = 14 * np.exp(2j * np.pi * np.arange(10) / 10)
        pins = np.concatenate([atlas.ANCHORS, np.column_stack([rim.real, rim.imag])])
        moves = np.concatenate([reference.proportions(), np.zeros((len(rim), 2))])
        shift = 0.8 * RBFInterpolator(pins, moves, smoothing=0.05)(
            rig.vertices[:, :2].clip(-14, 14)
        )
        for eye in EYES:
            shift[rig.parts == eye] = shift[rig.parts == eye].mean(axis=0)
        vertices[:, :2] += shift

    biases = {
        name: rng.normal(0, variation * deviation) for name, deviation in _RESTING_BIASES.items()
    }
    biases["eyeBlink"] = variation * max(rng.normal(0, 0.12), 0)
    biases["jawOpen"] = variation * max(rng.normal(-0.025, 0.035), 0)
    biases["mouthClose"] = rng.uniform(0.005, 0.035)
    weights = [biases.get(sideless(name), 0) for name in BLENDSHAPES]
    weights *= rng.normal(1, 0.2, len(weights))
    return (vertices + np.tensordot(weights, rig.shapes, 1)).astype(np.float32)


def _personal_blendshapes(rng: np.random.Generator, rig: HeadRig, variation: float) -> Floats:
    """The rig's blendshapes with a smooth random gain and _MUSCLES added, so that no two people
    frown or smile alike.
    """
    shapes = rig.shapes.copy()
    x, y, z = rig.vertices.T
    place = np.column_stack([np.abs(x), y])
    gains: dict[str, Floats] = {}
    for shape, name in zip(shapes, BLENDSHAPES, strict=True):
        # Lids must still meet, and lips must still undo the jaw.
        if name.startswith(("eyeBlink", "eyeLook", "jaw", "mouthClose")):
            continue
        pair = sideless(name)
        if pair not in gains:
            waves = np.sin(place @ rng.normal(0, 0.35, (2, 3)) + rng.uniform(0, 7, 3))
            gains[pair] = 1 + variation * (rng.normal(0, 0.1, 3) + 0.2 * waves)
        shape *= gains[pair]

    (child_rng,) = rng.spawn(1)
    soft = np.isin(rig.parts, (HeadPart.SKIN, HeadPart.MOUTH)) & (z > 5)
    for name, (across, up, reach), mean, deviation in _MUSCLES:
        outwards, upwards = variation * child_rng.normal(mean, deviation)
        for side, flip in (("Left", 1), ("Right", -1)):
            near = soft * np.exp(-((x - flip * across) ** 2 + (y - up) ** 2) / reach**2)
            index = BLENDSHAPES.index(name if name in BLENDSHAPES else name + side)
            shapes[index, :, :2] += np.outer(near, (flip * outwards, upwards))
    return shapes


def _vertex_materials(rng: np.random.Generator, rig: HeadRig, hair_density: Floats) -> Floats:
    flesh = np.array([0.36, 0.35, 0.66]) * rng.uniform(0.75, 1.1)
    enamel = np.array([rng.uniform(0.72, 0.95), 0.95, 1]) * rng.uniform(0.72, 0.95)
    by_part = {
        HeadPart.SKIN: (-1, -1, -1, 1, rng.uniform(0.02, 0.16)),
        HeadPart.MOUTH: (*0.85 * flesh, 1, 0.1),
        HeadPart.TONGUE: (*flesh * rng.uniform(1, 1.3), 1, 0.15),
        HeadPart.TEETH: (*enamel, 1, 0.1),
        HeadPart.LEFT_EYE: (-1, -1, -1, 1, 3),
        HeadPart.RIGHT_EYE: (-1, -1, -1, 1, 3),
        HeadPart.LASHES: (0.04, 0.04, 0.05, rng.uniform(0.1, 0.6), 0),
    }
    materials = np.array([by_part[part] for part in HeadPart], np.float32)[rig.parts]
    materials[:, 4] *= 1 - 0.8 * hair_density
    lashes = rig.parts == HeadPart.LASHES
    depth = rig.vertices[lashes, 2] + 0.3 * (np.abs(rig.vertices[lashes, 0]) - 3) ** 2
    materials[lashes, 3] *= atlas.ramp(depth, np.percentile(depth, 97), np.percentile(depth, 25))
    materials[lashes & (rig.vertices[:, 1] < 3.3), 3] *= 0.25
    return materials


def _random_glasses(rng: np.random.Generator, eye: Floats) -> Accessory:
    """Ribbons for the frame and fans for the lenses, on a head whose left eyeball is at `eye`."""
    angle = np.linspace(0, 2 * np.pi, 33)
    squareness = rng.uniform(0.45, 1)
    ring = np.stack([np.cos(angle), np.sin(angle)], axis=1)
    ring = np.sign(ring) * np.abs(ring) ** squareness
    size = np.array([rng.uniform(2.2, 2.6), rng.uniform(1.35, 2.2)])
    centre = eye + rng.uniform((0.1, -0.6, 3), (0.2, 0.1, 3.6))
    thickness = rng.choice([0.09, 0.2, 0.35, 0.5]) * rng.uniform(0.8, 1.2)
    frame = (*rng.choice([0.04, 0.08, 0.2, 0.6]) * rng.uniform(0.6, 1.3, 3), 1, 0.5)
    lens = (*rng.uniform(0.05, 0.5) * rng.uniform(0.8, 1.2, 3), rng.uniform(0.03, 0.25), 4)

    def loop(reach: np.ndarray) -> np.ndarray:
        flat = ring * reach
        return centre + np.column_stack([flat, -0.12 * flat[:, 0] - 0.02 * flat[:, 0] ** 2])

    hinge, inner = loop(size)[2], loop(size)[14]
    bridge = np.array([inner, (0, inner[1] + 0.15, inner[2] + 0.1)])
    arm = np.array([hinge, (7.5, hinge[1], hinge[2] - 1.2), (8.2, hinge[1] - 0.3, 1)])
    rise = (0, max(thickness, 0.15), 0)
    ribbons = [
        (loop(size), loop(size + thickness), frame),
        (bridge, bridge + rise, frame),
        (arm, arm + rise, frame),
        (loop(0 * size), loop(size), lens),
    ]
    vertices: list[np.ndarray] = []
    quads, materials = [], []
    for one, other, material in ribbons:
        for flip in (1, -1):
            first, count = len(materials), len(one)
            steps = first + np.arange(count - 1)[:, None]
            quads.append(steps + np.array([0, count, count + 1, 1])[::flip])
            vertices.append(np.concatenate([one, other]) * (flip, 1, 1))
            materials += [material] * (2 * count)
    points = np.concatenate(vertices).astype(np.float32)
    bulge = points - np.column_stack(
        [np.sign(points[:, 0]) * 2, np.full((len(points), 2), (eye[1], 2))]
    )
    return Accessory(
        points,
        bulge.astype(np.float32),
        np.concatenate(quads).astype(np.int32),
        np.float32(materials),
    )


def _eye_centre(ball: Floats) -> Floats:
    """The centre of an eyeball's least-squares sphere."""
    terms = np.column_stack([2 * ball, np.ones(len(ball))])
    return np.linalg.lstsq(terms, (ball**2).sum(axis=1))[0][:3].astype(np.float32)


@cache
def _lid_vertices(rig: HeadRig) -> list[tuple[int, list[int]]]:
    """For each eye: its blink shape, and a vertex on the edge of the upper lid and of the lower."""
    return [
        (
            BLENDSHAPES.index(f"eyeBlink{side}"),
            [
                _nearest_skin_vertex(rig, np.multiply(atlas.anchor(name), (flip, 1)))
                for name in ("lid top", "under")
            ],
        )
        for side, flip in (("Right", 1), ("Left", -1))
    ]


def _nearest_skin_vertex(rig: HeadRig, place: np.ndarray) -> int:
    """The vertex of the face's front that is nearest to a place on the atlas."""
    front = np.flatnonzero((rig.parts == HeadPart.SKIN) & (rig.vertices[:, 2] > 9.2))
    return int(front[np.linalg.norm(rig.atlas_xy[front] - place, axis=1).argmin()])
