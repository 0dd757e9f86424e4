"""A synthetic person's textures: skin from a photo or procedural, beard, hair, shirt and eyes, and
wrinkle maps.

All are painted on the atlas. Colours are gamma-encoded BGR in 0..1.
"""

from functools import lru_cache

import cv2
import numpy as np
from numpy.typing import ArrayLike

from perception.names import BLENDSHAPES
from perception.reading import Floats
from workshop.faces import atlas
from workshop.faces.atlas import X, Y, noise, polygon_mask, ramp, stroke_mask
from workshop.faces.references import ReferencePhoto

_TONES = np.array([(0.74, 0.80, 0.93), (0.53, 0.65, 0.83), (0.33, 0.45, 0.64), (0.14, 0.19, 0.28)])
_HAIRS = np.array(
    [
        (0.07, 0.07, 0.08),
        (0.1, 0.13, 0.19),
        (0.17, 0.25, 0.36),
        (0.4, 0.58, 0.7),
        (0.66, 0.66, 0.67),
    ]
)
_IRISES = np.array([(0.06, 0.08, 0.13), (0.1, 0.17, 0.3), (0.25, 0.38, 0.36), (0.55, 0.47, 0.36)])
_CHEEKS = (np.abs(np.abs(X) - 3.8) < 1) & (np.abs(Y - 0.5) < 1)


def tone_colour(tone: float) -> Floats:
    """The skin colour of a tone from 0, the palest, to 1, the darkest."""
    steps = np.linspace(0, 1, len(_TONES))
    return np.array([np.interp(tone, steps, channel) for channel in _TONES.T], np.float32)


def _cheek_colour(skin: Floats) -> Floats:
    return np.asarray(np.median(skin[_CHEEKS], axis=0))


def hair_colour(rng: np.random.Generator, tone: float) -> Floats:
    probabilities = (0.3, 0.3, 0.18, 0.12, 0.1) if tone < 0.45 else (0.7, 0.2, 0, 0, 0.1)
    return (rng.choice(_HAIRS, p=probabilities) * rng.uniform(0.8, 1.15)).astype(np.float32)


def _blend(skin: Floats, colour: ArrayLike, mask: Floats) -> Floats:
    return (skin + (colour - skin) * np.clip(mask, 0, 1)[..., None]).astype(np.float32)


def _mirrored(layer: Floats) -> Floats:
    return np.maximum(layer, layer[:, ::-1])


def _inpaint(skin: Floats, known: Floats, centimetres: float) -> Floats:
    """Fill in the skin's unknown parts from known ones nearby, by normalised convolution."""
    weight = atlas.blur(known, centimetres)[..., None] + 1e-3
    nearby = atlas.blur(skin * known[..., None], centimetres) + 1e-3 * _cheek_colour(skin)
    return _blend(nearby / weight, skin, known)


@lru_cache(maxsize=128)
def _unwrapped_photo(reference: ReferencePhoto) -> np.ndarray:
    """The photo warped on to the atlas by a thin-plate spline, as bytes."""
    coarse = np.stack([X, Y], axis=-1)[1::3, 1::3]
    points, photo = reference.anchors, reference.image
    source = atlas.thin_plate_warp(atlas.ANCHORS, points, coarse.reshape(-1, 2)).reshape(
        coarse.shape
    )
    source = cv2.resize(source, None, fx=3, fy=3)[: atlas.SHAPE[0], : atlas.SHAPE[1]]
    source = cv2.copyMakeBorder(
        source, 0, 0, 0, atlas.SHAPE[1] - source.shape[1], cv2.BORDER_REPLICATE
    )
    face = np.zeros(photo.shape[:2], np.uint8)
    cv2.fillPoly(face, [reference.outline.astype(np.int32)], (1,))
    rim = round(np.ptp(points[:, 0]) / 16)
    face = cv2.erode(face, np.ones((rim, rim), np.uint8)).astype(np.float32)
    skin, inside = (cv2.remap(layer, source, None, cv2.INTER_LINEAR) for layer in (photo, face))
    skin = _inpaint(skin.astype(np.float32) / 255, ramp(atlas.blur(inside, 0.25), 0.4, 1), 1.2)
    # The photo's eyeballs, and most of the line between its lips, must not end up on skin.
    eyes = _mirrored(ramp(polygon_mask(atlas.EYE_OUTLINE, 0.06), 0.02, 0.3))
    seam = _mirrored(
        stroke_mask(
            [[atlas.anchor("mouth corner"), atlas.anchor("seam side"), (0, -3.36), (1.6, -3.4)]],
            0.08,
        )
    )
    skin = _inpaint(skin, 1 - np.maximum(eyes, 0.85 * ramp(seam, 0.1, 0.5)), 0.12)
    return (np.clip(skin, 0, 1) * 255).astype(np.uint8)


