"""Retargeting of the mouth: a pose's shapes and speech, on ARKit shapes or else on visemes."""

import re
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Final

from avatar.easing import smoothstep
from avatar.rig.expressions import VOWEL_OPENNESS, playable_visemes, shapes_to_vowels
from avatar.rig.pose import Pose
from avatar.rig.presets import SHUT_LIPS
from perception.apertures import LIP_GAP, lip_gap
from perception.names import BLENDSHAPES, VISEMES
from perception.visemes import SPEECH_SHAPES, visemes_to_shapes

# Shares of an open mouth's gap: the hole in puckered lips, and what is too little to see.
_PUCKER_GAP, _UNSEEN_GAP = 0.12, 0.02
# From this much pucker, lips that are apart are wholly round.
_ROUND_PUCKER: Final = 0.35
# The weights of `pp` over which it comes to overrule all else that parts the lips.
_SEALED_FROM, _SEALED_BY = 0.45, 0.3
_NEUTRAL: Final = re.compile("(.*mth_)?neutral", re.IGNORECASE)
_PARTING_SHAPES: Final = frozenset((*LIP_GAP, "tongueOut"))


def lip_seal(pose: Pose) -> float:
    """How far the pose's speech holds its lips together, from 0 to 1."""
    return smoothstep((pose.visemes.get("pp", 0.0) - _SEALED_FROM) / _SEALED_BY)


