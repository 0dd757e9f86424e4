"""One mouth from the camera and the voice, on real faces: `python -m benchmarks.fusion`.

Each clip is read twice, with and without the voice. A covered mouth is compared with what the
camera sees in the same clip with no cover.
"""

import argparse
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from scipy.ndimage import label

from avatar.runtime.hearing import Hearing
from avatar.sources.sound import SoundUse
from avatar.sources.video import read_video
from benchmarks.harness import print_table
from perception import Emotion, Face, Perceiver, Voice
from perception.apertures import lip_gap
from perception.reading import Picture
from workshop.data import data_path
from workshop.faces.covers import COVERS

_SECONDS, _SIDE = 12, 480
_SHUT = 0.1
"""Centimetres between lips that count as shut."""
_ACTED = {
    "NEU": Emotion.NEUTRAL, "HAP": Emotion.JOY, "ANG": Emotion.ANGER,
    "DIS": Emotion.DISGUST, "SAD": Emotion.SADNESS, "FEA": Emotion.FEAR,
}  # fmt: skip
_STARTLED = {Emotion.FEAR, Emotion.SURPRISE}
"""An actor's fear that is read as surprise comes from the brows, and not from speech."""
_TALKERS = {"d11": "A child", "d20": "A man", "d10": "A woman who mimes", "d12": "A man who sings"}
_LISTENERS = ("d0", "d3", "d9", "d14", "d18", "d19")
_SILENT = ("pyfeat_neutral_to_smile.mp4", "pexels_group_dim_720p.mp4", "intel_headpose_male.gif")
_HANDS = {"pexels_woman_crying_hand.mp4": (2.7, 5.5), "intel_asl_bird.mkv": (0.6, 1.3)}
"""The seconds between which a real hand covers the mouth."""


class FilmedClip(NamedTuple):
    """The start of a video, with what is heard at each frame."""

    images: list[Picture]
    times: list[float]
    voices: list[Voice]

    @property
    def speech(self) -> np.ndarray:
        return np.array([voice.activity > 0.7 for voice in self.voices])


def load(path: Path, sound: Path | None = None) -> FilmedClip:
    """`sound` is another file, whose sound replaces the video's."""
    frames = list(islice(read_video(path, lambda: SoundUse.HEAR), 30 * _SECONDS))
    times = [frame.seconds for frame in frames]
    carriers = read_video(sound, lambda: SoundUse.HEAR) if sound else frames
    sounds = [each.shifted(frame.seconds) for frame in carriers for each in frame.sound or ()]
    hearing = Hearing()
    voices = [hearing.of_file(() if index else sounds, at) for index, at in enumerate(times)]
    return FilmedClip([frame.image for frame in frames], times, voices)


def main_faces(clip: FilmedClip, *, hear: bool = True, hands: bool = False) -> list[Face | None]:
    perceiver = Perceiver(hands=hands)
    return [
        next(iter(perceiver.process(image, seconds, voice if hear else None).faces), None)
        for image, seconds, voice in zip(*clip, strict=True)
    ]


def covered(clip: FilmedClip, kinds: Sequence[str], seed: int) -> Iterator[FilmedClip]:
    """The clip with each kind of cover, which follows the face from the first frame."""
    perceiver, faces = Perceiver(), []
    for image, seconds in zip(clip.images, clip.times, strict=True):
        perceiver.process(image, seconds)
        faces.append(perceiver.measurement())
    for kind in kinds:
        cover, images = COVERS[kind](seed), [image.copy() for image in clip.images]
        for image, face in zip(images, faces, strict=True):
            if face:
                cover(image, face.aligned)
        yield clip._replace(images=images)


def _each(faces: Sequence[Face | None], measure: Callable[[Face], float]) -> np.ndarray:
    return np.array([measure(face) if face else 0.0 for face in faces])


def gaps(faces: Sequence[Face | None]) -> np.ndarray:
    return _each(faces, lambda face: lip_gap(face.blendshapes))


def _speaks(faces: Sequence[Face | None]) -> np.ndarray:
    return _each(faces, lambda face: face.speaking > 0.5)


def _share(flags: np.ndarray) -> str:
    return f"{np.mean(flags):.0%}" if len(flags) else "-"


def _correlation(one: np.ndarray, other: np.ndarray) -> float:
    return float(np.corrcoef(one, other)[0, 1]) if one.std() and other.std() else 0.0


def _shut_on_closures(clip: FilmedClip, faces: Sequence[Face | None]) -> str:
    """Of the runs of frames in which a `pp` is heard, those in which the lips meet."""
    runs, count = label([voice.visemes["pp"] > 0.5 for voice in clip.voices])
    return f"{sum(gaps(faces)[runs == run].min() < _SHUT for run in range(1, count + 1))}/{count}"