def photographed_skin(
    rng: np.random.Generator, reference: ReferencePhoto, tone: float | None
) -> Floats:
    """A photo laid on the atlas, in its own colour or shifted to a tone."""
    skin = _unwrapped_photo(reference).astype(np.float32) / 255
    if rng.random() < 0.5:
        skin = skin[:, ::-1]
    if tone is not None:
        skin = skin * tone_colour(tone) / _cheek_colour(skin)
    return skin * (1 + 0.012 * noise(rng, 0.15))[..., None]


def painted_skin(rng: np.random.Generator, tone: float, hair: Floats) -> Floats:
    """Procedural skin, with lips, lids and brows."""
    colour = tone_colour(tone) * rng.uniform(0.96, 1.04, 3).astype(np.float32)
    mottle = 1 + 0.015 * (noise(rng, 0.12) + noise(rng, 0.5) + noise(rng, 2.5))
    skin = colour * mottle[..., None]
    side = np.abs(X)
    flush = np.exp(-((side - 4) ** 2 + Y**2) / 4) + np.exp(-(X**2 + (Y - 0.3) ** 2) / 1.5)
    skin = _blend(skin, colour * (0.85, 0.82, 1), flush * rng.uniform(0.1, 0.6))
    sockets = np.exp(-(((side - 2.9) / 1.8) ** 2) - ((Y - 3.5) / 1.2) ** 2)
    skin = _blend(skin, colour * (0.72, 0.66, 0.7), sockets * rng.uniform(0.3, 0.9))
    nostrils = np.exp(-(((side - 0.85) / 0.4) ** 2) - ((Y + 0.68) / 0.17) ** 2)
    skin = _blend(skin, colour * 0.3, 0.7 * nostrils)
    lips = colour * (0.84, 0.7, 0.88) * rng.uniform(0.85, 1.08)
    creases = 1 + 0.04 * noise(rng, 0.1, 0.6)[..., None]
    skin = _blend(skin, lips * creases, polygon_mask(atlas.LIP_OUTLINE, 0.06))
    lash_line = _mirrored(stroke_mask([atlas.EYE_OUTLINE[:5] + np.float32([0, 0.04])], 0.06))
    skin = _blend(skin, colour * 0.15, lash_line * rng.uniform(0.5, 1))

    height, arch, thickness = rng.normal(5.35, 0.22), rng.uniform(0.15, 0.6), rng.uniform(0.2, 0.45)
    spine = atlas.spline(
        [
            (-rng.uniform(0.9, 1.5), height + rng.normal(-0.1, 0.12)),
            (-2.7, height + 0.7 * arch),
            (-4.2, height + arch),
            (-rng.uniform(5.3, 5.9), height + rng.normal(-0.35, 0.2)),
        ]
    )
    width = np.outer(np.linspace(1.1, 0.05, len(spine)) ** 0.5, (0, thickness))
    brows = _mirrored(polygon_mask(np.concatenate([spine + width, (spine - width)[::-1]]), 0.08))
    mask = brows * (rng.uniform(0.55, 0.95) + 0.17 * noise(rng, 0.22, 0.08)) * ramp(side, 0.6, 1.9)
    return _blend(skin, 0.75 * hair, mask)


def with_lipstick(rng: np.random.Generator, skin: Floats) -> Floats:
    shade = rng.uniform((0.45, 0.3, 0.7), (0.85, 0.6, 1.05))
    return _blend(skin, skin * shade, polygon_mask(atlas.LIP_OUTLINE, 0.04))


def with_beard(rng: np.random.Generator, skin: Floats, hair: Floats) -> Floats:
    """Anything from stubble to a full beard, a goatee or a moustache."""
    side = np.abs(X)
    top = -1.4 - 0.25 * np.minimum(side, 3) + 0.6 * np.maximum(side - 4, 0)
    mask = ramp(Y - top + 0.15 * noise(rng, 0.3), 0.3, -0.6) * ramp(Y, -10.5, -8.5)
    mask *= ramp(side, *rng.choice([(9, 8), (9, 8), (3.8, 3)]))
    if rng.random() < 0.15:
        mask *= ramp(Y, -4.2, -3.4) * ramp(side, 3.4, 2.8)
    mask *= 1 - ramp(polygon_mask(atlas.LIP_OUTLINE - (0, rng.uniform(0, 0.3)), 0.12), 0.1, 0.7)
    strands = noise(rng, 0.08, 0.2)
    density = rng.uniform(0.3, 1.1) + 0.2 * strands
    return _blend(skin, hair * (1 + 0.25 * strands[..., None]), mask * density)