class MouthRetargeter:
    """One character's mouth. `gaps` are its controls' lip gaps, as shares of an open mouth's.

    `gaping` are the expressions of its own that part its lips.
    """

    def __init__(self, controls: Collection[str], gaps: Mapping[str, float]) -> None:
        if gaps.get("pp", 0.0) > SHUT_LIPS:
            # Such a target is further from shut lips than the resting mouth is.
            controls = set(controls) - {"pp"}
        self._is_arkit = "jawOpen" in controls
        self._controls, self._closing = controls, -gaps.get("mouthClose", 0.0)
        self._viseme_gaps = {
            name: 0.0 if name == "pp" else (gaps or VOWEL_OPENNESS).get(name, 0.0)
            for name in VISEMES
            if name in controls or name == "aa"
        }
        parting = {n: gap for n, gap in gaps.items() if gap > _UNSEEN_GAP}
        self._stray_gaps = {
            n: gap for n, gap in parting.items() if n in BLENDSHAPES and n not in _PARTING_SHAPES
        }
        # Many VRMs are modelled with the lips ajar, and only their neutral shape shuts them.
        neutral = (n for n, gap in gaps.items() if gap < -_UNSEEN_GAP and _NEUTRAL.fullmatch(n))
        self._shutting = None if "pp" in controls else next(neutral, None)
        self.gaping = parting.keys() - {*BLENDSHAPES, *VISEMES}

    def articulated(self, pose: Pose) -> Pose:
        """The pose as the other methods take it, in which the shapes have made room for speech.

        Its `vowels` are all the visemes that are to be added to the shapes. Its mouth is as free of
        emotions as a tracked one.
        """
        named = {v: pose.shapes[v] for v in VISEMES if v in pose.shapes} | dict(pose.vowels)
        if not (named or pose.visemes or pose.lip_sync):
            return pose
        parted = 1 - lip_seal(pose)
        total = parted * sum(max(0.0, each) for each in named.values())
        silence = max(0.0, 1 - total)
        added = {v: max(0.0, named.get(v, 0.0)) * parted / max(1.0, total) for v in VISEMES}
        for name, weight in pose.visemes.items():
            added[name] += weight * pose.lip_sync * silence * (1 if name == "pp" else parted)
        shapes = {name: weight for name, weight in pose.shapes.items() if name not in named}
        for name in shapes.keys() & {*SPEECH_SHAPES, "tongueOut"}:
            shapes[name] *= silence * (1 - pose.lip_sync)
        for name in shapes.keys() & (self.gaping | _PARTING_SHAPES):
            shapes[name] *= parted
        heard = {name: w * silence * (1 - pose.lip_sync) for name, w in pose.visemes.items()}
        tracked = max(pose.tracked, pose.lip_sync)
        return replace(pose, shapes=shapes, vowels=added, visemes=heard, tracked=tracked)

    def weights(self, pose: Pose, gap: float) -> dict[str, float]:
        """The mouth's controls. Without ARKit's, visemes stand in for a `gap` of the shapes."""
        if not self._is_arkit:
            visemes = self._nearest_visemes(pose, gap)
            for name, weight in playable_visemes(pose.vowels, self._viseme_gaps).items():
                visemes[name] += weight
            if self._shutting and (shut := pose.vowels.get("pp", 0) + pose.visemes.get("pp", 0)):
                visemes[self._shutting] = shut
            total = max(1.0, sum(visemes.values()))
            return {name: weight / total for name, weight in visemes.items()}
        if not pose.vowels:
            return self._arkit_lips(pose.shapes, pose.tracked)
        missing = {v: weight for v, weight in pose.vowels.items() if v not in self._controls}
        spoken = visemes_to_shapes(missing, pose.shapes)
        lips = self._arkit_lips({**pose.shapes, **spoken}, pose.tracked)
        return {v: pose.vowels[v] for v in pose.vowels.keys() - missing} | spoken | lips

    def jaw_opening(self, pose: Pose) -> float:
        """How far a jaw bone is to open, from 0 to 1."""
        if self._is_arkit and pose.vowels:
            return min(1.0, _jaw_share(visemes_to_shapes(pose.vowels, pose.shapes)))
        return min(1.0, _jaw_share(pose.shapes) + spoken_opening(pose))

    def _arkit_lips(self, shapes: Mapping[str, float], tracked: float) -> dict[str, float]:
        """Changes that keep the lips' gap that of `shapes`, whichever ones part these lips."""
        lips = _rounded(shapes, tracked) if "mouthFunnel" in self._controls else {}
        current = {name: lips.get(name, shapes.get(name, 0.0)) for name in LIP_GAP}
        missing = sum(w * LIP_GAP[n] for n, w in current.items() if n not in self._controls)
        lips["jawOpen"] = current["jawOpen"] + missing / LIP_GAP["jawOpen"]
        stray = sum(shapes.get(name, 0.0) * gap for name, gap in self._stray_gaps.items())
        if stray and self._closing > 0.5:
            excess = max(0.0, stray - _jaw_share(shapes)) * tracked
            lips["mouthClose"] = current["mouthClose"] + excess / self._closing
        return lips

    def _nearest_visemes(self, pose: Pose, gap: float) -> dict[str, float]:
        """The visemes nearest to the shapes, scaled so that they part these lips by `gap`."""
        gaps = self._viseme_gaps
        nearest = shapes_to_vowels(pose.shapes, pose.visemes, gaps)
        made = sum(nearest.get(name, 0.0) * max(0.0, own) for name, own in gaps.items())
        allowed = gap + _PUCKER_GAP * nearest["ou"]
        scale = allowed / made if made > allowed else 1.0
        visemes = {v: nearest.get(v, 0.0) * (scale if own > 0 else 1.0) for v, own in gaps.items()}
        visemes["aa"] += max(0.0, gap - made)
        return visemes


def spoken_opening(pose: Pose) -> float:
    """How far an articulated pose's `vowels` part the lips, where 1 is as far as `aa` does."""
    return playable_visemes(pose.vowels, ["aa"]).get("aa", 0.0)


def _jaw_share(shapes: Mapping[str, float]) -> float:
    return lip_gap(shapes) / LIP_GAP["jawOpen"]


def _rounded(shapes: Mapping[str, float], strength: float) -> dict[str, float]:
    """The shapes that change when the gap between puckered lips is made by a funnel.

    A pucker is modelled shut, so over an open jaw it is a slit, where real lips are round.
    """
    pucker, funnel = shapes.get("mouthPucker", 0.0), shapes.get("mouthFunnel", 0.0)
    others = lip_gap(shapes) / LIP_GAP["mouthFunnel"] - funnel
    if not pucker or others <= 0:
        return {}
    # A jaw that is wide open is round already.
    room = (1 - funnel) * (1 - min(1.0, _jaw_share(shapes)) ** 2)
    added = min(others, room) * min(1.0, pucker / _ROUND_PUCKER) * strength
    lips = {name: shapes.get(name, 0.0) * (1 - added / others) for name in LIP_GAP}
    return lips | {"mouthFunnel": funnel + added, "mouthPucker": pucker * (1 - added / 2)}
