"""One line that tells a user what Mien found in their avatar."""

from avatar.rig.character import Character
from avatar.rig.expressions import BLINKS, LOOKS, MOODS
from avatar.rig.face import Face
from avatar.rig.pose import VOWELS
from perception.names import BLENDSHAPES


def report(character: Character) -> str:
    """Its format, and whether its face runs on ARKit shapes, VRM presets or bones alone."""
    face = Face(character)
    has = face.controls.keys()
    found = []
    if arkit := has & set(BLENDSHAPES):
        found.append(f"{len(arkit)} of the {len(BLENDSHAPES)} ARKit shapes")
    presets = {
        "emotion": not face.arkit_emotions and has & set(MOODS),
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
