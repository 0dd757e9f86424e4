"""A scene's `[tracking]`, and the options that stand for it, in perception's terms."""

from argparse import Namespace
from contextlib import suppress
from typing import Final

from msgspec.structs import replace

from avatar.errors import UsageError
from avatar.scene.schema import Tracking
from avatar.scene.spelling import not_one_of
from perception.methods import Methods, check_methods
from perception.names import CLASSIFIERS, LIVENESS, MOUTH_CLASSIFIERS, TRACKERS, VALENCE_CLASSIFIERS

CHOICES: Final = {
    "tracker": TRACKERS,
    "classifier": CLASSIFIERS,
    "valence": VALENCE_CLASSIFIERS,
    "mouth": MOUTH_CLASSIFIERS,
    "liveness": LIVENESS,
}
DEFAULT_TRACKING: Final = Tracking()


def tracking_of(options: Namespace, under: Tracking = DEFAULT_TRACKING) -> Tracking:
    """`under`, with each option that was given in its key's place."""
    given = {key: getattr(options, key, None) for key in Tracking.__struct_fields__}
    tracking = replace(under, **{key: value for key, value in given.items() if value is not None})
    check_tracking(tracking)
    return tracking


def check_tracking(tracking: Tracking) -> None:
    """Raise `MienError` for an unknown name, or for methods that the tracker cannot serve."""
    for key, names in CHOICES.items():
        if (name := getattr(tracking, key)) not in names:
            raise not_one_of(f"tracking.{key}", name, names)
    if tracking.tracker == DEFAULT_TRACKING.tracker:
        return
    if tracking.person is not None:
        raise UsageError(f"a person's profile needs the {DEFAULT_TRACKING.tracker} tracker")
    try:
        check_methods(
            tracking.tracker, Methods(tracking.classifier, tracking.valence, tracking.mouth)
        )
    except ValueError as error:
        raise UsageError(str(error)) from error


def usable(tracking: Tracking, key: str) -> tuple[str, ...]:
    """The choices for one key that go with the others."""
    names = []
    for name in CHOICES[key]:
        with suppress(UsageError):
            check_tracking(replace(tracking, **{key: name}))
            names.append(name)
    return tuple(names)
