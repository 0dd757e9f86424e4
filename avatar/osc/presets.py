"""A face as VRM's preset expressions, for a model that has no ARKit shapes."""

from typing import Final

from avatar.behaviour.easing import ease
from avatar.osc.room import Slot
from avatar.rig.gaze import LookAt
from avatar.rig.visemes import as_vowels
from perception.names import Emotion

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


def preset_weights(slot: Slot, look_at: LookAt) -> list[float]:
    """A weight for each of `PRESETS`."""
    face, weights = slot.face, dict.fromkeys(PRESETS, 0.0)
    shapes, arrived, mood = face.blendshapes, ease((slot.seen - slot.changed) / _FADE), 0.0
    for emotion, share in ((face.emotion, arrived), (slot.former, 1 - arrived)):
        level = share * min(1.0, face.emotion_scores.get(emotion, 0.0) / _FULL_SCORE)
        for name, weight in _PLAYED_BY.get(emotion, {}).items():
            weights[name] += weight * level
            mood += weight * level
    smile = (shapes["mouthSmileLeft"] + shapes["mouthSmileRight"]) / 2
    weights["relaxed"] = max(0.0, smile - _SMILE_STARTS) / (1 - _SMILE_STARTS) * max(0.0, 1 - mood)
    # An emotion's preset has a mouth of its own, and many a `happy` shuts the eyes too.
    weights |= {vowel: weight * (1 - mood / 2) for vowel, weight in as_vowels(shapes).items()}
    left, right = (shapes[f"eyeBlink{side}"] * (1 - weights["happy"]) for side in ("Left", "Right"))
    both = min(left, right)
    weights |= {"blink": both, "blinkLeft": left - both, "blinkRight": right - both}
    return list((weights | look_at.weights(face.gaze)).values())
