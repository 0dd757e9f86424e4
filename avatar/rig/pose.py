"""What a behaviour asks of a character."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Final, NamedTuple

from perception.names import Emotion
from perception.reading import Eyes, Gaze

AHEAD = Gaze(0.0, 0.0)
VOWELS: Final = ("aa", "ih", "ou", "ee", "oh")


@dataclass(frozen=True, slots=True)
class Pose:
    """One instant of a character, who faces the viewer. The default is rest.

    Left is the character's own left, which is the picture's right. `shapes` holds weights from
    0 to 1 by ARKit name; a missing one is 0. The angles are degrees, as in `Head`. `offset` moves
    the whole figure, in metres for a head of human size: X to the picture's right, Y up, Z towards
    the viewer. `breath` runs from 0 (out) to 1 (in).

    `gaze` is the mean of the two eyes, and `vergence` is the right eye's angles less the left's:
    its yaw grows as they cross.

    `emotions` says how much of each emotion the shapes play, from 0 to 1, so that a character
    without those shapes can play it with its presets. `vowels` holds speech, from 0 to 1 by the
    names in `VOWELS`; it takes the mouth over from the shapes as far as they add up to 1.
    """

    shapes: Mapping[str, float] = field(default_factory=dict)
    yaw: float = 0.0
    pitch: float = 0.0
    roll: float = 0.0
    offset: tuple[float, float, float] = (0.0, 0.0, 0.0)
    gaze: Gaze = AHEAD
    breath: float = 0.0
    emotions: Mapping[Emotion, float] = field(default_factory=dict)
    vowels: Mapping[str, float] = field(default_factory=dict)
    vergence: Gaze = AHEAD

    @property
    def eyes(self) -> Eyes:
        """Each eye's own gaze."""
        return Eyes.of(self.gaze, self.vergence)

    def towards(self, other: Pose, share: float) -> Pose:
        """The pose `share` (0 to 1) of the way from this one to `other`."""

        def mix(mine: float, theirs: float) -> float:
            return mine + (theirs - mine) * share

        def mix_all[Name](
            mine: Mapping[Name, float], theirs: Mapping[Name, float]
        ) -> dict[Name, float]:
            return {n: mix(mine.get(n, 0.0), theirs.get(n, 0.0)) for n in {**mine, **theirs}}

        x, y, z = map(mix, self.offset, other.offset, strict=True)
        return Pose(
            shapes=mix_all(self.shapes, other.shapes),
            yaw=mix(self.yaw, other.yaw),
            pitch=mix(self.pitch, other.pitch),
            roll=mix(self.roll, other.roll),
            offset=(x, y, z),
            gaze=Gaze(*map(mix, self.gaze, other.gaze, strict=True)),
            breath=mix(self.breath, other.breath),
            emotions=mix_all(self.emotions, other.emotions),
            vowels=mix_all(self.vowels, other.vowels),
            vergence=Gaze(*map(mix, self.vergence, other.vergence, strict=True)),
        )


# MERGED from avatar.rig.placing:
# Where a character stands in a picture that holds several.


class Placement(NamedTuple):
    """A head's centre, as shares of the picture from its top left, and its height.

    The height is a share of the side of a square as large as the picture, so that a spot means
    the same on an upright screen as on a wide one.
    """

    x: float
    y: float
    height: float

    def towards(self, other: Placement, share: float) -> Placement:
        """The spot `share` (0 to 1) of the way to `other`."""
        return Placement(*(a + (b - a) * share for a, b in zip(self, other, strict=True)))


class CharacterInstance(NamedTuple):
    """One character in one picture.

    `who` stays the same from picture to picture, and `part` is the character's place in the cast.
    `presence` runs from 0, unseen, to 1.
    """

    id: int
    character: int
    pose: Pose
    placement: Placement
    opacity: float = 1.0
