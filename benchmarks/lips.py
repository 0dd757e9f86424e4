"""Whether characters' lips meet on p, b and m: `python -m benchmarks.lips [AVATAR...]`.

The speech is Piper's, which knows when each phoneme is. The gap is that between the lips of the
character's mesh, as a share of the gap that `aa` makes there.
"""

import argparse
import threading
from collections.abc import Iterator, Sequence
from contextlib import closing
from functools import reduce
from typing import Final

import numpy as np

from avatar.behaviour.expressions import force_emotions
from avatar.behaviour.mirror import MirrorBehaviour
from avatar.behaviour.script import SpeechLine
from avatar.behaviour.speech.lipsync import VISEME_RATE, SpeechPlayer
from avatar.behaviour.speech.utterance import SAMPLE_RATE, Utterance
from avatar.behaviour.speech.voice import PiperVoice
from avatar.rig import Pose, character_names, load_character
from avatar.rig.face_geometry import lip_gaps
from avatar.rig.retargeting import FaceRetargeter
from avatar.scene.schema import Speech
from avatar.voice_animation import keep_closure
from perception.listener import DELAY, Listener
from perception.names import VISEMES, VOWELS, Emotion
from perception.reading import NO_PICTURE, Reading

LINES: Final = (
    "My brother bought a map of the harbour, and a pair of amber buttons.",
    "Maybe the puppy is happy to be at home before supper.",
    "Some people remember every number in the big blue book.",
    "A paper boat came past the farmer's barn in the middle of May.",
    "Please put the apples and the bananas in my basket.",
    "The baby made a terrible mess of her warm tomato soup.",
    "Bob is about to open a small shop by the busy market.",
    "Tomorrow morning we may climb up to the summit above the camp.",
)
_READINGS: Final = 30
_SHUT: Final = 0.1
_SLACK: Final = 0.035
"""Seconds by which a frame may miss a phoneme: about what a viewer cannot tell."""

type Frames = list[tuple[float, Pose]]


def spoken(line: SpeechLine, utterance: Utterance, rate: int) -> Frames:
    """The companion's own line, drawn `rate` times a second."""
    player = SpeechPlayer(lambda _: utterance, lambda *_: True)
    times = np.arange(0, len(utterance.lips) / VISEME_RATE, 1 / rate).tolist()
    return [(time, player.update(Pose(), None if time else line, time)) for time in times]


def heard(utterance: Utterance, rate: int) -> Frames:
    """The line as a sound file, drawn `rate` times a second."""
    assert utterance.sound is not None
    sound, listener, mirror = (utterance.sound / 2**15).astype("f"), Listener(), MirrorBehaviour()
    step, skip = SAMPLE_RATE // _READINGS, _READINGS // rate
    pieces = np.split(sound, range(round(DELAY * SAMPLE_RATE), len(sound), step))
    readings = [
        Reading(index / _READINGS, (), (), NO_PICTURE, voice=listener.process(piece, SAMPLE_RATE))
        for index, piece in enumerate(pieces)
    ]
    drawn = (reduce(keep_closure, readings[n : n + skip]) for n in range(0, len(readings), skip))
    return [(each.time, mirror.update(each, each.time)) for each in drawn]


def _spans(lips: np.ndarray, visemes: Sequence[str], least: float) -> Iterator[tuple[float, float]]:
    weights = lips[:, [VISEMES.index(name) for name in visemes]].sum(axis=1)
    edges = np.diff(np.pad(weights > least, 1).astype(int))
    return zip(*(np.flatnonzero(edges == side) / VISEME_RATE for side in (1, -1)), strict=True)


class Lips:
    """One character's lips."""

    def __init__(self, name: str) -> None:
        self.character = load_character(name)
        self._face = face = FaceRetargeter(self.character)
        self._gaps = lip_gaps(
            self.character, face.controls, "jawOpen" if face.arkit_mouth else "aa"
        )
        self._open = self._gap(Pose(vowels={"aa": 1.0}))

    def _gap(self, pose: Pose) -> float:
        weights = self._face.weights(pose)
        return sum(gap * weights.get(name, 0.0) for name, gap in self._gaps.items())

    def score(self, takes: list[tuple[Utterance, Frames]]) -> str:
        """The shares of p, b and m where the lips meet, and of vowels' middles where they part."""
        if not self._open:
            return "no lips found"
        met: list[bool] = []
        parted: list[bool] = []
        for (lips, _), frames in takes:
            times = np.array([time for time, _ in frames])
            gaps = np.array([self._gap(pose) for _, pose in frames]) / self._open
            slack = max(_SLACK, times[1] - times[0])
            for start, end in _spans(lips, ["pp"], 0.99):
                met.append((gaps[(times > start - slack) & (times < end + slack)] < _SHUT).any())
            for start, end in _spans(lips, VOWELS, 0.6):
                parted.append(gaps[np.abs(times - (start + end) / 2).argmin()] > _SHUT)
        return f"{np.mean(met):.0%} / {np.mean(parted):.0%}"


def main() -> None:
    """Print a row for each avatar."""
    parser = argparse.ArgumentParser(prog="python -m benchmarks.lips")
    parser.add_argument("avatars", nargs="*", default=character_names())
    avatars = parser.parse_args().avatars
    lines = [SpeechLine(text, Emotion.NEUTRAL) for text in LINES]
    with closing(PiperVoice(Speech().voice)) as voice:
        voice.prepare(lines, in_background=False)
        voice.wait(threading.Event())
        said = {line: each for line in lines if (each := voice.utterance(line))}
    ways = {
        "Own line": [(each, spoken(line, each, 30)) for line, each in said.items()],
        "Heard": [(each, heard(each, 30)) for each in said.values()],
        "Heard, 10 frames a second": [(each, heard(each, 10)) for each in said.values()],
    }
    ways["Heard, joy forced"] = [
        (each, [(time, force_emotions(pose, {Emotion.JOY: 1.0})) for time, pose in frames])
        for each, frames in ways["Heard"]
    ]
    print(sum(len([*_spans(each.lips, ["pp"], 0.99)]) for each in said.values()), "closures")
    print("| Avatar |", " | ".join(ways), "|")
    for lips in map(Lips, avatars):
        print("|", lips.character.name, "|", " | ".join(map(lips.score, ways.values())), "|")


if __name__ == "__main__":
    main()
