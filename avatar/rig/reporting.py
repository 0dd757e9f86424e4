"""Telling the user what was found in a character, and what drives its face and its arms."""

from collections.abc import Iterator
from typing import Final

from avatar.rig.body import BodyRetargeter
from avatar.rig.character import Character
from avatar.rig.controls import STANDARD_CONTROLS, find_controls, named_controls
from avatar.rig.expressions import BLINKS, EMOTION_PRESETS, LOOKS
from avatar.rig.head import FEATURE_CONTROLS
from avatar.rig.retargeting import FaceRetargeter
from perception.names import BLENDSHAPES, VISEMES, VOWELS

_MAX_WARNINGS: Final = 2


def report(character: Character) -> str:
    """One line: the format, what drives the face, and the first of the character's warnings."""
    warnings = _first_warnings(character, _MAX_WARNINGS)
    return summary(character) + (f". But {warnings}" if warnings else "")


def brief_report(character: Character) -> str:
    """What fits in a notice: the first warning if there is any, or else the summary."""
    warning = _first_warnings(character, 1)
    return f"{character.name}: {warning}" if warning else summary(character)


def summary(character: Character) -> str:
    """The format, and whether ARKit shapes, presets or bones drive the face, and any arms."""
    face = FaceRetargeter(character)
    available = face.controls.keys()
    found = []
    if arkit := available & set(BLENDSHAPES):
        found.append(f"{len(arkit)} of the {len(BLENDSHAPES)} ARKit shapes")
    presets = {
        "emotion": not face.arkit_emotions and available & set(EMOTION_PRESETS),
        "viseme": available & set(VISEMES),
        "blink": not face.arkit_lids and available & set(BLINKS),
        "look": not face.arkit_gaze and not face.eye_bones and available & set(LOOKS),
    }
    if used := [_count(len(names), kind) for kind, names in presets.items() if names]:
        only_speech = face.arkit_mouth and len(used) == 1 and presets["viseme"]
        found.append(used[0] if only_speech else f"VRM presets ({', '.join(used)})")
    has_head = "head" in character.skeleton.bones
    arms = " ".join(BodyRetargeter(character).arm_bones)
    driven = {
        "head": has_head,
        "eyes": face.eye_bones,
        "jaw": face.jaw_bone,
        "arms": arms,
        "fingers": "Proximal" in arms,
    }
    if bones := ", ".join(name for name, there in driven.items() if there):
        found.append(f"bones ({bones})" if found else f"no face shapes, so bones alone ({bones})")
    else:
        found.append("no head bone, so it turns whole" if found else "no face shapes or head bone")
    if character.spring_joints:
        found.append(_count(len(character.spring_joints), "spring bone"))
    return f"{character.name} ({character.format}): {'; '.join(found)}"


def unusable_shapes(character: Character) -> Iterator[str]:
    """Warnings about shapes that move nothing, or whose names say nothing."""
    named, working = named_controls(character), find_controls(character)
    promised = {name for name, each in (named | dict(character.assigned)).items() if each.morphs}
    # A consonant may well be the resting mouth.
    promised -= set(VISEMES) - set(VOWELS)
    empty = sorted(
        (promised - working.keys()).intersection(STANDARD_CONTROLS),
        key=lambda name: (name not in FEATURE_CONTROLS, name),
    )
    if empty:
        others = f" and {_count(len(empty) - 1, 'other shape')} move" if empty[1:] else " moves"
        yield f"{empty[0]}{others} nothing"
    if len(working) > 1 and working.keys().isdisjoint(STANDARD_CONTROLS):
        yield f"none of its {len(working)} shapes has a known name: assign them in the Avatar tab"


def _first_warnings(character: Character, most: int) -> str:
    more = max(0, len(character.warnings) - most)
    return "; ".join([*character.warnings[:most], *[f"and {more} more"] * bool(more)])


def _count(number: int, thing: str) -> str:
    return f"{number} {thing}{'' if number == 1 else 's'}"
