"""The colour of skin under the light that there is, as the faces in a thumbnail show it."""

from collections.abc import Collection

import cv2
import numpy as np

from perception.hands.ownership import Owner
from perception.reading import Picture, Triple
from perception.thumbnail import NOISE, Thumbnail, samples_within

_ORDINARY = np.array([8.0, 134, 80]), np.array([255.0, 180, 128])
"""The least and the greatest luma, red chroma and blue chroma of any skin in white light."""
_TOLERANCE = np.array([255, 7, 9])
_TYPICAL = np.array([0.68, 0.77, 1.0])
"""Skin's blue, green and red, in proportion."""
_DIM = 60
"""The luma of a face that is mostly noise once it is brightened."""
_CONTRAST, _LEAST_CHANGE = 0.25, 8.0
"""The change of level that a hand makes: as a share of a face's luma, and at least."""


class SkinTones:
    """Each person's tone, from their nose and cheeks. With nobody in view, any skin's."""

    def __init__(self, thumbnail: Thumbnail, people: Collection[Owner]) -> None:
        self._pixels = thumbnail.pixels
        self._colours = cv2.cvtColor(thumbnail.pixels, cv2.COLOR_BGR2YCrCb)
        self._parts = [
            samples_within(thumbnail.size, person.centre - half, person.centre + half)
            for person in people
            for half in [person.height / 4 * (1 + 1j)]
        ]
        self._tones = [np.array(cv2.mean(self._colours[part])[:3]) for part in self._parts]
        luma = min((tone[0] for tone in self._tones), default=255.0)
        self.dim = bool(luma < _DIM)
        self.least_change = float(min(max(_CONTRAST * luma, _LEAST_CHANGE), NOISE))

    def mask(self) -> Picture:
        """The samples that have the colour of skin."""
        ranges = [(tone - _TOLERANCE, tone + _TOLERANCE) for tone in self._tones] or [_ORDINARY]
        masks = [cv2.inRange(self._colours, low, high) for low, high in ranges]
        return np.asarray(np.max(masks, axis=0), np.uint8)

    def white_balance(self) -> Triple | None:
        """Gains for blue, green and red that make skin look as usual. None if it does already.

        The palm detector finds next to nothing in a grey picture or under blue light.
        """
        part = self._parts[0] if self._parts else np.s_[:, :]
        ordinary = cv2.mean(cv2.inRange(self._colours[part], *_ORDINARY))[0] / 255
        if ordinary > (0.5 if self._parts else 0.01):
            return None
        tone = np.array(cv2.mean(self._pixels[part])[:3]) + 1
        blue, green, red = (_TYPICAL * tone.max() / tone).tolist()
        return blue, green, red
