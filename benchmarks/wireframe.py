"""The `wireframe` tracker's motion units and emotions on rendered people, beside `mesh`'s."""

import numpy as np

from perception import Emotion
from perception.features.units import MOTION_UNITS
from workshop.faces import acting
from workshop.faces.acting import Act
from workshop.faces.casting import Cast, cast_member
from workshop.faces.sequences import REST, Cue, Setting, film, perform
from workshop.faces.studio import open_studio
from workshop.fitting.examples import Examples
from workshop.fitting.wireframe_shape import true_units

_RATE = 15
_SIZE = (256, 256)
_SPAN = 34
_HOLD = 11 / _RATE
_EMOTIONS = list(Emotion)


def filmed(cast: Cast, number: int) -> Examples:
    """Rest, each emotion with rest after it, speech, and two pulled faces with the head turned.

    `asked` is the emotion's index in the last frame that shows it, and otherwise -1.
    """
    person, rng = cast_member(cast, number)
    cues = [Cue(REST, _HOLD)]
    for index in rng.permutation(6):
        emotion, strength = _EMOTIONS[index], rng.uniform(0.7, 1)
        act = Act(acting.emotion(rng, emotion, strength), emotion, strength)
        cues += [Cue(act, _HOLD), Cue(REST, _HOLD)]
    labelled = cues[1:]
    cues.append(Cue(REST, 1, talking=True))
    for _ in range(2):
        cues.append(Cue(acting.play(rng), _HOLD, angles=tuple(rng.uniform(-1, 1, 3) * (25, 12, 8))))
    moments = perform(rng, cues, _RATE)
    asked = np.full(len(moments), -1)
    for place, cue in enumerate(labelled, 2):
        asked[round(place * _HOLD * _RATE) - 1] = _EMOTIONS.index(cue.act.emotion)

    studio = open_studio(_SIZE)
    studio.seat(person)
    setting = Setting.webcam(rng, _SIZE)._replace(span=_SPAN)
    units = [true_units(person.posed(moment.weights) - person.vertices) for moment in moments]
    return {
        "pictures": np.array([list(film(rng, studio, moments, setting))]),
        "units": np.array([units])[..., : len(MOTION_UNITS)],
        "angles": np.array([[moment.angles for moment in moments]]),
        "asked": asked[None],
    }
