"""A face's coordinate frame in the image plane. Points are complex, as in `perception.crop`."""

import cmath
import math
from typing import NamedTuple

import cv2
import numpy as np

from perception.crop import SquareCrop
from perception.reading import Picture


class FaceFrame(NamedTuple):
    """A similarity transform from a face's own axes to the image.

    The axes are centimetres from between the eyes, x to the right and y down. `origin` is that
    point's pixel, and `centimetre` is one centimetre along the eyes, in pixels.
    """

    origin: complex
    centimetre: complex

    def to_image(self, point: complex) -> complex:
        return self.origin + point * self.centimetre

    def to_face(self, pixel: complex) -> complex:
        return (pixel - self.origin) / self.centimetre

    def moved(self, x: float, y: float, log_scale: float = 0, angle: float = 0) -> FaceFrame:
        """Shifted along its own axes, scaled by a logarithm and rotated by radians."""
        centimetre = self.centimetre * cmath.exp(complex(log_scale, angle))
        return FaceFrame(self.to_image(complex(x, y)), centimetre)

    def zoomed(self, factor: float) -> FaceFrame:
        """The same frame, in the image enlarged by `factor`."""
        return FaceFrame(factor * self.origin, factor * self.centimetre)

    def step_to(self, other: FaceFrame) -> tuple[float, float, float, float]:
        """What `moved` takes to reach another frame."""
        shift, change = self.to_face(other.origin), cmath.log(other.centimetre / self.centimetre)
        return shift.real, shift.imag, change.real, change.imag

    @property
    def roll(self) -> float:
        """In degrees, as `Head` has it."""
        return -math.degrees(cmath.phase(self.centimetre))


class SamplingWindow(NamedTuple):
    """An upright square on a face: its centre and side in centimetres, and its side in samples."""

    centre: complex
    span: float
    samples: int

    def crop(self, frame: FaceFrame) -> SquareCrop:
        return SquareCrop(frame.to_image(self.centre), self.span * frame.centimetre)

    def cut(self, image: Picture, frame: FaceFrame) -> Picture:
        """Resample the window. 2x2 supersampling keeps noise and fine patterns out."""
        fine = np.empty((2 * self.samples, 2 * self.samples, 3), np.uint8)
        self.crop(frame).cut(image, fine)
        return np.asarray(cv2.resize(fine, None, None, 0.5, 0.5, cv2.INTER_AREA))

    @property
    def step(self) -> float:
        """Centimetres from one sample to the next."""
        return self.span / self.samples

    def to_face(self, sample: complex) -> complex:
        """From a column and row to centimetres."""
        return self.centre + (sample - (self.samples - 1) * (0.5 + 0.5j)) * self.step

    def to_sample(self, point: complex) -> complex:
        return (point - self.centre) / self.step + (self.samples - 1) * (0.5 + 0.5j)

    def grid(self) -> np.ndarray:
        """The position of every sample in centimetres, row after row."""
        along = np.arange(self.samples) - (self.samples - 1) / 2
        return np.asarray(self.centre + self.step * (along + 1j * along[:, None]).ravel())