def hair_mask(rng: np.random.Generator, long: bool) -> Floats:
    """Where hair grows, 0..1."""
    side = np.abs(X)
    line = rng.uniform(9.2, 11.8) - rng.uniform(0, 0.04) * X**2 + rng.normal(0, 0.06) * X
    line = np.maximum(line - ramp(side, 5.8, 9) * (20 if long else 4.8), -99 if long else 5.6)
    return ramp(Y - line + 0.16 * noise(rng, 0.15, 0.8), -0.3, 0.3) * ramp(Y, -10, -8)


def finish_texture(
    rng: np.random.Generator, skin: Floats, hair: Floats, mask: Floats, tone: float
) -> Floats:
    """The skin with hair, a shirt, and the eyeball in its corner of the atlas."""
    strands = 1 + 0.2 * noise(rng, 0.1, 1.5) + 0.1 * noise(rng, 0.5, 3)
    skin = _blend(skin, hair * strands[..., None], mask)
    collar = rng.uniform(-15, -12.5) + 0.025 * np.minimum(X**2, 130)
    skin = _blend(skin, rng.uniform(0.1, 0.7, 3), ramp(Y - collar, 0.1, -0.1))

    across, up = (X - atlas.EYEBALL[0]) / 2, (Y - atlas.EYEBALL[1]) / 2
    radius, iris_size = np.hypot(across, up), rng.uniform(0.54, 0.64)
    white = rng.uniform(0.66, 0.88) * np.array([rng.uniform(0.86, 1), 0.96, 1])
    skin = _blend(skin, white, ramp(radius, 1.9, 1.8))
    skin = _blend(skin, white * (0.7, 0.68, 0.9), ramp(radius, 0.9, 1.45) * ramp(radius, 1.9, 1.8))
    iris = rng.choice(_IRISES, p=(0.3, 0.3, 0.15, 0.25) if tone < 0.4 else (0.7, 0.3, 0, 0))
    fibres = (1 + 0.15 * noise(rng, 0.15)) * (0.5 + 0.5 * ramp(radius / iris_size, 1, 0.75))
    skin = _blend(skin, iris * fibres[..., None], ramp(radius - iris_size, 0.04, -0.04))
    return _blend(skin, 0.02, ramp(radius - rng.uniform(0.14, 0.3), 0.03, -0.03))


WRINKLE_REGION = (-8.0, 11.0, 16.0, 20.0)
"""The part of the atlas that wrinkles: left, top, width and height."""

_LEFT, _TOP = np.round(atlas.to_pixels(WRINKLE_REGION[:2]) + 0.5).astype(int)
_WRINKLE_WINDOW = np.s_[
    _TOP : _TOP + int(WRINKLE_REGION[3] * atlas.SCALE),
    _LEFT : _LEFT + int(WRINKLE_REGION[2] * atlas.SCALE),
]


