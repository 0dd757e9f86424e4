"""Finding the humanoid bones of a plain glTF file, and which way it faces.

A name is believed only as far as the geometry agrees, and the geometry decides where there is none.
"""

import math
from collections.abc import Collection, Mapping, Sequence
from typing import Final

import numpy as np

from avatar.rig.bone_names import NameMatch, match_names
from avatar.rig.geometry import bounding_box, euler_matrix
from avatar.rig.skeleton import Skeleton
from avatar.rig.surface import Mask, RestSurface
from perception.reading import Floats

_EYE_BONES: Final = ("leftEye", "rightEye")
_ARM_BONES: Final = ("leftUpperArm", "leftLowerArm", "rightUpperArm", "rightLowerArm")

# In heights of the figure.
_CROWN_HEIGHT, _CROWN_RADIUS = 0.12, 0.15
_FOOT, _ANKLE, _TOES = 0.035, 0.07, 0.02
_ASYMMETRY: Final = 0.04
_MIN_HEAD_SHARE: Final = 0.2
"""How much of the crown and the face a joint must add to those above it, to be the head."""
# In reaches from the spine to the fingertips, which adults and children have much alike.
_SHOULDER, _ELBOW = 0.19, 0.52
_MAX_CANDIDATES: Final = 20
_MIN_TURN: Final = 15.0
"""Degrees. Less than this is a stance."""


