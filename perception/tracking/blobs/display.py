"""Support maps and ellipses, for showing how a face was seen."""

import cv2
import numpy as np

from perception.reading import Box, Floats, Workings
from perception.tracking.blobs.frame import Frame, Window
from perception.tracking.blobs.growing import Blob, Support
from perception.tracking.blobs.lips import MOUTH, MouthBlob
from perception.tracking.blobs.skin import AROUND, Segmented
from perception.tracking.crop import affine

_SIDE = 112


def _within(support: Support, blob: Blob | None) -> Support:
    mask = np.zeros_like(support)
    if blob:
        cv2.fillPoly(mask, [blob.outline], (1,))
    return support * mask


def _ellipse(blob: Blob, window: Window, frame: Frame) -> Floats:
    pixels = [frame.pixel(window.place(sample)) for sample in blob.ellipse().tolist()]
    return np.array([(pixel.real, pixel.imag) for pixel in pixels], np.float32)


def workings_of(skin: Segmented, mouth: MouthBlob | None) -> Workings:
    """Nothing changes its arguments once they are made, so any thread may call it later."""
    crop = AROUND.crop(skin.frame)
    side = abs(crop.edge)
    corner, step = crop.centre - side * (0.5 + 0.5j), side / _SIDE
    whole, lines = np.zeros((_SIDE, _SIDE), np.uint8), []
    for window, (frame, support, blob) in [(AROUND, skin), *([(MOUTH, mouth)] if mouth else [])]:
        across = window.step * frame.centimetre / step
        first = (frame.pixel(window.place(0j)) - corner) / step - (0.5 + 0.5j)
        matrix = affine(across, 1j * across, first)
        layer = cv2.warpAffine(_within(support, blob), matrix, whole.shape, flags=cv2.INTER_NEAREST)
        whole = np.maximum(whole, layer).astype(np.uint8)
        lines += [_ellipse(blob, window, frame)] if blob else []
    return Workings(tuple(lines), whole, Box(corner.real, corner.imag, side, side))
