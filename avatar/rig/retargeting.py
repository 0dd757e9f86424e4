"""Facial retargeting: from a pose to the controls that one character's face has.

The mouth, the lids, the gaze and the emotions each use the best that there is: ARKit shapes, else
VRM presets, else bones. Never two at once, which would move the same vertices twice.
"""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Final

from avatar.rig.character import Character
from avatar.rig.controls import find_controls, moves_bone
from avatar.rig.expressions import (
    BLINKS,
    EMOTION_PRESETS,
    LOOKS,
    OVERRIDE_RULES,
    Expression,
    LookAt,
    RangeMap,
    apply_overrides,
    spoken_gap,
)
from avatar.rig.face_geometry import ControlOverlaps, lip_gaps
from avatar.rig.geometry import euler_matrix
from avatar.rig.mouth import MouthRetargeter, lip_seal, spoken_opening
from avatar.rig.pose import SIDES, Pose
from avatar.rig.presets import EmotionPresets, shut_parts
from perception.apertures import EYE_OPENING
from perception.names import BLENDSHAPES, VISEMES
from perception.reading import FULL_LOOK, Floats

# Only a blink shuts the eyes: a squint and a lowered gaze together stop at this share.
_MAX_NARROWING: Final = 0.6
# On a real face these leave the lids where they are, but many rigs model them with the upper lid.
_BROWS: Final = ("browDown{}", "browOuterUp{}", "browInnerUp")
_MAX_JAW_ANGLE: Final = 18.0
_ALL_BLINKS: Final = frozenset((*BLINKS, "eyeBlinkLeft", "eyeBlinkRight"))
_MODELLED_WITH_BLINKS: Final = _ALL_BLINKS.union(BLENDSHAPES, VISEMES)


