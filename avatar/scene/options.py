"""Laying the command line's options over a scene."""

from argparse import Namespace

from avatar.errors import UsageError
from avatar.scene.schema import DEFAULT_TRACKING, Scene, Tracking
from avatar.scene.settings import settings_of
from perception.methods import Methods, check_methods


def apply_options[S: Scene](scene: S, options: Namespace) -> S:
    """The scene with the value of each setting whose option was given."""
    for setting in settings_of(type(scene)).values():
        if (value := getattr(options, setting.dest, None)) is not None:
            scene = setting.set(scene, value)
    check_tracking(scene.tracking)
    return scene


def check_tracking(tracking: Tracking) -> None:
    """Raise `UsageError` for methods or a profile that the tracker cannot serve."""
    if tracking.tracker == DEFAULT_TRACKING.tracker:
        return
    if tracking.person is not None:
        raise UsageError(f"a person's profile needs the {DEFAULT_TRACKING.tracker} tracker")
    methods = Methods(tracking.classifier, tracking.valence, tracking.mouth)
    try:
        check_methods(tracking.tracker, methods)
    except ValueError as error:
        raise UsageError(str(error)) from error


def tracking_of(options: Namespace) -> Tracking:
    """The tracking that a command with no scene file is asked for."""
    return apply_options(Scene(), options).tracking


def input_files(options: Namespace, scene: Scene) -> list[str]:
    """The names that may be the scene's files, which no output may replace."""
    names = [options.scene]
    for setting in settings_of(type(scene)).values():
        if setting.is_file:
            value = setting.get(scene)
            names += value if isinstance(value, tuple) else [value]
    return [name for name in names if isinstance(name, str)]
