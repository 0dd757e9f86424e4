"""Laying the command line's options over a scene."""

from argparse import Namespace
from typing import Any

from avatar.errors import MienError, UsageError
from avatar.scene.appearance import background
from avatar.scene.editing import changed
from avatar.scene.loading import check_outputs, load_scene
from avatar.scene.schema import Scene
from avatar.scene.tracking import tracking_of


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
    outputs = given("size", "osc", "record", "take", "mirrored", "log")
    outputs |= given("display", "webcam", "preferential")
    if screen := getattr(options, "screen", None):
        outputs |= {"headless": screen == "headless", "fullscreen": screen == "fullscreen"}
    scene = changed(
        scene,
        **given("behaviour", "exaggeration", "background", "watchdog", character="avatar"),
        camera=given("source", "rotate", "wait", "loop"),
        tracking=tracking_of(options, scene.tracking),
        outputs=outputs,
        speech=given("voice"),
        control=given("listen"),
    )
    if getattr(options, "avatar", None) is not None:
        scene = changed(scene, cast=())
    check_outputs(scene)
    if getattr(options, "no_overlays", False):
        return changed(scene, overlays=(), speech={"captions": "never"})
    return scene


def files_read(options: Namespace, scene: Scene) -> list[str]:
    """The names that may be the scene's files, which no output may replace."""
    names = (options.scene, scene.character, *scene.cast, scene.background)
    return [name for name in names if isinstance(name, str)]
