"""Readings with a voice, made by hand."""

from dataclasses import replace

from perception.names import VISEMES
from perception.reading import NO_PICTURE, Reading, Voice
from readings import a_face, a_reading


def a_voice(level=0.5, **visemes):
    return Voice(level, dict.fromkeys(VISEMES, 0.0) | visemes)


def sound_alone(time=0.5, **visemes):
    return Reading(time, (), (), NO_PICTURE, voice=a_voice(**visemes))


def a_speaker(speaking=1.0, face=None, time=0.5, events=(), **visemes):
    face = replace(face or a_face(), speaking=speaking)
    return replace(a_reading(face, time=time, events=events), voice=a_voice(**visemes))
