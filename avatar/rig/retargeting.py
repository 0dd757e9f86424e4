"""One line that tells a user what Mien found in their avatar."""

from collections.abc import Mapping
from typing import Final

import numpy as np
from numpy.typing import NDArray

from avatar.rig.character import Character
from avatar.rig.controls import find_controls
from avatar.rig.expressions import (
    BLINKS,
    EMOTION_PRESETS,
    LOOKS,
    OPENNESS,
    Expression,
    LookAt,
    RangeMap,
    apply_overrides,
    shapes_to_vowels,
    vowels_to_shapes,
)
from avatar.rig.geometry import euler_matrix
from avatar.rig.pose import VOWELS, Pose
from perception.names import BLENDSHAPES, Emotion
from perception.reading import FULL_LOOK, Floats


def shape_weights(pose: Pose) -> dict[str, float]:
    """The pose's shapes, with each eye's gaze added to the `eyeLook` ones."""
    shapes = dict(pose.shapes)
    left, right = pose.eyes
    for side, yaw, pitch in (("Left", left.yaw, left.pitch), ("Right", -right.yaw, right.pitch)):
        outward, down = yaw / FULL_LOOK, pitch / FULL_LOOK
        for way, amount in (("Out", outward), ("In", -outward), ("Down", down), ("Up", -down)):
            name = f"eyeLook{way}{side}"
            shapes[name] = min(1.0, shapes.get(name, 0.0) + max(0.0, amount))
        # These two also move the lids, and would prise a blink open or push it too far.
        for way in ("Down", "Up"):
            shapes[f"eyeLook{way}{side}"] *= 1 - shapes.get(f"eyeBlink{side}", 0.0)
    return shapes


# MERGED from avatar.rig.face:
# From a pose to the controls that one character's face has.
#
# The mouth, the lids, the gaze and the emotions each use the best that there is: ARKit shapes, else
# VRM presets, else bones. Never two at once, which would move the same skin twice.

_PRESETS_FOR_EMOTION: Final[Mapping[Emotion, tuple[Mapping[str, float], ...]]] = {
    Emotion.JOY: ({"happy": 1.0}, {"relaxed": 1.0}),
    Emotion.SURPRISE: ({"surprised": 1.0},),
    Emotion.DISGUST: ({"disgust": 1.0}, {"angry": 0.65, "sad": 0.35}, {"angry": 0.7}),
    Emotion.ANGER: ({"angry": 1.0},),
    Emotion.SADNESS: ({"sad": 1.0},),
    Emotion.FEAR: ({"fear": 1.0}, {"surprised": 0.55, "sad": 0.45}, {"sad": 0.7}),
}
"""The presets that can play each emotion, best first."""

_MIN_PRESET_WEIGHT: Final = 0.02
_SMILE_STARTS: Final = 0.25
_JAW_DEGREES: Final = 18.0
_FULL_LOOK: Final = RangeMap(FULL_LOOK, 1.0)
_BY_PRESETS: Final = LookAt(False, _FULL_LOOK, _FULL_LOOK, _FULL_LOOK, _FULL_LOOK)