class BoneFinder:
    """Searches one figure, with Y up. `features` marks the vertices of its eyes and mouth."""

    def __init__(
        self,
        skeleton: Skeleton,
        surface: RestSurface,
        names: Sequence[str],
        joints: Collection[int],
        features: Mask,
    ) -> None:
        self._skeleton, self._surface, self._features = skeleton, surface, features
        self._joints, self._carried = joints, surface.carried(skeleton)
        self._matches = sorted(match_names(names, joints), key=self._rank)
        self._floor, self._top = bounding_box(surface.points)[:, 1].tolist()

    def head(self) -> int | None:
        """The head's node, if any is named so or carries the crown."""
        named = [match for match in self._matches if match.bone == "head"][:_MAX_CANDIDATES]
        found = self._head_by_geometry()
        for match in named:
            node = match.node
            agrees = found is None or self._is_in_line(node, found)
            is_certain = not match.other_words and (node in self._joints or found is None)
            if self._carried[node] and (is_certain or (agrees and self._could_be_head(node))):
                return node
        empty = (m.node for m in named if not m.other_words)
        return next(empty, None) if found is None else found

    def named_bones(self, head: int | None) -> dict[str, int]:
        """The bones but the head that have telling names, and lie where such bones do."""
        spine = [] if head is None else self._skeleton.path_to(head)[:-1]
        face = self._skeleton.subtree([] if head is None else [head])
        is_empty = head is None or not self._carried[head]
        bones: dict[str, int] = {}
        for bone, node, other_words in self._matches:
            moves = is_empty or self._carried[node] > 0
            if bone in ("neck", "chest"):
                fits = node in spine
            elif bone in _ARM_BONES:
                # A control rig has arms too, which move no skin.
                fits = node not in spine and not face[node] and moves
            else:
                fits = bone != "head" and node != head and moves and not other_words
            is_higher = bone == "chest" and fits and bones.get(bone) in spine[: spine.index(node)]
            if fits and (bone not in bones or (is_higher and not other_words)):
                bones[bone] = node
        return bones

    def spine(self, head: int, bones: Mapping[str, int]) -> dict[str, int]:
        """The chest, which is the highest joint that carries an arm, and the neck above it."""
        path = [node for node in self._skeleton.path_to(head)[:-1] if node in self._joints]
        arm = self._skeleton.path_to(bones.get("leftUpperArm", -1))
        if "neck" in bones and bones["neck"] in path:
            below = path[: path.index(bones["neck"])]
            return {"chest": below[-1]} if len(below) > 1 else {}
        below = [node for node in path if node in arm]
        if len(below) > 1:
            return dict(zip(("chest", "neck"), path[len(below) - 1 :], strict=False))
        # Rigify hangs the arms from a spine of its own, which a moving chest would leave behind.
        heights = self._skeleton.origins[:, 1]
        above = [node for node in path[1:] if arm and heights[node] > heights[arm[-1]]]
        return {"neck": above[0]} if above else {}

    def turn(self, head: int | None, bones: Mapping[str, int]) -> float:
        """The degrees about Y that make it face +Z, by its shoulders, face, eyes or feet."""
        eyes = [bones[bone] for bone in _EYE_BONES if bone in bones]
        face = self._features
        # Eyes alone say less than shoulders do, as on an animal with a long snout.
        if not bones.keys() >= set(_ARM_BONES):
            face = face | self._surface.carried_by(self._skeleton, *eyes)
        by_face = self._turn_by_face(head, face)
        for pair in (_ARM_BONES[::2], _EYE_BONES):
            if bones.keys() >= set(pair):
                left, right = (self._centre(bones[bone]) for bone in pair)
                x, y, z = (left - right).tolist()
                if math.hypot(x, z) > abs(y):
                    turn = math.degrees(math.atan2(z, x))
                    # Some rigs name their sides as the viewer sees them.
                    if by_face is not None and math.cos(math.radians(turn - by_face)) < -0.7:
                        turn += 180
                    square = 90 * round(turn / 90)
                    return (square if abs(turn - square) < _MIN_TURN else turn) % 360
        return self._turn_by_feet(head) if by_face is None else by_face

    def sided(self, bones: Mapping[str, int], turn: float) -> dict[str, int]:
        """The eyes and the arms by the sides that they are on, whatever their names say."""
        found: dict[str, int] = {}
        for pair in (_EYE_BONES, _ARM_BONES):
            if bones.keys() >= set(pair):
                nodes, half = [bones[bone] for bone in pair], len(pair) // 2
                if (self._centre(nodes[0]) - self._centre(nodes[half])) @ _leftward(turn) < 0:
                    found |= zip(pair, nodes[half:] + nodes[:half], strict=True)
        return found

    def arms(self, head: int, turn: float) -> dict[str, int]:
        """The joints of the two limbs that reach farthest to the sides, if they are a pair."""
        skeleton, surface, leftward = self._skeleton, self._surface, _leftward(turn)
        neck, joints = skeleton.origins[head], self._paired_joints(head, leftward)
        vertices = np.flatnonzero(surface.carried_by(skeleton, *joints))
        if not (len(vertices) and surface.is_upright):
            return {}
        offsets, chains = (surface.points[vertices] - neck) @ leftward, {}
        for side, tip in (
            ("left", vertices[offsets.argmax()]),
            ("right", vertices[offsets.argmin()]),
        ):
            chain = [node for node in skeleton.path_to(surface.owners[tip]) if node in joints]
            places = np.vstack([skeleton.origins[chain], surface.points[tip]])
            steps = np.linalg.norm(np.diff(places, axis=0), axis=1)
            chains[side] = chain, np.cumsum([abs((places[0] - neck) @ leftward), *steps])
        # One hand may hold something long.
        reach = min(distances[-1] for _, distances in chains.values())
        bones = {
            side + bone: chain[_nearest_in_ratio(distances[:-1], share * reach)]
            for side, (chain, distances) in chains.items()
            for bone, share in (("UpperArm", _SHOULDER), ("LowerArm", _ELBOW))
        }
        left, _, right, _ = skeleton.origins[[bones[bone] for bone in _ARM_BONES]] - neck
        width = float((left - right) @ leftward)
        is_pair = np.linalg.norm(left - right - width * leftward) < 0.3 * width
        is_high = 0.4 * (self._floor - neck[1]) < left[1] <= 0.1 * reach
        return bones if is_pair and is_high and len(set(bones.values())) == len(bones) else {}

    def _paired_joints(self, head: int, leftward: Floats) -> set[int]:
        """The joints off the spine and the head that have a mirror image among the others."""
        skeleton, tolerance = self._skeleton, _ASYMMETRY * (self._top - self._floor)
        excluded = skeleton.subtree([head])
        excluded[skeleton.path_to(head)] = True
        joints = np.array([node for node in self._joints if not excluded[node]], np.intp)
        if len(joints) < len(_ARM_BONES):
            return set()
        from scipy.spatial import KDTree

        places = skeleton.origins[joints] - skeleton.origins[head]
        aside = places @ leftward
        distances, _ = KDTree(places).query(places - 2 * np.outer(aside, leftward))
        return set(joints[(distances < tolerance) & (np.abs(aside) > tolerance / 2)].tolist())

    def _rank(self, match: NameMatch) -> tuple[bool, bool, int, float]:
        carried = self._carried[match.node]
        return not carried, match.node not in self._joints, match.other_words, -round(carried, 9)

    def _is_in_line(self, one: int, other: int) -> bool:
        return one in self._skeleton.path_to(other) or other in self._skeleton.path_to(one)

    def _could_be_head(self, node: int) -> bool:
        """Whether it is a part of the figure, and holds the face or else some of the upper half."""
        carried = self._surface.carried_by(self._skeleton, node)
        if self._features.any():
            return bool(carried[self._features].mean() > 0.5 and not carried.all())
        upper = (
            self._surface.points[carried, 1].max(initial=self._floor)
            > (self._floor + self._top) / 2
        )
        return bool(upper and 0.01 < self._carried[node] < 0.99)

    def _head_by_geometry(self) -> int | None:
        """The lowest joint above the arms that adds much of the crown and the face."""
        skeleton, surface = self._skeleton, self._surface
        regions = [r / surface.areas[r].sum() for r in (self._crown(), self._features) if r.any()]
        if len(self._joints) < 2 or not regions:
            return None
        shares = surface.carried(skeleton, np.mean(regions, axis=0))
        # A mesh that hangs from a joint is part of that joint.
        is_joint = np.isin(np.arange(len(shares)), list(self._joints))
        shares[skeleton.subtree_sums(is_joint.astype(float)) == 0] = 0
        found, children = [], np.where(skeleton.parents < 0, shares, 0)
        while children.any():
            node = int(children.argmax())
            children = np.where(skeleton.parents == node, shares, 0)
            if is_joint[node] and shares[node] - children.max() > _MIN_HEAD_SHARE:
                found.append(node)
        if len(found) > 1:
            arm = skeleton.path_to(self.arms(found[-1], 0).get("leftUpperArm", -1))
            found = [node for node in found if node not in arm]
        # A joint near the floor, or one that carries everything, is the body's.
        lowest = self._floor + (self._top - self._floor) / 4
        heads = (n for n in found if skeleton.origins[n, 1] > lowest and self._carried[n] < 0.99)
        return next(heads, None)

    def _crown(self) -> Mask:
        """The top of the middle of an upright figure. An animal on all fours has its back there."""
        surface, height = self._surface, self._top - self._floor
        x, _, z = (surface.points - surface.centroid(surface.areas > 0)).T
        central = (np.hypot(x, z) < _CROWN_RADIUS * height) & surface.is_upright
        top = surface.points[central, 1].max(initial=self._floor)
        return np.asarray(central & (surface.points[:, 1] > top - _CROWN_HEIGHT * height))

    def _centre(self, node: int) -> Floats:
        """A joint's origin. That of any other node may lie anywhere."""
        if (
            node in self._joints
            or not (own := self._surface.carried_by(self._skeleton, node)).any()
        ):
            return np.asarray(self._skeleton.origins[node])
        return self._surface.centroid(own)

    def _turn_by_face(self, head: int | None, features: Mask) -> float | None:
        surface = self._surface
        if not features.any():
            return None
        heights = surface.points[:, 1]
        level = (heights >= heights[features].min()) & (heights <= heights[features].max())
        if head is not None:
            skull = surface.carried_by(self._skeleton, head) & ~features
            level = features | (skull & level if (skull & level).any() else skull)
        middle, width = surface.centroid(level), np.ptp(surface.points[level], axis=0)[::2].min()
        return (
            _quarter_turn(surface.centroid(features) - middle, 0.2 * float(width))
            if width
            else None
        )

    def _turn_by_feet(self, head: int | None) -> float:
        """The toes of a figure with two arms lie in front of its ankles."""
        surface, height = self._surface, self._top - self._floor
        above = surface.points[:, 1] - self._floor
        feet = above < _FOOT * height
        ankles = np.abs(above - _ANKLE * height) < _TOES * height
        if head is None or not ankles.any():
            return 0.0
        turn = _quarter_turn(surface.centroid(feet) - surface.centroid(ankles), _TOES * height)
        return turn if turn and self.arms(head, turn) else 0.0


def is_lying(surface: RestSurface) -> bool:
    """Whether it is as flat and long as a figure that was exported with Z up. No dog is."""
    _, height, depth = np.ptp(surface.points, axis=0)
    return bool(height < 0.4 * depth)


def _nearest_in_ratio(distances: Floats, wanted: float) -> int:
    return int((np.abs(distances - wanted) / (distances + wanted + 1e-30)).argmin())


def _leftward(turn: float) -> Floats:
    """The direction of the left of a figure that needs this turn."""
    return np.asarray(euler_matrix(turn, 0, 0)[0])


def _quarter_turn(forward: Floats, min_length: float) -> float | None:
    """The right angle that brings a direction nearest to +Z, unless it is too short to tell."""
    x, _, z = forward.tolist()
    if math.hypot(x, z) <= min_length:
        return None
    return 90.0 * round(math.atan2(-x, z) / (math.pi / 2)) % 360