def _wrinkle_lines(
    rng: np.random.Generator,
) -> list[tuple[dict[str, float], list[ArrayLike], float]]:
    """For the person's right: which shapes deepen each group of lines, the lines, their width."""
    rows = np.arange(rng.uniform(6.6, 7.2), 10, rng.uniform(0.6, 1))
    furrow = -rng.uniform(0.3, 0.75)
    fold = rng.normal(0, 0.18)
    return [
        (
            {"browInnerUp": 1},
            [[(-3, y - 0.2), (-1.2, y + 0.1), (0.2, y), (1.5, y)] for y in rows],
            0.08,
        ),
        ({"browOuterUp": 1}, [[(-5.8, y - 0.5), (-4, y + 0.3), (-1.5, y)] for y in rows], 0.08),
        (
            {"browDown": 1.3, "noseSneer": 0.4},
            [
                [(furrow, 4.4), (furrow + 0.1, 5.4), (furrow - 0.1, 6.7)],
                [(-1.3, 5.3), (-1.2, 6), (-1.5, 6.6)],
            ],
            0.09,
        ),
        (
            {"noseSneer": 1.4, "browDown": 0.15},
            [
                [(-0.9, 4), (0, 4.1), (0.7, 4)],
                *([(-0.2, y + 0.4), (-0.8, y), (-1.5, y - 0.7)] for y in (3.3, 2.7, 2.1)),
            ],
            0.07,
        ),
        (
            {"cheekSquint": 0.9, "eyeSquint": 0.4, "mouthSmile": 0.2},
            [
                *(
                    [(-4.6, 3.4 + 0.3 * s), (-5.3, 3.3 + 0.7 * s), (-6.1, 3.1 + 1.4 * s)]
                    for s in (-0.8, -0.1, 0.6)
                ),
                [(-1.9, 2.85), (-3.2, 2.4), (-4.8, 2.75)],
            ],
            0.07,
        ),
        (
            {"mouthSmile": 1.3, "mouthStretch": 0.4, "cheekSquint": 0.25},
            [[(-1.7, 0.3), (-2.8 + fold, -1.4), (-3.45 + fold, -3.2), (-3.2 + fold, -5.3)]],
            0.15,
        ),
        (
            {"mouthUpperUp": 1.1, "noseSneer": 0.9},
            [[(-1.4, 0.8), (-2.3, -0.4), (-3 + fold, -1.9), (-3.2 + fold, -3.3)]],
            0.14,
        ),
        (
            {"mouthFrown": 1.1, "mouthStretch": 0.4},
            [[(-2.4, -3.3), (-2.95, -4.1), (-3.2, -5.6)]],
            0.12,
        ),
        (
            {"mouthDimple": 1, "mouthPress": 0.5},
            [[(-2.75, -2.8), (-2.95, -3.5), (-2.75, -4.2)]],
            0.11,
        ),
        (
            {"mouthShrugLower": 1, "mouthPress": 0.3},
            [
                [(-2, -5.5), (-0.8, -5), (0.8, -5)],
                *(
                    rng.uniform((-1.6, -7), (0, -5.8)) + np.array([(0, 0), (0.1, -0.2), (0, -0.4)])
                    for _ in range(6)
                ),
            ],
            0.09,
        ),
        (
            {"mouthPucker": 0.6, "mouthFunnel": 0.3},
            [
                [(x, -3.4 + 0.3 * s), (1.1 * x, -3.4 + s), (1.3 * x, -3.4 + 1.7 * s)]
                for x in (-0.3, -0.9, -1.5)
                for s in (-1, 1)
            ],
            0.06,
        ),
    ]


class WrinkleMaps:
    """One person's dynamic wrinkle maps, each driven by some blendshapes.

    `age`, from 0 to 1, sets how deep they get, and how much of them is permanent.
    """

    def __init__(self, rng: np.random.Generator, age: float) -> None:
        layers, rows, (child_rng,) = [], [], rng.spawn(1)
        # Young or full skin hardly creases, and soft light shows a crease as a broad shadow.
        creasing = min(child_rng.uniform(0.3 * age, 1.8), 1)
        for drivers, lines, width in _wrinkle_lines(rng):
            depth = creasing * (0.12 + 0.25 * age) * rng.uniform(0.35, 1.4)
            breadth = width * (1 + 1.2 * child_rng.random() ** 2)
            for side, flip in (("Right", 1), ("Left", -1)):
                jittered = [
                    (line + rng.normal(0, 0.06, np.shape(line))) * (flip, 1) for line in lines
                ]
                groove = atlas.stroke_mask(jittered, breadth * rng.uniform(0.7, 1.3))[
                    _WRINKLE_WINDOW
                ]
                layers.append(depth * (groove - 0.5 * atlas.blur(groove, 2.5 * breadth)))
                coefficients = np.zeros(len(BLENDSHAPES), np.float32)
                for shape, share in drivers.items():
                    coefficients[
                        BLENDSHAPES.index(shape if shape in BLENDSHAPES else shape + side)
                    ] = share
                rows.append(coefficients)
        self._layers = np.array(layers, np.float32)
        self._coefficients = np.array(rows)
        self._permanent = np.repeat(rng.uniform(0, 0.7 * age**2, len(layers) // 2), 2)

    def shade(self, weights: Floats) -> Floats:
        """What to multiply the skin in WRINKLE_REGION by, for some blendshape weights."""
        depths = np.minimum(self._coefficients @ weights + self._permanent, 1.4).astype(np.float32)
        return np.maximum(1 - np.tensordot(depths, self._layers, 1), 0.35)