class FaceRetargeter:
    """Maps poses onto one character's face. `controls` holds all that it has, by name."""

    def __init__(self, character: Character) -> None:
        self.controls = find_controls(character)
        available, bones = self.controls.keys(), character.skeleton.bones.keys()
        has_brows = "browInnerUp" in available or "browDownLeft" in available
        self.arkit_emotions = has_brows and "mouthSmileLeft" in available
        self.arkit_mouth = "jawOpen" in available
        self.arkit_lids = available >= {"eyeBlinkLeft", "eyeBlinkRight"}
        self.arkit_gaze = "eyeLookInLeft" in available
        # A jaw that Mien has added carries the teeth that the shapes leave behind.
        jaw, skins = character.skeleton.bones.get("jaw"), (part.skin for part in character.parts)
        is_added = any(skin.is_added and skin.nodes[-1] == jaw for skin in skins)
        self.jaw_bone = is_added or ("jaw" in bones and not available & {"jawOpen", "aa"})
        eyes, looks = bones & {"leftEye", "rightEye"}, available & set(LOOKS)
        self._look_at = character.look_at or LookAt()
        if self._look_at.by_bones and not eyes:
            self._look_at = LookAt(False, *[RangeMap(FULL_LOOK, 1.0)] * 4)
        elif not self._look_at.by_bones and not looks:
            self._look_at = LookAt(True, *[RangeMap(FULL_LOOK, 8.0)] * 4)
        # On some rigs the eyeLook shapes move only the lids, and leave the eyeballs to bones.
        by_shapes = self.arkit_gaze and (
            "leftEye" not in eyes
            or moves_bone(character, self.controls["eyeLookInLeft"], "leftEye")
        )
        self.eye_bones = eyes if self._look_at.by_bones and not by_shapes else set()
        self._is_vrm = bool(character.expressions)
        opener = "jawOpen" if self.arkit_mouth else "aa"
        gaps = lip_gaps(character, self.controls, opener) if opener in available else {}
        self._character, self._gaps = character, gaps
        self._mouth = MouthRetargeter(available, gaps)
        self._presets: EmotionPresets | None = None
        if not self.arkit_emotions:
            self._presets = EmotionPresets(self.controls, gaps, self._overlaps)
        self._shut_parts: dict[str, list[str]] = {}
        self._blink_shares: dict[str, dict[str, float]] = {}
        self._lid_drags = _lid_drags(character, self.controls) if self.arkit_lids else {}
        self._yielding = {n: _yielding(self.controls[n]) for n in available & set(EMOTION_PRESETS)}

    def weights(self, pose: Pose) -> dict[str, float]:
        """Each control's weight, from 0 to 1, leaving out those that are zero."""
        asked, seal, pose = pose.shapes, lip_seal(pose), self._mouth.articulated(pose)
        shapes = shape_weights(pose)
        by_presets = not self.arkit_gaze and not self._look_at.by_bones
        looks = self._look_at.weights(pose.gaze) if by_presets else {}
        left, right = (self._closure(shapes, side) for side in SIDES)
        gap = spoken_gap(shapes)
        if pose.lip_sync and not self.arkit_mouth:
            # An emotion's preset may stand in for `aa`, so that the mouth smiles as it talks.
            lent = pose.vowels["aa"] * pose.lip_sync
            pose = replace(pose, vowels={**pose.vowels, "aa": pose.vowels["aa"] - lent})
            gap += lent
        requested = shapes | self._lids(left, right, pose)
        if self._presets:
            presets, unused_gap = self._presets.weights(pose, gap, min(left, right), seal)
        else:
            # The shapes already play the emotion. A target named after it may add to that.
            named = {} if self._is_vrm else pose.emotions
            presets, unused_gap = {str(name): level for name, level in named.items()}, gap
        controls = self.controls
        if pose.tracked > 0.5:
            # No override may stop a person talking, unless the pose asks for its preset by name.
            for name in (presets.keys() & self._yielding.keys()) - shapes.keys():
                controls = controls | {name: self._yielding[name]}
                if self.controls[name].overrides.get("mouth") in OVERRIDE_RULES:
                    presets[name] *= max(0.0, 1 - gap - spoken_opening(pose))
        for name, weight in (presets | looks).items():
            requested[name] = max(weight, requested.get(name, 0.0))
        for name in asked.keys() & self._mouth.gaping if seal else ():
            # An expression that gapes has left the lips to meet, but its eyes must not flicker.
            for part in self._parts_of(name):
                requested[part] = requested.get(part, 0.0) + asked[name] * seal
        weights = apply_overrides(controls, requested | self._mouth.weights(pose, unused_gap))
        return weights | self._remaining_blinks(weights)

    def bone_rotations(self, pose: Pose) -> dict[str, Floats]:
        """The rotations of the eye and jaw bones, where no shape or preset does their work."""
        eyes = self._look_at.eyes(pose.eyes)
        rotations = {eye: euler_matrix(*eyes[eye], 0.0) for eye in self.eye_bones}
        if self.jaw_bone:
            opening = self._mouth.jaw_opening(self._mouth.articulated(pose))
            rotations["jaw"] = euler_matrix(0.0, _MAX_JAW_ANGLE * opening, 0.0)
        return rotations

    @cached_property
    def _overlaps(self) -> ControlOverlaps:
        return ControlOverlaps(self._character, self.controls)

    def _parts_of(self, name: str) -> list[str]:
        if name not in self._shut_parts:
            self._shut_parts[name] = shut_parts(name, self._gaps, self._overlaps)
        return self._shut_parts[name]

    def _remaining_blinks(self, weights: Mapping[str, float]) -> dict[str, float]:
        """VRM 0.x has no override rules, and `happy` often closes the eyes by itself."""
        closed = dict.fromkeys(weights.keys() & _ALL_BLINKS, 0.0)
        for name in weights.keys() - _MODELLED_WITH_BLINKS:
            shares = self._blink_shares_of(name)
            for blink in closed:
                closed[blink] += max(0.0, shares[blink]) * weights[name]
        # A wink adds to `blink`, and so gives up only what that could not.
        given = min(weights.get("blink", 0.0), closed.get("blink", 0.0))
        return {
            blink: max(0.0, weights[blink] - max(0.0, shut - given * (blink != "blink")))
            for blink, shut in closed.items()
        }

    def _blink_shares_of(self, name: str) -> dict[str, float]:
        """The share of each blink that a control makes, measured when it is first used."""
        if name not in self._blink_shares:
            blinks = self.controls.keys() & _ALL_BLINKS
            overlaps = ControlOverlaps(
                self._character, {n: self.controls[n] for n in (name, *blinks)}
            )
            self._blink_shares[name] = {b: overlaps.shares_of(b).get(name, 0.0) for b in blinks}
        return self._blink_shares[name]

    def _closure(self, shapes: Mapping[str, float], side: str) -> float:
        """How far an eye's blink must shut it, to stand in for the lid shapes that are missing."""
        blink = shapes.get(f"eyeBlink{side}", 0.0)
        missing = (stem for stem in EYE_OPENING if stem + side not in self.controls)
        narrowing = -sum(EYE_OPENING[stem] * shapes.get(stem + side, 0.0) for stem in missing)
        return blink + (1 - blink) * min(_MAX_NARROWING, max(0.0, narrowing))

    def _arkit_lid(self, closure: float, side: str, pose: Pose) -> dict[str, float]:
        """The blink and the widening that keep a tracked eye's opening, whatever the brows do."""
        drags, wide = self._lid_drags[side], f"eyeWide{side}"
        drag = sum(pose.shapes.get(name, 0.0) * drags[name] for name in drags.keys() - {wide})
        # A brow pulls the lid unevenly, so a full blink must stay whole to shut all of it.
        blink = closure - drag * (1 - closure) * pose.tracked
        weights = {f"eyeBlink{side}": max(0.0, blink)}
        if blink < 0 and drags.get(wide, 0.0) < 0:
            weights[wide] = pose.shapes.get(wide, 0.0) + blink / drags[wide]
        return weights

    def _lids(self, left: float, right: float, pose: Pose) -> dict[str, float]:
        if self.arkit_lids:
            return self._arkit_lid(left, "Left", pose) | self._arkit_lid(right, "Right", pose)
        presets = (self.controls[name] for name in self.controls.keys() & set(BLINKS))
        if any(each.binary or not each.morphs for each in presets):
            # Such lids have no position between open and shut.
            left, right = (pose.shapes.get(f"eyeBlink{side}", 0.0) for side in SIDES)
        if not self.controls.keys() >= {"blinkLeft", "blinkRight"}:
            return {"blink": max(left, right)}
        both = min(left, right) if "blink" in self.controls else 0.0
        # A binary preset rounds its weight up, and blink plus wink must not exceed 1.
        if both and self.controls["blink"].binary:
            return {"blinkLeft": left, "blinkRight": right} if both <= 0.5 else {"blink": both}
        winks = {"blinkLeft": left - both, "blinkRight": right - both}
        wink = max(self.controls[name].effective_weight(weight) for name, weight in winks.items())
        return winks | {"blink": min(both, 1 - wink)}


