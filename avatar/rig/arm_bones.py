"""Finding the rest of an arm from its two long bones: shoulder, hand, fingers and twist bones.

Names are tried first. The shape of the hierarchy decides where they say nothing.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cache
from itertools import product
from statistics import fmean
from typing import Final

from avatar.rig.bone_names import DIGITS, TWISTS, arm_words
from avatar.rig.character import Character
from avatar.rig.geometry import length, unit
from perception.names import Side

_FINGERS: Final = ("Thumb", "Index", "Middle", "Ring", "Little")
# Which fingers a hand has, by how many there are beside the thumb.
_FEWER_FINGERS: Final = {1: (2,), 2: (1, 3), 3: (1, 2, 4), 4: (1, 2, 3, 4)}
_MAX_DEPTH: Final = 12
_MIN_FOREARM: Final = 0.5
"""In lengths of the upper arm. A joint nearer to the elbow is no wrist."""
_MAX_OFF_AXIS: Final = 0.06
"""In lengths of its limb: how far from the limb's axis a twist bone may be."""
_MAX_METACARPAL: Final = 0.5
"""A finger's first joint lies in the palm if it is less than this share of the way to the next."""


class ArmFinder:
    """Searches a character's arms. `joints` are the nodes that skins use."""

    def __init__(
        self,
        character: Character,
        names: Sequence[str],
        joints: Collection[int],
        constrained: Collection[int],
    ) -> None:
        self._skeleton = skeleton = character.skeleton
        self._origins, self._joints = skeleton.origins, joints
        self._words = cache(lambda node: arm_words(names[node]))
        self._names = names
        self._taken = {*constrained, *(joint.node for joint in character.spring_joints)}
        self._children = defaultdict[int, list[int]](list)
        for node, parent in enumerate(skeleton.parents.tolist()):
            self._children[parent].append(node)

    def complete(self, bones: Mapping[str, int]) -> dict[str, int]:
        """`bones`, with all that is found on each arm that has its upper and its lower bone."""
        found = dict(bones)
        for side in Side:
            path = self._skeleton.path_to(bones.get(side + "LowerArm", -1))
            if (upper := bones.get(side + "UpperArm", -1)) not in path[:-1]:
                continue
            upper, lower = self._long_bones(path[path.index(upper) :])
            found |= {side + "UpperArm": upper, side + "LowerArm": lower}
            if (shoulder := self._shoulder(upper, side, found)) is not None:
                found.setdefault(side + "Shoulder", shoulder)
            if (hand := bones.get(side + "Hand", self._hand(upper, lower))) is not None:
                found[side + "Hand"] = hand
            for digit, chain in self._digits(lower, hand).items():
                names = DIGITS[digit][1:] if digit == 0 and len(chain) < 3 else DIGITS[digit]
                found = {side + n: node for n, node in zip(names, chain, strict=False)} | found
        return self.twist_bones(found) | found

    def twist_bones(self, bones: Mapping[str, int]) -> dict[str, int]:
        """The joints on the axis of each limb that nothing else moves, from the body out."""
        found: dict[str, int] = {}
        for side in Side:
            for limb, following in (("UpperArm", "LowerArm"), ("LowerArm", "Hand")):
                if bones.keys() >= {side + limb, side + following}:
                    nodes = self._twists(bones[side + limb], bones[side + following], bones)
                    found |= {side + n: node for n, node in zip(TWISTS[limb], nodes, strict=False)}
        return found

    def _long_bones(self, path: list[int]) -> tuple[int, int]:
        """The upper arm and the forearm, given the joints from one supposed such to the other.

        The first may be a group above the shoulder, and the last a twist bone or the hand.
        """
        upper, *between, lower = path
        upper = next((node for node in between if "Shoulder" in self._words(node)), upper)
        between = path[path.index(upper) + 1 : -1]
        if between and "Hand" in self._words(lower) and len(self._chains(lower)) > 2:
            return upper, max(
                between, key=lambda n: min(self._distance(n, m) for m in (upper, lower))
            )
        return upper, next((node for node in between if "Elbow" in self._words(node)), lower)

    def _below(self, node: int, stop: int = -1, depth: int = _MAX_DEPTH) -> Iterator[int]:
        """Its descendants, parents first, but for `stop` and its own."""
        for child in self._children[node] if depth else ():
            if child != stop:
                yield child
                yield from self._below(child, stop, depth - 1)

    def _distance(self, one: int, other: int) -> float:
        return length(self._origins[one] - self._origins[other])

    def _shoulder(self, upper: int, side: Side, bones: Mapping[str, int]) -> int | None:
        """The lowest joint that carries this arm alone, and lies apart from it."""
        others = (bones.get(bone, -1) for bone in ("head", side.opposite + "UpperArm"))
        shared = {node for other in others for node in self._skeleton.path_to(other)}
        least = 0.1 * self._distance(upper, bones[side + "LowerArm"])
        own = (n for n in reversed(self._skeleton.path_to(upper)) if shared and n not in shared)
        node = next((n for n in own if self._distance(n, upper) > least), None)
        is_near = node is not None and self._distance(node, upper) < 15 * least
        return node if is_near and node in self._joints else None

    def _hand(self, upper: int, lower: int) -> int | None:
        least = _MIN_FOREARM * self._distance(upper, lower)
        below = [node for node in self._below(lower) if node in self._joints]
        far = [node for node in below if self._distance(node, lower) > least]
        if named := [node for node in far if self._words(node) == ["Hand"]]:
            return max(named, key=lambda node: len(list(self._below(node))))
        plain = [node for node in far if not self._words(node) and node not in self._taken]
        forks = [node for node in plain if len(self._chains(node)) > 2]
        # With fingers on the forearm itself, there is no hand.
        if not forks and len(self._chains(lower)) > 2:
            return None
        return next(iter(forks or plain), None)

    def _chains(self, node: int, depth: int = _MAX_DEPTH) -> list[list[int]]:
        """The unbranched runs of joints that end its subtree."""
        chains: list[list[int]] = []
        for child in self._children[node] if depth else ():
            if child in self._joints and child not in self._taken:
                inner = self._chains(child, depth - 1)
                chains += inner if len(inner) > 1 else [[child, *(inner[0] if inner else ())]]
        return chains

    def _digits(self, lower: int, hand: int | None) -> dict[int, list[int]]:
        root = lower if hand is None else hand
        chains: dict[int, list[int]] = {}
        for node in self._below(root):
            words = self._words(node)
            digit = next((i for i, finger in enumerate(_FINGERS) if finger in words), None)
            if digit is not None and node in self._joints and (not digit or words[0] in _FINGERS):
                chain = chains.setdefault(digit, [])
                if not chain or chain[-1] in self._skeleton.path_to(node):
                    chain.append(node)
        # In `Finger_Middle`, the word is a joint's.
        runs = self._chains(root)
        if len(chains) < min(3, len(runs)) or len(chains) == len(runs) == 2:
            chains = self._digits_by_shape(runs, root, chains.get(0, []))
        return {d: self._from_knuckle(chain, root) if d else chain for d, chain in chains.items()}

    def _from_knuckle(self, chain: list[int], wrist: int) -> list[int]:
        """A finger's joints, less one that lies in the palm."""
        if len(chain) > 3:
            first, second = (self._distance(node, wrist) for node in chain[:2])
            return chain[first < _MAX_METACARPAL * second :]
        return chain

    def _digits_by_shape(
        self, runs: list[list[int]], wrist: int, named_thumb: list[int]
    ) -> dict[int, list[int]]:
        """The thumb starts nearest to the wrist, and the knuckles lie in a row from it."""
        runs = [
            [a for a, b in zip(run, [*run[1:], wrist], strict=True) if self._distance(a, b)]
            for run in runs
        ]
        runs = sorted(filter(None, runs), key=len, reverse=True)[: len(DIGITS)]
        if len(runs) < 2:
            return {2: runs[0]} if runs and not named_thumb else {0: named_thumb}
        thumb = min(
            runs,
            key=lambda run: (
                run[-1] not in named_thumb,
                fmean(self._distance(node, wrist) for node in run[:2]),
            ),
        )
        digits = {self._from_knuckle(run, wrist)[0]: run for run in runs if run is not thumb}
        ends = max(product(digits, repeat=2), key=lambda pair: self._distance(*pair))
        index = min(ends, key=lambda node: self._distance(node, thumb[:2][-1]))
        row = sorted(digits, key=lambda node: self._distance(node, index))
        return {0: thumb} | {
            d: digits[n] for d, n in zip(_FEWER_FINGERS[len(row)], row, strict=True)
        }

    def _twists(self, start: int, end: int, bones: Mapping[str, int]) -> list[int]:
        size = self._distance(start, end)
        axis, path = unit(self._origins[end] - self._origins[start]), self._skeleton.path_to(end)
        stem = self._names[start].rstrip("0123456789")
        found = {}
        for node in self._below(start, stop=end):
            if node in self._joints and node not in self._taken and node not in bones.values():
                offset = self._origins[node] - self._origins[start]
                along = float(offset @ axis)
                is_on_axis = length(offset - along * axis) <= _MAX_OFF_AXIS * size
                is_numbered = stem and self._names[node].rstrip("0123456789._") == stem
                is_inner = node in path and along > _MAX_OFF_AXIS * size
                is_twist = is_on_axis and (is_inner or is_numbered or "twist" in self._words(node))
                if is_twist and self._taken.isdisjoint(self._skeleton.path_to(node)):
                    found[node] = node not in path, along
        return sorted(found, key=found.__getitem__)
