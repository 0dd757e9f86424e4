"""The `vmc` profile: the Virtual Motion Capture protocol, with Mien as the performer.

The main face drives a humanoid's spine and eyes, and its ARKit blendshapes or VRM preset
expressions. If hands are followed, that person's move its shoulders, arms and fingers. With no
camera, the voice alone drives it.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Final

from avatar import rig
from avatar.easing import smoothstep
from avatar.hotkeys.bindings import EMOTIONS
from avatar.hotkeys.layer import apply_expressions
from avatar.no_face import NO_FACE
from avatar.osc.arms import SlotAnimator
from avatar.osc.frame import FaceSlot, OscFrame
from avatar.osc.humanoid import SPINE, UnityHumanoid
from avatar.osc.packets import MessageTemplate, message
from avatar.osc.performer import Performer
from avatar.osc.profiles import Encode, OptionValues, OscProfile, one_of
from avatar.rig.body import BodyRetargeter
from avatar.rig.expressions import (
    EMOTION_PRESETS,
    PRESETS_FOR_EMOTION,
    LookAt,
    RangeMap,
    relaxed_weight,
    shapes_to_emotions,
    shapes_to_vowels,
)
from avatar.rig.geometry import euler_matrix
from avatar.rig.pose import Pose
from perception.names import BLENDSHAPES, Emotion
from perception.reading import FULL_LOOK, Gaze

PRESETS: Final = {
    "happy": "Joy", "angry": "Angry", "sad": "Sorrow", "relaxed": "Fun", "surprised": "Surprised",
    "aa": "A", "ih": "I", "ou": "U", "ee": "E", "oh": "O",
    "blink": "Blink", "blinkLeft": "Blink_L", "blinkRight": "Blink_R",
    "lookUp": "LookUp", "lookDown": "LookDown", "lookLeft": "LookLeft", "lookRight": "LookRight",
}  # fmt: skip
"""VRM 1.0's names, and those of VRM 0.x, where `Surprised` is a custom expression."""

_EMOTION_PRESETS: Final[dict[str, Mapping[str, float]]] = {
    emotion: next(each for each in choices if each.keys() <= PRESETS.keys())
    for emotion, choices in PRESETS_FOR_EMOTION.items()
}
_CROSSFADE = 0.2
"""Seconds from one emotion to the next. Receivers do not smooth by default."""
_FULL_SCORE = 0.8

BONE, BLEND = "/VMC/Ext/Bone/Pos", "/VMC/Ext/Blend/Val"
APPLY, STATUS = "/VMC/Ext/Blend/Apply", "/VMC/Ext/OK"
_TRANSFORM = "sfffffff"
_ROOT = message("/VMC/Ext/Root/Pos", _TRANSFORM, "root", 0, 0, 0, 0, 0, 0, 1)
_HEAD_BONES = ("chest", "neck", "head", "leftEye", "rightEye")
_FOOTER = [(APPLY, ""), (STATUS, "iiii"), ("/VMC/Ext/T", "f")]
_LOADED, _CALIBRATED, _NORMAL_MODE = 1, 3, 0
DEFAULT_BONE_LOOK_AT = LookAt(True, *[RangeMap.of(90, None, by_bones=True)] * 4)
_DEFAULT_EXPRESSION_LOOK_AT = LookAt(False, *[RangeMap(FULL_LOOK, 1.0)] * 4)


class _Layout:
    """The messages of a frame: those of bones that never move, and a template for the others.

    The `arms` add the spine, which leans, and every bone that hangs from the chest.
    """

    def __init__(
        self, vrm: rig.Character | None, blends: Sequence[str], *, limbs: bool, arms: bool
    ) -> None:
        self._body = body = UnityHumanoid(vrm, fingers=arms)
        self._retargeter = BodyRetargeter(vrm or body.skeleton, twist_bones=False)
        arm_bones = self._retargeter.arm_bones if arms and limbs else ()
        self._moving = body.unity_names((*_HEAD_BONES, *(("spine", *arm_bones) if arms else ())))
        self._rest = {name: body.transform(name) for name in self._moving.values()}
        self._limbs = limbs
        self.static = [_ROOT] + [
            message(BONE, _TRANSFORM, _capitalised(bone), *body.transform(bone))
            for bone in body.bones
            if (limbs or bone in SPINE) and bone not in self._rest
        ]
        transforms = [(BONE, _TRANSFORM, _capitalised(bone)) for bone in self._rest]
        weights = [(BLEND, "sf", name) for name in blends]
        self.dynamic = MessageTemplate([*transforms, *weights, *_FOOTER])

    def transforms(self, pose: Pose, eyes: Mapping[str, Gaze]) -> list[float]:
        """The numbers of the bones that move."""
        rotations = self._retargeter.rotations(pose if self._limbs else replace(pose, arms={}))
        rotations |= {eye: euler_matrix(*gaze, 0) for eye, gaze in eyes.items()}
        numbers: list[float] = []
        for bone, name in self._moving.items():
            turn = rotations.get(bone)
            numbers += self._rest[name] if turn is None else self._body.transform(name, turn)
        return numbers


