"""Laying the command line's options over a scene."""

from argparse import Namespace
from typing import Any

from msgspec.structs import replace

from avatar.app.scene.dressing import background
from avatar.app.scene.reading import load_scene
from avatar.app.scene.schema import Scene
from avatar.errors import MienError, UsageError


def chosen_scene(options: Namespace) -> Scene:
    """The scene that `--scene` names, or the default, with each option given in its key's place."""
    scene = Scene() if options.scene is None else load_scene(options.scene)

    def given(*keys: str, **renamed: str) -> dict[str, Any]:
        names = {key: key for key in keys} | renamed
        values = {key: getattr(options, name, None) for key, name in names.items()}
        return {key: value for key, value in values.items() if value is not None}

    if options.background is not None:
        try:
            background(options.background, "--background")
        except MienError as error:
            raise UsageError(str(error)) from error
    outputs = given("size", "osc", "record", "take", "mirrored")
    if screen := getattr(options, "screen", None):
        outputs |= {"headless": screen == "headless", "fullscreen": screen == "fullscreen"}
    scene = replace(
        scene,
        **given("behaviour", "exaggeration", "background", character="avatar"),
        outputs=replace(scene.outputs, **outputs),
        speech=replace(scene.speech, **given("voice")),
    )
    if getattr(options, "no_overlays", False):
        return replace(scene, overlays=(), speech=replace(scene.speech, captions="never"))
    return scene


def files_read(options: Namespace, scene: Scene) -> list[str]:
    """The names that may be the scene's files, which no output may replace."""
    names = (options.scene, scene.character, scene.background)
    return [name for name in names if isinstance(name, str)]
