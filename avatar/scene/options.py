"""Laying the command line's options over a scene."""

from argparse import Namespace

from avatar.errors import MienError, UsageError
from avatar.scene.appearance import parse_background
from avatar.scene.editing import changed
from avatar.scene.loading import load_scene
from avatar.scene.schema import Scene, Tracking
from avatar.scene.settings import settings_of
from avatar.scene.validation import check_outputs, check_tracking


def apply_options[S: Scene](scene: S, options: Namespace) -> S:
    """The scene with the value of each setting whose option was given."""
    for setting in settings_of(type(scene)).values():
        if (value := getattr(options, setting.dest, None)) is not None:
            scene = setting.set(scene, value)
    check_tracking(scene.tracking)
    check_outputs(scene)
    return scene


def tracking_of(options: Namespace) -> Tracking:
    """The tracking that a command with no scene file is asked for."""
    return apply_options(Scene(), options).tracking


def chosen_scene(options: Namespace) -> Scene:
    """The scene that `--scene` names, or the default, under all the options."""
    scene = Scene() if options.scene is None else load_scene(options.scene)
    if options.background is not None:
        try:
            parse_background(options.background, "--background")
        except MienError as error:
            raise UsageError(str(error)) from error
    scene = apply_options(scene, options)
    # These options stand for two settings each.
    if mode := getattr(options, "window_mode", None):
        outputs = {"headless": mode == "headless", "fullscreen": mode == "fullscreen"}
        scene = changed(scene, outputs=outputs)
    if options.avatar is not None:
        scene = changed(scene, cast=())
    if getattr(options, "no_overlays", False):
        scene = changed(scene, overlays=(), speech={"captions": "never"})
    return scene


def input_files(options: Namespace, scene: Scene) -> list[str]:
    """The names that may be the scene's files, which no output may replace."""
    names = [options.scene]
    for setting in settings_of(type(scene)).values():
        if setting.is_file:
            value = setting.get(scene)
            names += value if isinstance(value, tuple) else [value]
    return [name for name in names if isinstance(name, str)]