class VmcEncoder:
    """Encodes a frame in the order of the protocol's sample, for a given VRM or a default one."""

    def __init__(self, options: OptionValues, vrm: rig.Character | None) -> None:
        look_at = (vrm and vrm.look_at) or DEFAULT_BONE_LOOK_AT
        self._bone_look_at = look_at if look_at.by_bones else LookAt(True, *[RangeMap(90, 0)] * 4)
        self._expression_look_at = _DEFAULT_EXPRESSION_LOOK_AT if look_at.by_bones else look_at
        shapes = options["shapes"]
        if shapes == "auto":
            # A model with ARKit shapes ("perfect sync") would be deformed twice by both.
            perfect_sync = vrm and "jawopen" in map(str.lower, vrm.expressions)
            shapes = "arkit" if perfect_sync else "both"
        self._arkit = BLENDSHAPES if shapes != "presets" else ()
        self._presets = shapes != "arkit"
        self._keys = {name.casefold(): name for name in (vrm.expressions if vrm else ())}
        self._keys |= {name.casefold(): name for name in (*BLENDSHAPES, *PRESETS)}
        self._keys |= {old.casefold(): name for name, old in PRESETS.items()}
        self._preset_names = PRESETS if options["names"] == "vrm0" else {n: n for n in PRESETS}

        presets = self._preset_names.values()
        blends = [*map(_capitalised, self._arkit), *(presets if self._presets else ())]
        self._make_layout = partial(_Layout, vrm, blends, limbs=options["bones"] == "body")
        self._without_arms, self._animator = self._make_layout(arms=False), SlotAnimator()
        self._performer = Performer()

    @cached_property
    def _with_arms(self) -> _Layout:
        return self._make_layout(arms=True)

    def __call__(self, frame: OscFrame) -> Iterator[bytes]:
        slot, _, visemes = self._performer.update(frame)
        face = slot.face
        if frame.reading.follows_hands:
            layout, pose = self._with_arms, self._animator.update(frame, slot)
        else:
            layout, pose = self._without_arms, Pose({}, *face.head[:3])
        numbers = layout.transforms(pose, self._bone_look_at.eyes(face.eyes))
        pose = Pose(face.blendshapes, gaze=face.gaze, emotions=_emotion_levels(slot), tracked=1.0)
        if any(frame.expressions.values()):
            pose = apply_expressions(pose, frame.expressions, self._key)
        numbers += (pose.shapes.get(name, 0.0) for name in self._arkit)
        if self._presets:
            numbers += _preset_weights(pose, visemes, self._expression_look_at)
        numbers += (_LOADED, _CALIBRATED, _NORMAL_MODE, face is not NO_FACE, frame.reading.time)
        yield from layout.static
        for key in map(self._key, (name for name in frame.expressions if name not in EMOTIONS)):
            if key not in self._arkit and not (self._presets and key in PRESETS):
                name = _capitalised(key) if key in BLENDSHAPES else self._preset_names.get(key, key)
                yield message(BLEND, "sf", name, pose.shapes.get(key, 0.0))
        yield from layout.dynamic.fill(numbers)

    def _key(self, expression: str) -> str:
        """A hotkey's expression, spelt as VRM 1.0, ARKit or the avatar has it."""
        return self._keys.get(expression.casefold(), expression)


def _emotion_levels(slot: FaceSlot) -> dict[Emotion, float]:
    """The face's emotion, cross-faded from the one before, and no stronger than its shapes."""
    face, fade = slot.face, smoothstep((slot.last_seen - slot.changed_at) / _CROSSFADE)
    shown = shapes_to_emotions(face.blendshapes)
    return {
        known: share * min(shown.get(known, 0.0), face.emotion_scores.get(known, 0.0) / _FULL_SCORE)
        for emotion, share in ((slot.previous_emotion, 1 - fade), (face.emotion, fade))
        if (known := EMOTIONS.get(emotion))
    }


def _preset_weights(pose: Pose, visemes: Mapping[str, float], look_at: LookAt) -> list[float]:
    """Retarget a pose to `PRESETS`, in their order, for a model with no ARKit blendshapes."""
    shapes = pose.shapes
    weights = {name: shapes.get(name, 0.0) for name in PRESETS}
    total = sum(weights.get(name, 0.0) for name in EMOTION_PRESETS)
    for emotion, level in pose.emotions.items():
        for name, weight in _EMOTION_PRESETS.get(emotion, {}).items():
            weights[name] += weight * level
            total += weight * level
    weights["relaxed"] += relaxed_weight(shapes, total)
    # An emotion's preset has a mouth of its own, and `happy` often shuts the eyes too.
    for vowel, weight in shapes_to_vowels(shapes, visemes).items():
        weights[vowel] = weight * (1 - min(1.0, total) / 2)
    left, right = (shapes[f"eyeBlink{side}"] * (1 - weights["happy"]) for side in ("Left", "Right"))
    both = min(left, right)
    weights |= {"blink": both, "blinkLeft": left - both, "blinkRight": right - both}
    weights |= look_at.weights(pose.gaze)
    return [max(weight, shapes.get(name, 0.0)) for name, weight in weights.items()]


def _capitalised(name: str) -> str:
    return name[0].upper() + name[1:]


def _make_encoder(options: OptionValues, avatar: Path | None) -> Encode:
    character = rig.load_character(avatar) if avatar and avatar.suffix else None
    # The receiver shows a VRM, so the bones of any other kind of character would not fit it.
    is_vrm = character and character.format.startswith("VRM") and "hips" in character.skeleton.bones
    return VmcEncoder(options, character if is_vrm else None)


PROFILE: Final = OscProfile(
    port=39539,
    options={
        "shapes": one_of("auto", "arkit", "presets", "both"),
        "names": one_of("vrm0", "vrm1"),
        "bones": one_of("body", "spine"),
    },
    encoder=_make_encoder,
    uses_character=True,
)
