"""Perception of faces and hands: images in, `Reading`s out.

`Perceiver` reads a video frame by frame, and `read_photo` and `read_hands` read one image. `teach`
makes the `Profile` that adapts them to one person.

The layers, each of which imports only earlier ones: the shared vocabulary and geometry (`names`,
`quaternions`, `smoothing`, `reading`, `landmarks`, `apertures`, `visemes`, `geometry`,
`hand_model`, `crop`, `zones`, `methods`); the networks (`litert`, `detection`, `estimator`,
`talking`, `listener`) and `profile`; `features`; `classifiers`; `tracking`; `liveness`, `events`
and `identity`; `hands`; the voice's part in a face (`articulation`, `speaker`, `emotion_gate`,
`fusion`); and the entry points, `perceiver`, `photo`, `shapes` and `refitting`.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from perception.native import LibraryMissing, naming_missing_libraries

if TYPE_CHECKING:
    from perception.listener import Listener
    from perception.names import (
        BLENDSHAPES,
        VISEMES,
        Emotion,
        EventKind,
        HandGesture,
        Mouth,
        OwnExpression,
        Side,
        Valence,
    )
    from perception.perceiver import Perceiver
    from perception.photo import read_hands, read_photo, teach
    from perception.profile import Profile
    from perception.reading import Body, Box, Event, Eyes, Face, Gaze, Hand, Head, Reading, Voice
    from perception.resources import ModelsMissing

__all__ = [
    "BLENDSHAPES",
    "VISEMES",
    "Body",
    "Box",
    "Emotion",
    "Event",
    "EventKind",
    "Eyes",
    "Face",
    "Gaze",
    "Hand",
    "HandGesture",
    "Head",
    "LibraryMissing",
    "Listener",
    "ModelsMissing",
    "Mouth",
    "OwnExpression",
    "Perceiver",
    "Profile",
    "Reading",
    "Side",
    "Valence",
    "Voice",
    "read_hands",
    "read_photo",
    "teach",
]  # fmt: skip

# Lightest first: a name is imported on first use, so that `mien --help` loads no network.
_MODULES = ("names", "reading", "resources", "profile", "listener", "perceiver", "photo")


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'perception' has no attribute {name!r}")
    modules = (import_module(f"perception.{module}") for module in _MODULES)
    with naming_missing_libraries():
        return next(getattr(module, name) for module in modules if hasattr(module, name))
