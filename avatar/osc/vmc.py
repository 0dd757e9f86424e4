"""The Virtual Motion Capture protocol, with Mien as the performer: the main face on a humanoid."""

from collections.abc import Iterator
from pathlib import Path
from typing import Final

from avatar import rig
from avatar.easing import smoothstep
from avatar.no_face import NO_FACE
from avatar.osc.frame import FaceSlot, OscFrame
from avatar.osc.humanoid import SPINE, UnityHumanoid
from avatar.osc.packets import MessageTemplate, message
from avatar.osc.profiles import Encode, OptionValues, OscProfile, one_of
from avatar.rig.expressions import LookAt, RangeMap, shapes_to_vowels
from avatar.rig.geometry import euler_matrix
from avatar.rig.pose import Pose
from avatar.rig.skeleton import spine_rotations
from perception.names import BLENDSHAPES, Emotion
from perception.reading import FULL_LOOK

# MERGED from avatar.osc.presets:
# A face as VRM's preset expressions, for a model that has no ARKit shapes.

PRESETS: Final = {
    "happy": "Joy", "angry": "Angry", "sad": "Sorrow", "relaxed": "Fun", "surprised": "Surprised",
    "aa": "A", "ih": "I", "ou": "U", "ee": "E", "oh": "O",
    "blink": "Blink", "blinkLeft": "Blink_L", "blinkRight": "Blink_R",
    "lookUp": "LookUp", "lookDown": "LookDown", "lookLeft": "LookLeft", "lookRight": "LookRight",
}  # fmt: skip
"""VRM 1.0's names, and those of VRM 0.x, where `Surprised` is only a custom."""

_PLAYED_BY: Final[dict[str, dict[str, float]]] = {
    Emotion.JOY: {"happy": 1.0},
    Emotion.SURPRISE: {"surprised": 1.0},
    Emotion.DISGUST: {"angry": 0.65, "sad": 0.35},
    Emotion.ANGER: {"angry": 1.0},
    Emotion.SADNESS: {"sad": 1.0},
    Emotion.FEAR: {"surprised": 0.55, "sad": 0.45},
}
_FADE = 0.2
"""Seconds from one emotion to the next. Receivers do not smooth by default."""
_FULL_SCORE = 0.8
_SMILE_STARTS = 0.25


def preset_weights(slot: FaceSlot, look_at: LookAt) -> list[float]:
    """A weight for each of `PRESETS`."""
    face, weights = slot.face, dict.fromkeys(PRESETS, 0.0)
    shapes, arrived, mood = face.blendshapes, smoothstep((slot.seen - slot.changed) / _FADE), 0.0
    for emotion, share in ((face.emotion, arrived), (slot.former, 1 - arrived)):
        level = share * min(1.0, face.emotion_scores.get(emotion, 0.0) / _FULL_SCORE)
        for name, weight in _PLAYED_BY.get(emotion, {}).items():
            weights[name] += weight * level
            mood += weight * level
    smile = (shapes["mouthSmileLeft"] + shapes["mouthSmileRight"]) / 2
    weights["relaxed"] = max(0.0, smile - _SMILE_STARTS) / (1 - _SMILE_STARTS) * max(0.0, 1 - mood)
    # An emotion's preset has a mouth of its own, and many a `happy` shuts the eyes too.
    weights |= {
        vowel: weight * (1 - mood / 2) for vowel, weight in shapes_to_vowels(shapes).items()
    }
    left, right = (shapes[f"eyeBlink{side}"] * (1 - weights["happy"]) for side in ("Left", "Right"))
    both = min(left, right)
    weights |= {"blink": both, "blinkLeft": left - both, "blinkRight": right - both}
    return list((weights | look_at.weights(face.gaze)).values())


_BONE, _TRANSFORM = "/VMC/Ext/Bone/Pos", "sfffffff"
_ROOT = message("/VMC/Ext/Root/Pos", _TRANSFORM, "root", 0, 0, 0, 0, 0, 0, 1)
_LOADED, _CALIBRATED, _NORMAL_MODE = 1, 3, 0
_USUAL_EYES = LookAt(True, *[RangeMap.of(90, None, by_bones=True)] * 4)
_USUAL_LOOKS = LookAt(False, *[RangeMap(FULL_LOOK, 1.0)] * 4)


class VmcEncoder:
    """A frame's messages in the order of the protocol's sample, for one model or for any."""

    def __init__(self, settings: OptionValues, vrm: rig.Character | None = None) -> None:
        self._body = body = UnityHumanoid(vrm)
        look_at = (vrm and vrm.look_at) or _USUAL_EYES
        self._eyes = look_at if look_at.by_bones else LookAt(True, *[RangeMap(90, 0)] * 4)
        self._looks = _USUAL_LOOKS if look_at.by_bones else look_at
        shapes = settings["shapes"]
        if shapes == "auto":
            # Both at once would deform twice a model that has both.
            perfect_sync = vrm and "jawopen" in map(str.lower, vrm.expressions)
            shapes = "arkit" if perfect_sync else "both"
        self._arkit = BLENDSHAPES if shapes != "presets" else ()
        self._presets = shapes != "arkit"

        bones = [bone for bone in body.bones if settings["bones"] == "body" or bone in SPINE]
        self._still = [_ROOT] + [
            message(_BONE, _TRANSFORM, _capital(bone), *body.transform(bone))
            for bone in bones
            if bone not in body.turned.values()
        ]
        presets = PRESETS.values() if settings["names"] == "vrm0" else PRESETS.keys()
        blends = [*map(_capital, self._arkit), *(presets if self._presets else ())]
        self._moving = MessageTemplate(
            [
                *((_BONE, _TRANSFORM, _capital(bone)) for bone in body.turned.values()),
                *(("/VMC/Ext/Blend/Val", "sf", name) for name in blends),
                ("/VMC/Ext/Blend/Apply", ""),
                ("/VMC/Ext/OK", "iiii"),
                ("/VMC/Ext/T", "f"),
            ]
        )

    def __call__(self, room: OscFrame) -> Iterator[bytes]:
        face, body = room.face, self._body
        turns = spine_rotations(dict.fromkeys(body.turned, 0), Pose({}, *face.head[:3]))
        turns |= {eye: euler_matrix(*gaze, 0) for eye, gaze in self._eyes.eyes(face.eyes).items()}
        numbers: list[float] = []
        for turned, bone in body.turned.items():
            numbers += body.transform(bone, turns[turned])
        numbers += map(face.blendshapes.__getitem__, self._arkit)
        if self._presets:
            numbers += preset_weights(room.slot, self._looks)
        numbers += (_LOADED, _CALIBRATED, _NORMAL_MODE, face is not NO_FACE, room.reading.time)
        yield from self._still
        yield from self._moving.fill(numbers)


def _capital(name: str) -> str:
    return name[0].upper() + name[1:]


def _encoder(settings: OptionValues, avatar: Path | None) -> Encode:
    character = rig.load_character(avatar) if avatar and avatar.suffix else None
    # The receiver shows a VRM, so the bones of any other kind of character would not fit it.
    is_vrm = character and character.format.startswith("VRM") and "hips" in character.skeleton.bones
    return VmcEncoder(settings, character if is_vrm else None)


PROFILE: Final = OscProfile(
    port=39539,
    settings={
        "shapes": one_of("auto", "arkit", "presets", "both"),
        "names": one_of("vrm0", "vrm1"),
        "bones": one_of("body", "spine"),
    },
    encoder=_encoder,
)