def talker_row(clip: FilmedClip, acted: Emotion | None) -> list[str]:
    seen, fused = main_faces(clip, hear=False), main_faces(clip)
    # The shift, in frames, at which the two openings agree best.
    lag = max(range(-3, 4), key=lambda n: _correlation(np.roll(gaps(seen), n), gaps(fused)))
    meant = _STARTLED if acted in _STARTLED else {acted or Emotion.JOY}
    named = {Emotion.NEUTRAL, *meant}
    cells = [_share(_speaks(fused)[clip.speech]), str(lag)]
    for measure in (
        partial(_shut_on_closures, clip),
        lambda faces: _share(_each(faces, lambda face: face.emotion in meant)),
        lambda faces: _share(_each(faces, lambda face: face.emotion not in named)),
    ):
        cells.append(f"{measure(seen)} → {measure(fused)}")
    return cells


def listener_row(clip: FilmedClip) -> list[str]:
    pairs = [
        (seen, fused)
        for seen, fused in zip(main_faces(clip, hear=False), main_faces(clip), strict=True)
        if seen and fused
    ]
    changes = np.array(
        [max(abs(b.blendshapes[name] - x) for name, x in a.blendshapes.items()) for a, b in pairs]
    )
    return [
        _share(_speaks([fused for _, fused in pairs])),
        _share(changes > 0.05),
        f"{changes.max():.2f}",
        _share(np.array([seen.emotion != fused.emotion for seen, fused in pairs])),
    ]


def cover_rows(clips: Sequence[FilmedClip]) -> Iterator[list[str]]:
    truths = [gaps(main_faces(clip, hear=False)) for clip in clips]
    speech = np.concatenate([clip.speech for clip in clips])
    versions = [covered(clip, list(COVERS), seed) for seed, clip in enumerate(clips)]
    for kind, *hidden in zip(COVERS, *versions, strict=True):
        seen, fused = ([main_faces(each, hear=hear) for each in hidden] for hear in (False, True))
        faces = [face for run in fused for face in run]
        before, after = (
            np.mean(
                [_correlation(gaps(run), truth) for run, truth in zip(runs, truths, strict=True)]
            )
            for runs in (seen, fused)
        )
        found = _share(_each(faces, bool))
        yield [kind, found, _share(_speaks(faces)[speech]), f"{before:.2f} → {after:.2f}"]


def hand_rows(speech: Path) -> Iterator[list[str]]:
    for name, (start, end) in _HANDS.items():
        clip = load(data_path(f"video/{name}"), speech)
        during = clip.speech & [start <= seconds <= end for seconds in clip.times]
        runs = (main_faces(clip, hands=hands) for hands in (False, True))
        yield [name, *(_share(_speaks(faces)[during]) for faces in runs)]


def pair_row(speaker: FilmedClip, other: FilmedClip) -> list[str]:
    """The two side by side, with the first one's sound. The other is the main face."""
    perceiver, chosen = Perceiver(max_faces=2), []
    for image, seconds, voice, beside in zip(*speaker, other.images, strict=False):
        both = np.hstack([cv2.resize(each, (_SIDE, _SIDE)) for each in (beside, image)])
        both[:, _SIDE:] *= bool(seconds)
        faces = perceiver.process(both, seconds, voice).faces
        if voice.activity > 0.7 and len(faces) == 2:
            chosen.append([each.speaking > 0.5 for each in sorted(faces, key=lambda f: -f.box.x)])
    return [_share(column) for column in np.transpose(chosen)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("speech", type=Path, help=f"a sound file of somebody else, who talks for {_SECONDS} s")
    add("examples", type=Path, help="the folder of LivePortrait's driving clips")
    options = parser.parse_args()

    def example(stem: str, sound: Path | None = None) -> FilmedClip:
        return load(options.examples / f"{stem}.mp4", sound)

    acted = {
        emotion: load(data_path(f"crema-d/clips/1001_DFA_{code}_XX.flv"))
        for code, emotion in _ACTED.items()
    }
    print_table(
        ("Own voice", "Speaking", "Lag", "Lips shut", "Acted emotion, or joy", "Other emotions"),
        chain(
            ([f"{who} (`{s}`)", *talker_row(example(s), None)] for s, who in _TALKERS.items()),
            ([f"CREMA-D, {each}", *talker_row(clip, each)] for each, clip in acted.items()),
        ),
    )
    listeners = [data_path(f"video/{name}") for name in _SILENT]
    listeners += [options.examples / f"{stem}.mp4" for stem in _LISTENERS]
    print_table(
        ("Another's voice", "Speaking", "Moved by 0.05", "Largest change", "Emotion changed"),
        ([path.stem, *listener_row(load(path, options.speech))] for path in listeners),
    )
    child, man = example("d11"), example("d20")
    print_table(
        ("Cover", "Face found", "Speaking", "r with the uncovered lip gap"),
        cover_rows([child, man, acted[Emotion.NEUTRAL]]),
    )
    print_table(("A real hand", "Speaking", "With hands on"), hand_rows(options.speech))
    others = {
        "talks too": (man, child),
        "pulls faces": (example("d18"),) * 2,
        "is masked": (next(covered(example("d9"), ["mask"], 0)),) * 2,
    }
    print_table(
        ("Speaker, beside one who", "Speaker has the voice", "The other has it"),
        (
            [f"{who}: {doing}", *pair_row(speaker, other)]
            for doing, pair in others.items()
            for who, speaker, other in zip(("d11", "d20"), (child, man), pair, strict=True)
        ),
    )


if __name__ == "__main__":
    main()