def shape_weights(pose: Pose) -> dict[str, float]:
    """The pose's shapes, with each eye's gaze added to the `eyeLook` ones."""
    shapes = dict(pose.shapes)
    left, right = pose.eyes
    for side, yaw, pitch in (("Left", left.yaw, left.pitch), ("Right", -right.yaw, right.pitch)):
        outward, down = yaw / FULL_LOOK, pitch / FULL_LOOK
        amounts = {"Out": outward, "In": -outward, "Down": down, "Up": -down}
        for direction, amount in amounts.items():
            name = f"eyeLook{direction}{side}"
            shapes[name] = min(1.0, shapes.get(name, 0.0) + max(0.0, amount))
        # These two also move the lids, and would reopen a blink or push it too far.
        for direction in ("Down", "Up"):
            shapes[f"eyeLook{direction}{side}"] *= 1 - shapes.get(f"eyeBlink{side}", 0.0)
    return shapes


def _lid_drags(
    character: Character, controls: Mapping[str, Expression]
) -> dict[str, dict[str, float]]:
    """For each side, the share of its blink that `eyeWide` and each shape of the brow make."""
    drags = {}
    for side in SIDES:
        blink = f"eyeBlink{side}"
        names = controls.keys() & {name.format(side) for name in (*_BROWS, "eyeWide{}")}
        overlaps = ControlOverlaps(character, {name: controls[name] for name in (blink, *names)})
        drags[side] = {n: share for n, share in overlaps.shares_of(blink).items() if n != blink}
    return drags


def _yielding(preset: Expression) -> Expression:
    """The preset with no hold on the mouth, and a hold on the eyes only as strong as its weight."""
    rules = preset.overrides.items()
    held = [part for part, rule in rules if part != "mouth" and rule in OVERRIDE_RULES]
    return replace(preset, overrides=dict.fromkeys(held, "blend"))
