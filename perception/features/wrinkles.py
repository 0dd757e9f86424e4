"""Wrinkles: Gabor energy after Hupont et al. (2008), section 3.2, and edges and the nasolabial
angle after Ghanem and Caplier (2011), section 2.1.

Both papers leave the details open. Here the regions follow the landmarks, so that an open mouth
does not count as a wrinkle, and the skin is divided by its local brightness, so that neither its
tone nor a lamp to one side does.
"""

import math
from typing import Final, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from perception import landmarks
from perception.crop import SquareCrop
from perception.geometry import AlignedFace
from perception.reading import Floats, Picture

SIZE: Final = 144
_CENTIMETRES = 18.0
_BELOW_THE_EYES = 5.0
_MAX_SUPERSAMPLING = 4


class SkinPatch(NamedTuple):
    """A grey square of SIZE pixels, and the landmarks' x and y in it."""

    grey: Picture
    points: Floats


def skin_patch(image: Picture, points: Floats, aligned: AlignedFace) -> SkinPatch:
    """The face cropped upright and at one scale, for measuring wrinkles."""
    x_axis = complex(aligned.rotation[0, 0], -aligned.rotation[1, 0]) or 1
    centimetre = aligned.scale * x_axis / abs(x_axis)
    crop = SquareCrop(aligned.origin + 1j * _BELOW_THE_EYES * centimetre, _CENTIMETRES * centimetre)
    # Supersampling keeps a large face's pores from aliasing into wrinkles.
    side = SIZE * min(math.ceil(abs(crop.edge) / SIZE), _MAX_SUPERSAMPLING)
    colour = np.empty((side, side, 3), np.uint8)
    crop.cut(image, colour)
    grey = cv2.cvtColor(colour, cv2.COLOR_BGR2GRAY)
    grey = cv2.resize(grey, (SIZE, SIZE), interpolation=cv2.INTER_AREA)
    in_patch = ((points[:, 0] + 1j * points[:, 1] - crop.centre) / crop.edge + 0.5 + 0.5j) * SIZE
    xy = np.column_stack([in_patch.real, in_patch.imag])
    return SkinPatch(np.asarray(grey), xy.astype(np.float32))


_OUTLINES = (
    landmarks.NASAL_ROOT, landmarks.CHIN_BOSS,
    landmarks.BELOW_RIGHT_CORNER, landmarks.BELOW_LEFT_CORNER,
    landmarks.RIGHT_NASOLABIAL, landmarks.LEFT_NASOLABIAL,
)  # fmt: skip
REGIONS: Final = len(_OUTLINES)
NASAL_ROOT, CHIN, RIGHT_CORNER, LEFT_CORNER, RIGHT_FOLD, LEFT_FOLD = range(REGIONS)

_INSET = 0.85
"""Keeps the brows, nostrils and lips out of the regions that they border."""
_SHADING_WINDOW = 7
_CONTRAST = 1000
_MIN_EDGE = 120
"""A Sobel response of 3% of the brightness per pixel. Otsu's method would split mere noise."""
_EDGE_FLOOR = 0.05
"""Added to both sides of a ratio, since smooth skin has no edges to divide by."""
_WAVELENGTH = 5.0


def _gabor(angle: float) -> Floats:
    kernel = cv2.getGaborKernel((9, 9), 0.4 * _WAVELENGTH, angle, _WAVELENGTH, 0.8, 0)
    kernel = kernel - kernel.mean()
    return np.asarray(kernel / np.abs(kernel).sum(), np.float32)


_BANK = [_gabor(quarter * math.pi / 4) for quarter in range(4)]


class WrinkleRatios(NamedTuple):
    """Each region's edge density over its neutral value, and the angle of `WrinkleEdges`."""

    ratios: Floats
    angle: float


class WrinkleEdges(NamedTuple):
    """The share of each region's pixels that are edges, and the angle in degrees between the
    nasolabial furrows and the line of the mouth's corners, which is NaN if they have no edges."""

    shares: Floats
    angle: float

    def against(self, neutral: Floats) -> WrinkleRatios:
        return WrinkleRatios((self.shares + _EDGE_FLOOR) / (neutral + _EDGE_FLOOR), self.angle)


def nasal_energy(skin: SkinPatch) -> Floats:
    """The log of the strongest Gabor response over the nasal root, as an array of one."""
    normalized, inside = _normalized(skin), _mask(skin, landmarks.NASAL_ROOT)
    left, top, width, height = cv2.boundingRect(inside)
    window = np.s_[max(top - 4, 0) : top + height + 4, max(left - 4, 0) : left + width + 4]
    responses = [np.abs(cv2.filter2D(normalized[window], -1, kernel)) for kernel in _BANK]
    energy = cv2.mean(np.max(responses, axis=0), inside[window])[0]
    return np.array([math.log(energy + 0.005)], np.float32)


def edges(skin: SkinPatch) -> WrinkleEdges:
    """Canny's edges, with Otsu's threshold on the gradients of all six regions together."""
    smooth = cv2.GaussianBlur(_normalized(skin), (0, 0), 0.9) * (_CONTRAST / 2)
    dx, dy = (cv2.Sobel(smooth, -1, *order).astype(np.int16) for order in ((1, 0), (0, 1)))
    masks = [_mask(skin, outline) > 0 for outline in _OUTLINES]
    anywhere = np.any(masks, axis=0)
    magnitudes = np.hypot(dx[anywhere], dy[anywhere]).astype(np.uint16)
    otsu = cv2.threshold(magnitudes, 0, 1, cv2.THRESH_OTSU)[0] if magnitudes.size else 0
    high = max(otsu, _MIN_EDGE)
    found = cv2.Canny(dx, dy, high / 2, high, L2gradient=True) > 0
    shares = np.array([(found & mask).sum() / max(mask.sum(), 1) for mask in masks], np.float32)

    right, left = skin.points[[landmarks.RIGHT_MOUTH_CORNER, landmarks.LEFT_MOUTH_CORNER]] @ (1, 1j)
    unroll = np.exp(-1j * np.angle(left - right))
    # Squaring a gradient makes the two sides of a furrow agree, and conjugating mirrors a side.
    one, other = (
        (((dx[fold] + 1j * dy[fold]) * unroll) ** 2).sum()
        for fold in (found & masks[RIGHT_FOLD], found & masks[LEFT_FOLD])
    )
    both = one + other.conjugate()
    return WrinkleEdges(shares, 90 - math.degrees(np.angle(both)) / 2 if both else math.nan)


def _normalized(skin: SkinPatch) -> Floats:
    grey = skin.grey.astype(np.float32) + 4
    return np.asarray(grey / cv2.blur(grey, (_SHADING_WINDOW, _SHADING_WINDOW)) - 1)


def _mask(skin: SkinPatch, outline: tuple[int, ...]) -> NDArray[np.uint8]:
    corners = skin.points[list(outline)]
    middle = corners.mean(axis=0)
    mask = np.zeros((SIZE, SIZE), np.uint8)
    cv2.fillPoly(mask, [(middle + _INSET * (corners - middle)).astype(np.int32)], (1,))
    return mask
