"""From a scene's words for colours, backgrounds and lights to the renderer's `Look`."""

from dataclasses import replace
from pathlib import Path
from typing import Final

from PIL import ImageColor

from avatar.errors import MienError
from avatar.render import look
from avatar.scene.schema import LightSettings, Scene
from avatar.scene.spelling import not_one_of

_BACKGROUNDS: Final[dict[str, look.Background]] = {
    "curtain": look.Curtain(),
    "transparent": look.Transparent(),
    "green": look.Plain((0.0, 1.0, 0.0)),
}


def look_of(scene: Scene) -> look.Look:
    """The scene's background, lights and framing."""
    usual, lights = look.Look(), scene.lights
    return look.Look(
        background(scene.background, "background"),
        _light(usual.key, lights.key, "lights.key"),
        _light(usual.fill, lights.fill, "lights.fill"),
        _light(usual.rim, lights.rim, "lights.rim"),
        scene.framing.zoom,
        scene.framing.offset,
    )


def is_transparent(scene: Scene) -> bool:
    """Whether nothing stands behind the character."""
    return isinstance(background(scene.background, "background"), look.Transparent)


def is_for_keying(scene: Scene) -> bool:
    """Whether the background is there to be replaced: transparent, or a green or a blue screen."""
    behind = background(scene.background, "background")
    if not isinstance(behind, look.Plain):
        return isinstance(behind, look.Transparent)
    (red, *_), (_, second, strongest) = behind.colour, sorted(behind.colour)
    return red < strongest and strongest > 0.6 and second < 0.4 * strongest


def names_a_picture(value: str) -> bool:
    """Whether a background is a file. Of colours only the likes of hsl(0, 0.5%, 0%) have a dot."""
    return bool(Path(value).suffix) and not value.endswith(")")


def background(value: str | tuple[str, str], place: str) -> look.Background:
    """A word, a colour, a picture's path, or the two colours of a gradient from the top down."""
    if not isinstance(value, str):
        return look.Gradient(_colour(value[0], place), _colour(value[1], place))
    if names_a_picture(value):
        return look.BackgroundImage(Path(value))
    return _BACKGROUNDS.get(value.lower()) or look.Plain(_colour(value, place, *_BACKGROUNDS))


def _colour(text: str, place: str, *other_words: str) -> look.Colour:
    try:
        red, green, blue = (min(1.0, each / 255) for each in ImageColor.getrgb(text)[:3])
    except ValueError:
        hint = [*other_words, "a CSS colour such as '#203040'"]
        raise not_one_of(place, text, [*other_words, *ImageColor.colormap], hint) from None
    return red, green, blue


def _light(usual: look.Light, lamp: LightSettings, place: str) -> look.Light:
    colour = usual.colour if lamp.colour is None else _colour(lamp.colour, f"{place}.colour")
    strength = usual.strength if lamp.strength is None else lamp.strength
    try:
        return replace(
            usual, direction=lamp.direction or usual.direction, colour=colour, strength=strength
        )
    except MienError:
        raise MienError(f"{place}.direction must be finite and not all zero") from None
