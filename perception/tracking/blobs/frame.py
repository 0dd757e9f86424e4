"""Where a face is, in the picture's plane. Points are complex numbers, as in `tracking.crop`."""

import cmath
import math
from typing import NamedTuple

import cv2
import numpy as np

from perception.crop import SquareCrop
from perception.reading import Picture


class FaceFrame(NamedTuple):
    """A face's own axes: centimetres from between the eyes, x to the picture's right and y down.

    `origin` is that point's pixel, and `centimetre` is one centimetre along the eyes, in pixels.
    """

    origin: complex
    centimetre: complex

    def to_image(self, place: complex) -> complex:
        return self.origin + place * self.centimetre

    def to_face(self, pixel: complex) -> complex:
        return (pixel - self.origin) / self.centimetre

    def moved(self, x: float, y: float, growth: float = 0, turn: float = 0) -> FaceFrame:
        """Shifted along its own axes, grown by a logarithm and turned by radians."""
        return FaceFrame(
            self.to_image(complex(x, y)), self.centimetre * cmath.exp(complex(growth, turn))
        )

    def step_to(self, other: FaceFrame) -> tuple[float, float, float, float]:
        """What `moved` takes to reach another frame."""
        shift, change = self.to_face(other.origin), cmath.log(other.centimetre / self.centimetre)
        return shift.real, shift.imag, change.real, change.imag

    @property
    def roll(self) -> float:
        """In degrees, as `Head` has it."""
        return -math.degrees(cmath.phase(self.centimetre))


class SamplingWindow(NamedTuple):
    """A level square on a face: its centre and side in centimetres, and its side in samples."""

    centre: complex
    span: float
    samples: int

    def crop(self, frame: FaceFrame) -> SquareCrop:
        return SquareCrop(frame.to_image(self.centre), self.span * frame.centimetre)

    def cut(self, picture: Picture, frame: FaceFrame) -> Picture:
        """Each sample is the mean of four, which keeps noise and fine patterns out."""
        fine = np.empty((2 * self.samples, 2 * self.samples, 3), np.uint8)
        self.crop(frame).cut(picture, fine)
        return np.asarray(cv2.resize(fine, None, None, 0.5, 0.5, cv2.INTER_AREA))

    @property
    def step(self) -> float:
        return self.span / self.samples

    def place(self, sample: complex) -> complex:
        """From a column and row to centimetres."""
        return self.centre + (sample - (self.samples - 1) * (0.5 + 0.5j)) * self.step

    def sample(self, place: complex) -> complex:
        return (place - self.centre) / self.step + (self.samples - 1) * (0.5 + 0.5j)

    def places(self) -> np.ndarray:
        """The place of every sample, row after row."""
        along = np.arange(self.samples) - (self.samples - 1) / 2
        return np.asarray(self.centre + self.step * (along + 1j * along[:, None]).ravel())
