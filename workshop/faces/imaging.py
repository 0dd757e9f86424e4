"""Forming an image of a synthetic person: random lighting, compositing, and a camera's faults."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from perception.crop import SquareCrop
from perception.reading import Floats, Picture
from workshop.faces.occluders import draw_hand
from workshop.faces.renderer import FaceLighting, FaceRenderer, HeadView

_MOUTH = (0, -3.4, 12)


def _unit(*vector: float) -> Floats:
    return (np.array(vector) / np.linalg.norm(vector)).astype(np.float32)


def random_lighting(rng: np.random.Generator) -> FaceLighting:
    """Anything from flat studio light to one hard lamp, overhead or to a side."""
    hardness = rng.uniform(0.1, 0.85)
    warmth = np.exp(rng.normal(0, 0.13) * np.float32([-1, 0, 1]))
    return FaceLighting(
        key=_unit(rng.normal(0, 0.7), rng.normal(0.45, 0.45), rng.uniform(0.35, 1.2)),
        fill=_unit(rng.normal(0, 0.8), rng.normal(0, 0.4), 1),
        key_colour=1.1 * hardness * warmth,
        fill_colour=(1 - hardness) * 0.45 / warmth,
        ambient=(1 - hardness) * np.full(3, 0.6, np.float32),
    )


def render_portrait(
    renderer: FaceRenderer,
    weights: Floats,
    view: HeadView,
    lighting: FaceLighting,
    backdrop: Picture,
) -> Picture:
    """The renderer's person, composited over a backdrop."""
    image = backdrop.copy()
    if renderer.person.long_hair is not None:
        centre = renderer.project((0, -1, -1), view)
        size = np.array([20, 29]) * renderer.size[1] / view.span * 0.9
        outline = ((centre.real, centre.imag), size.tolist(), -view.angles[2])
        cv2.ellipse(image, outline, (190 * renderer.person.long_hair).tolist(), -1, cv2.LINE_AA)
    return composite(image, renderer.draw(weights, view, lighting))


def composite(image: Picture, layer: NDArray[np.uint8]) -> Picture:
    clear = cv2.cvtColor(255 - layer[..., 3], cv2.COLOR_GRAY2BGR)
    behind = cv2.multiply(image, clear, scale=1 / 255)
    return np.asarray(cv2.add(behind, cv2.cvtColor(layer, cv2.COLOR_BGRA2BGR)))


def face_crop(renderer: FaceRenderer, view: HeadView, side: float) -> SquareCrop:
    """A crop of `side` pixels about the rendered face, level with its eyes."""
    level = renderer.project((4, 3.4, 9), view) - renderer.project((-4, 3.4, 9), view)
    return SquareCrop(renderer.project((0, 0.5, 7), view), side * level / abs(level))


def cover_mouth(
    rng: np.random.Generator, image: Picture, renderer: FaceRenderer, view: HeadView
) -> None:
    """Draw a hand, or now and then a cup or a mask, over the mouth of the renderer's person."""
    centimetre = renderer.size[1] / view.span
    cheeks = [renderer.project((x, y, 10.5), view) for x in (-3, 0, 3) for y in (1.5, 7)]
    skin = np.median([image[int(z.imag), int(z.real)] for z in cheeks], axis=0)
    draw_hand(rng, image, renderer.project(_MOUTH, view), centimetre, skin)


@dataclass(frozen=True)
class CameraModel:
    """Image degradation: blur, downscaling, gamma, colour cast, sensor noise and JPEG.

    `blur` is in output pixels, and `noise` in levels of 255.
    """

    scale: float = 1.0
    blur: float = 0.0
    gain: float = 1.0
    gamma: float = 1.0
    tint: tuple[float, float, float] = (1, 1, 1)
    saturation: float = 1.0
    noise: float = 0.0
    quality: int = 95

    @classmethod
    def random(cls, rng: np.random.Generator) -> CameraModel:
        dim = rng.random() < 0.15
        return cls(
            scale=rng.uniform(0.55, 1) if rng.random() < 0.83 else rng.uniform(0.28, 0.55),
            blur=max(rng.normal(0.2, 0.35), 0),
            gain=rng.uniform(0.2, 0.6) if dim else rng.uniform(0.75, 1.3),
            gamma=np.exp(rng.normal(0, 0.2)),
            tint=tuple(np.exp(rng.normal(0, 0.05, 3))),
            saturation=0 if rng.random() < 0.12 else rng.uniform(0.55, 1.2),
            noise=rng.uniform(0, 4.5),
            quality=int(rng.integers(45, 96)),
        )

    def capture(self, rng: np.random.Generator, scene: Picture) -> Picture:
        """The scene as this camera records it."""
        soft = cv2.GaussianBlur(scene, (0, 0), (self.blur + 0.3) / self.scale)
        image = cv2.resize(soft, None, fx=self.scale, fy=self.scale)
        grey = np.tile([0.114, 0.587, 0.299], (3, 1))
        mixing = (grey + self.saturation * (np.diag(self.tint) - grey)) * self.gain
        tones = (255 * np.linspace(0, 1, 256) ** self.gamma).round().astype(np.uint8)
        image = cv2.transform(cv2.LUT(image, tones), mixing)
        grain = rng.standard_normal(image.shape[:2], np.float32) * self.noise
        image = cv2.add(image, cv2.merge([grain] * 3), dtype=cv2.CV_8U)
        _, jpeg = cv2.imencode(".jpg", image, (cv2.IMWRITE_JPEG_QUALITY, self.quality))
        return np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR))
