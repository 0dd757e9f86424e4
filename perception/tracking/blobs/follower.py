"""Following one face from frame to frame: the loop of section 2.5."""

from typing import NamedTuple

from perception.reading import Picture
from perception.tracking.blobs.frame import Frame
from perception.tracking.blobs.kalman import Kalman
from perception.tracking.blobs.layout import Fitter, Layout, certainty
from perception.tracking.blobs.skin import Segmented, SkinModel
from perception.tracking.crop import Crop

_PLAIN, _FAINT = -1.0, -3.5
"""Likenesses. Under the first the layout is in doubt, and under the second it is not used."""
_PATIENCE = 1.5
"""Seconds for which colour alone may hold a face, through a profile or behind a hand."""
_REVIEW, _DISPROVED, _CHANCES = 0.5, -1.0, 3
"""Every so many seconds, a certainty under the second number spends one of a face's chances."""
_STILL = 0.8
"""A blob's centre wavers by fewer centimetres than this."""
_SMALLEST_CENTIMETRE = 1.0
_MOST_ROLL = 75


class Sighting(NamedTuple):
    """One face in one picture. Unless it is `clear`, its features could not be made out."""

    track: int
    layout: Layout
    skin: Segmented
    clear: bool

    @property
    def next_crop(self) -> Crop:
        return self.layout.crop


class Follower:
    """The skin blob says where the face has gone, and the layout corrects that when it can.

    `proof` is the greatest certainty that it has had.
    """

    def __init__(self, track: int, picture: Picture, layout: Layout, proof: float) -> None:
        self.track, self.layout, self.proof = track, layout, proof
        frame = layout.frame
        self._fitter, self.model = Fitter(), SkinModel(picture, frame)
        self._centre = Kalman(frame.origin, noise=0.15, wander=0.8)
        self._box = Kalman(layout.size * abs(frame.centimetre), noise=0.35, wander=0.8)
        self._anchor: complex | None = None
        self._doubt = self._since_review = 0.0
        self._chances = _CHANCES

    def follow(self, picture: Picture, elapsed: float) -> Sighting | None:
        """None once the face is lost."""
        last = self.layout.frame
        if not (skin := self.model.segment(picture, last)):
            return None
        expected = self._with_blob(last, skin)
        seen = self._fitter.from_near(picture, expected)
        if seen.likeness < _PLAIN:
            again = self._fitter.from_afar(picture, last)
            seen = max(seen, again, key=lambda layout: layout.likeness)

        clear = seen.likeness >= _PLAIN
        self._doubt = max(self._doubt - elapsed, 0) if clear else self._doubt + elapsed
        if seen.likeness < _FAINT:
            if skin.blob is None:
                return None
            seen = self.layout._replace(frame=expected)
        elif skin.centre is not None:
            self._anchor = seen.frame.place(skin.centre)
        self._review(picture, seen.frame, elapsed)
        if self._doubt > _PATIENCE or not self._chances or not possible(picture, seen):
            return None
        if clear:
            self.model.adapt(elapsed)
        self.layout = self._filtered(seen, elapsed)
        return Sighting(self.track, self.layout, skin, clear)

    def _with_blob(self, frame: Frame, skin: Segmented) -> Frame:
        """The frame, moved so that the blob lies in it where it last did."""
        if skin.centre is None or self._anchor is None:
            return frame
        shift = frame.place(skin.centre) - self._anchor
        return frame.moved(shift.real, shift.imag) if abs(shift) > _STILL else frame

    def _review(self, picture: Picture, frame: Frame, elapsed: float) -> None:
        self._since_review += elapsed
        if self._since_review >= _REVIEW:
            odds, self._since_review = certainty(picture, frame), 0.0
            self.proof = max(self.proof, odds)
            self._chances = self._chances - 1 if odds < _DISPROVED else _CHANCES

    def _filtered(self, seen: Layout, elapsed: float) -> Layout:
        unit = abs(seen.frame.centimetre)
        return seen._replace(
            frame=seen.frame._replace(origin=self._centre(seen.frame.origin, elapsed, unit)),
            size=self._box(seen.size * unit, elapsed, unit) / unit,
        )


def possible(picture: Picture, layout: Layout) -> bool:
    """Whether a face could have this place, size and roll, and be seen."""
    frame, (height, width) = layout.frame, picture.shape[:2]
    middle = frame.pixel(layout.middle)
    return (
        0 < middle.real < width
        and 0 < middle.imag < height
        and _SMALLEST_CENTIMETRE < abs(frame.centimetre) < max(width, height) / 10
        and abs(frame.roll) < _MOST_ROLL
    )