class FaceRetargeter:
    """Drives one character's face. `controls` holds all that it has, by name."""

    def __init__(self, character: Character) -> None:
        self.controls = find_controls(character)
        has, bones = self.controls.keys(), character.skeleton.bones.keys()
        self.arkit_emotions = "mouthSmileLeft" in has and bool(
            has & {"browInnerUp", "browDownLeft"}
        )
        self.arkit_mouth = "jawOpen" in has
        self.arkit_lids = has >= {"eyeBlinkLeft", "eyeBlinkRight"}
        self.arkit_gaze = "eyeLookInLeft" in has
        self.jaw_bone = "jaw" in bones and not has & {"jawOpen", "aa"}
        eyes, looks = bones & {"leftEye", "rightEye"}, has & set(LOOKS)
        self._look_at = character.look_at or LookAt()
        if self._look_at.by_bones and not eyes:
            self._look_at = _BY_PRESETS
        elif not self._look_at.by_bones and not looks:
            self._look_at = LookAt(True, *[RangeMap(FULL_LOOK, 8.0)] * 4)
        self.eye_bones = eyes if self._look_at.by_bones and not self.arkit_gaze else set()
        self._moods = {
            emotion: next((way for way in ways if way.keys() <= has), {})
            for emotion, ways in _PRESETS_FOR_EMOTION.items()
        }
        self._is_vrm = bool(character.expressions)
        self._closing = {} if self.arkit_emotions else _blink_overlap(character, self.controls)

    def weights(self, pose: Pose) -> dict[str, float]:
        """How much of each control shows, from 0 to 1. Those that do not are left out."""
        asked = shape_weights(pose)
        moods = self._mood_weights(pose)
        mouth = self._mouth(pose, min(1.0, sum(moods.values())))
        lids = {} if self.arkit_lids else self._lids(pose)
        by_presets = not self.arkit_gaze and not self._look_at.by_bones
        looks = self._look_at.weights(pose.gaze) if by_presets else {}
        for name, weight in (moods | lids | looks).items():
            asked[name] = max(weight, asked.get(name, 0.0))
        shown = apply_overrides(self.controls, asked | mouth)
        # VRM 0.x has no override rules, and many a `happy` shuts the eyes by itself.
        for blink in self._closing.keys() & shown.keys():
            shut = sum(share * shown.get(mood, 0) for mood, share in self._closing[blink].items())
            shown[blink] *= max(0.0, 1 - shut)
        return shown

    def turns(self, pose: Pose) -> dict[str, Floats]:
        """The turns of the eye and jaw bones, where nothing better does their work."""
        eyes = self._look_at.eyes(pose.eyes)
        turns = {eye: euler_matrix(*eyes[eye], 0.0) for eye in self.eye_bones}
        if self.jaw_bone:
            spoken = sum(OPENNESS[vowel] * pose.vowels.get(vowel, 0.0) for vowel in VOWELS)
            opening = min(1.0, max(spoken, pose.shapes.get("jawOpen", 0.0)))
            turns["jaw"] = euler_matrix(0.0, _JAW_DEGREES * opening, 0.0)
        return turns

    def _mood_weights(self, pose: Pose) -> dict[str, float]:
        if self.arkit_emotions:
            # The shapes already play the emotion. A target of its very name may add to that.
            named = {} if self._is_vrm else pose.emotions
            return {str(name): level for name, level in named.items() if name in self.controls}
        moods: dict[str, float] = {}
        for emotion, level in pose.emotions.items():
            for name, weight in self._moods.get(emotion, {}).items():
                moods[name] = moods.get(name, 0.0) + weight * level
        if "relaxed" in self.controls and "mouthSmileLeft" not in self.controls:
            smile = sum(pose.shapes.get(f"mouthSmile{side}", 0.0) for side in ("Left", "Right")) / 2
            room = max(0.0, 1 - sum(moods.values()))
            grin = max(0.0, smile - _SMILE_STARTS) / (1 - _SMILE_STARTS)
            moods["relaxed"] = moods.get("relaxed", 0.0) + grin * room
        # The last trace of a preset that blocks would still stop every blink.
        return {name: weight for name, weight in moods.items() if weight > _MIN_PRESET_WEIGHT}

    def _mouth(self, pose: Pose, mood: float) -> dict[str, float]:
        spoken = {v: max(0.0, pose.vowels.get(v, pose.shapes.get(v, 0.0))) for v in VOWELS}
        total = sum(spoken.values())
        vowels = {vowel: weight / max(1.0, total) for vowel, weight in spoken.items()}
        quiet = max(0.0, 1 - total)
        if self.arkit_mouth:
            lacking = {v: weight for v, weight in vowels.items() if v not in self.controls}
            return vowels | vowels_to_shapes(lacking, pose.shapes, quiet) if total else {}
        # An emotion's preset has a mouth of its own, which leaves less room for the jaw.
        for vowel, weight in shapes_to_vowels(pose.shapes).items():
            vowels[vowel] += weight * quiet * (1 - 0.5 * mood)
        for vowel in vowels.keys() - self.controls.keys() - {"aa"}:
            vowels["aa"] += OPENNESS[vowel] * vowels.pop(vowel)
        return vowels

    def _lids(self, pose: Pose) -> dict[str, float]:
        left, right = (pose.shapes.get(f"eyeBlink{side}", 0.0) for side in ("Left", "Right"))
        if not self.controls.keys() >= {"blinkLeft", "blinkRight"}:
            return {"blink": max(left, right)}
        both = min(left, right) if "blink" in self.controls else 0.0
        winks = {"blinkLeft": left - both, "blinkRight": right - both}
        if both and self.controls["blink"].binary and both <= 0.5:
            return {"blinkLeft": left, "blinkRight": right}
        # A binary preset shows more than it is asked for, and the two must not add up past shut.
        if both and self.controls["blink"].binary:
            return {"blink": both}
        wink = max(self.controls[name].shown(weight) for name, weight in winks.items())
        return winks | {"blink": min(both, 1 - wink)}


def _blink_overlap(
    character: Character, controls: Mapping[str, Expression]
) -> dict[str, dict[str, float]]:
    """For each blink, the share of its travel that each emotion's preset makes as well."""

    def travel(expression: Expression) -> NDArray[np.float64]:
        return character.travel(expression).ravel().astype(float)

    moods = {name: travel(controls[name]) for name in EMOTION_PRESETS if name in controls}
    closing = {}
    for name in (*BLINKS, "eyeBlinkLeft", "eyeBlinkRight"):
        if moods and name in controls and (blink := travel(controls[name])).any():
            shares = {mood: float(move @ blink / (blink @ blink)) for mood, move in moods.items()}
            closing[name] = {mood: max(0.0, share) for mood, share in shares.items()}
    return closing


def report(character: Character) -> str:
    """Its format, and whether its face runs on ARKit shapes, VRM presets or bones alone."""
    face = FaceRetargeter(character)
    has = face.controls.keys()
    found = []
    if arkit := has & set(BLENDSHAPES):
        found.append(f"{len(arkit)} of the {len(BLENDSHAPES)} ARKit shapes")
    presets = {
        "emotion": not face.arkit_emotions and has & set(EMOTION_PRESETS),
        "viseme": has & set(VOWELS),
        "blink": not face.arkit_lids and has & set(BLINKS),
        "look": not face.arkit_gaze and not face.eye_bones and has & set(LOOKS),
    }
    if used := [_count(len(names), kind) for kind, names in presets.items() if names]:
        only_speech = face.arkit_mouth and len(used) == 1 and presets["viseme"]
        found.append(used[0] if only_speech else f"VRM presets ({', '.join(used)})")
    driven = {
        "head": "head" in character.skeleton.bones,
        "eyes": face.eye_bones,
        "jaw": face.jaw_bone,
    }
    bones = ", ".join(name for name, there in driven.items() if there)
    if bones:
        found.append(f"bones ({bones})" if found else f"no face shapes, so bones alone ({bones})")
    else:
        found.append("no head bone, so it turns whole" if found else "no face shapes or head bone")
    if character.joints:
        found.append(_count(len(character.joints), "spring bone"))
    return f"{character.name} ({character.format}): {'; '.join(found)}"


def _count(number: int, thing: str) -> str:
    return f"{number} {thing}{'' if number == 1 else 's'}"
