"""Playing a pose's emotion on a character that has presets for it, in place of ARKit shapes.

A preset is a whole face, and may gape or shut the eyes whatever its name. So it is used only as far
as the pose's own lips and lids allow, going by what it does to the mesh.
"""

from collections import defaultdict
from collections.abc import Mapping
from typing import Final

from avatar.rig.controls import canonical_name
from avatar.rig.expressions import (
    EMOTION_PRESETS,
    PRESETS_FOR_EMOTION,
    Expression,
    shapes_to_emotions,
)
from avatar.rig.face_geometry import ControlOverlaps
from avatar.rig.pose import Pose
from perception.names import VISEMES, Emotion

# Shares of the `aa` viseme's gap and of a blink, which do not read as parted lips or shut eyes.
SHUT_LIPS, _OPEN_EYES = 0.1, 0.2
# A forced preset that gapes and has no parts must still show, so this much of it stays.
_FORCED_SHARE: Final = 0.5
_MIN_WEIGHT: Final = 0.02


class EmotionPresets:
    """One character's presets. `gaps` are its controls' lip gaps, as shares of an open mouth's."""

    def __init__(
        self,
        controls: Mapping[str, Expression],
        gaps: Mapping[str, float],
        overlaps: ControlOverlaps,
    ) -> None:
        self._controls = controls
        self._presets = {
            emotion: next((option for option in options if option.keys() <= controls.keys()), {})
            for emotion, options in PRESETS_FOR_EMOTION.items()
        }
        names = [name for name in EMOTION_PRESETS if name in controls]
        self._gaps = {name: gap for name in names if (gap := gaps.get(name, 0.0)) > SHUT_LIPS}
        self._closures = overlaps.shares_of("blink" if "blink" in controls else "eyeBlinkLeft")
        # VRoid's presets are each a mouth, eyes and brows, which it also has as separate targets.
        self._parts = {name: shut_parts(name, gaps, overlaps) for name in names}
        self._open_eyed_parts = {
            name: [part for part in parts if self._closures.get(part, 0.0) < _OPEN_EYES / 2]
            for name, parts in self._parts.items()
        }

    def weights(
        self, pose: Pose, gap: float, closure: float, seal: float
    ) -> tuple[dict[str, float], float]:
        """The controls' weights, and how much of the lips' `gap` they leave for the visemes.

        `closure` is how far the lids are shut, and `seal` how far speech shuts the lips. The pose's
        `emotions` are forced. Beyond them, the emotions are those that its shapes show. What a
        preset may not show goes to its parts.
        """
        forced = self._by_preset(pose.emotions)
        shown = self._shown(pose.shapes, sum(forced.values()))
        weights: dict[str, float] = defaultdict(float)
        closure += _OPEN_EYES
        for name, parts in self._parts.items():
            allowed, shuts = shown[name], self._closures.get(name, 0.0)
            if shuts > 0:
                allowed = min(allowed, max(0.0, closure) / shuts)
            own = level = allowed + forced[name]
            if opens := self._gaps.get(name):
                acted = forced[name] * (1 - pose.tracked)
                least = 0.0 if parts else forced[name] * pose.tracked * _FORCED_SHARE
                # A binary preset is whole or absent, so it must fit whole.
                fits = gap / opens if gap >= opens or not self._controls[name].binary else 0.0
                used = max(acted, min(level - least, fits))
                own, gap = (least + used) * (1 - seal), max(0.0, gap - used * opens)
            weights[name] = own = self._controls[name].effective_weight(own)
            closure -= own * shuts
            missing = shown[name] + forced[name] - own
            if name == "happy" and "relaxed" in self._parts and not forced[name]:
                shown["relaxed"] += max(0.0, missing)
                level = own
            for part in parts:
                amount = missing if part in self._open_eyed_parts[name] else level - own
                weights[part] = max(weights[part], amount)
        # Even a tiny weight on a preset that blocks would suppress every blink.
        return {name: weight for name, weight in weights.items() if weight > _MIN_WEIGHT}, gap

    def _shown(self, shapes: Mapping[str, float], forced: float) -> dict[str, float]:
        """The presets for the shapes that the character lacks."""
        lacking = {name: weight for name, weight in shapes.items() if name not in self._controls}
        levels = {e: max(0.0, level - forced) for e, level in shapes_to_emotions(lacking).items()}
        presets = self._by_preset(levels)
        if "relaxed" in self._controls:
            # By VRM's convention `relaxed` is a slight smile, and `happy` a broad one.
            slight = presets["happy"] * (1 - levels[Emotion.JOY])
            presets["happy"] -= slight
            presets["relaxed"] += slight
        return presets

    def _by_preset(self, levels: Mapping[Emotion, float]) -> dict[str, float]:
        presets: dict[str, float] = defaultdict(float)
        for emotion, level in levels.items():
            for name, weight in self._presets.get(emotion, {}).items():
                presets[name] += weight * level
        return presets


def shut_parts(name: str, gaps: Mapping[str, float], overlaps: ControlOverlaps) -> list[str]:
    """The controls that make up one expression's face, but for any that would part the lips."""
    shut = (each for each, gap in gaps.items() if abs(gap) <= SHUT_LIPS and each != name)
    return overlaps.parts_of(name, (each for each in shut if _may_be_part(each)))


def _may_be_part(name: str) -> bool:
    return name not in EMOTION_PRESETS and (canonical_name(name) or [""])[0] not in VISEMES
