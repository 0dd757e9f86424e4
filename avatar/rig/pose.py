"""What behaviours ask the renderer to draw: a pose, and where each character is in a crowd."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Final, NamedTuple

from avatar.easing import lerp, smoothstep
from avatar.rig.geometry import euler_matrix
from perception.names import BLENDSHAPES, Emotion, Side
from perception.quaternions import Quaternion, nlerp, quaternion, quaternion_matrix
from perception.reading import Body, Eyes, Face, Floats, Gaze, Reading, Triple

AHEAD = Gaze(0.0, 0.0)
SIDES: Final = ("Left", "Right")

# Metres, on a person.
_FACE_HEIGHT: Final = 0.17
_HANGING_ELBOW: Final = (0.02, -0.28, 0.09)
"""The left one, from its shoulder."""
_EDGE: Final = 0.06
"""An elbow that is this far below the picture is wholly a guess."""
_GUESS_TRUST: Final = 0.35
"""An unseen elbow is inferred from the hand's direction. Too low looks relaxed, and too high looks
wrong, so it keeps only this share of its distance from where it would hang."""


def both_sides(**weights: float) -> dict[str, float]:
    """Weights by ARKit name, where a name without its side stands for both."""
    return {
        name: weight
        for stem, weight in weights.items()
        for name in ([stem] if stem in BLENDSHAPES else [stem + side for side in SIDES])
    }


def _lerp_triple(start: Triple, end: Triple, share: float) -> Triple:
    x, y, z = lerp(start, end, share)
    return x, y, z


class ArmPose(NamedTuple):
    """Where a person of average size has one arm. The rig retargets it to a character's build.

    `wrist` and `elbow` are metres from the point between the eyes, along axes that do not turn
    with the head: X to the image's right, Y up, Z towards the viewer. `rotation` takes the hand's
    space to those axes, and `angles` are its joints': see `perception.hand_model`. With no `elbow`
    the rig chooses one. As `weight` falls from 1 to 0, the arm goes from this pose to rest.
    """

    wrist: Triple
    rotation: Quaternion
    angles: Floats
    elbow: Triple | None = None
    weight: float = 1.0

    def moved(self, by: Sequence[float]) -> ArmPose:
        """The pose with its wrist moved by so many metres. The elbow goes half as far."""
        (x, y, z), (right, up, out) = self.wrist, by
        elbow = self.elbow and (
            self.elbow[0] + right / 2,
            self.elbow[1] + up / 2,
            self.elbow[2] + out / 2,
        )
        return self._replace(wrist=(x + right, y + up, z + out), elbow=elbow)

    def towards(self, other: ArmPose | None, share: float) -> ArmPose:
        """A blend: this pose at a `share` of 0, and at 1 `other`, or rest if that is None."""
        if other is None:
            return self._replace(weight=self.weight * (1 - share))
        weight = self.weight + (other.weight - self.weight) * share
        # An arm that is nearly at rest has little say in where the blend is.
        share = other.weight * share / weight if weight else share
        start, end = self.elbow or other.elbow, other.elbow or self.elbow
        return ArmPose(
            _lerp_triple(self.wrist, other.wrist, share),
            nlerp(self.rotation, other.rotation, share),
            self.angles + (other.angles - self.angles) * share,
            start and end and _lerp_triple(start, end, share),
            weight,
        )


def arm_poses(reading: Reading, face: Face) -> dict[Side, ArmPose]:
    """The arms of one of a reading's people, for each hand that is seen."""
    if not (hands := [hand for hand in reading.hands if hand.face == face.id]):
        return {}
    head = euler_matrix(*face.head[:3])
    body = next((each for each in reading.bodies if each.face == face.id), None)

    def level(point: Triple) -> Triple:
        x, y, z = (head @ point).tolist()
        return x, y, z

    def elbow(side: Side, body: Body) -> Triple:
        place, (x, y, z) = level(body.elbows[side]), level(body.shoulders[side])
        out, up, ahead = _HANGING_ELBOW
        hanging = x + side.sign * out, y + up, z + ahead
        # The eyes are a third of the way down the face.
        shown = (reading.size[1] - face.box.y) / max(1.0, face.box.height) - 1 / 3
        unseen = smoothstep((-place[1] - shown * _FACE_HEIGHT) / _EDGE)
        return _lerp_triple(place, hanging, unseen * (1 - _GUESS_TRUST))

    return {
        hand.side: ArmPose(
            level(hand.position),
            quaternion(head @ quaternion_matrix(hand.rotation)),
            hand.angles,
            elbow(hand.side, body) if body else None,
        )
        for hand in hands
    }


def blend_arms(
    start: Mapping[Side, ArmPose], end: Mapping[Side, ArmPose], share: float
) -> dict[Side, ArmPose]:
    """`start` at a `share` of 0, and `end` at 1. An arm that is missing is at rest."""
    rising = {side: arm.towards(None, 1 - share) for side, arm in end.items() if side not in start}
    return rising | {side: arm.towards(end.get(side), share) for side, arm in start.items()}


def layered_arms(
    under: Mapping[Side, ArmPose], over: Mapping[Side, ArmPose]
) -> dict[Side, ArmPose]:
    """Each arm of `over` takes the place of that in `under`, as far as its weight says."""
    return {**under} | {
        side: under[side].towards(arm._replace(weight=1.0), arm.weight) if side in under else arm
        for side, arm in over.items()
    }


class UpperBody(NamedTuple):
    """A pose's `arms` and `chest`. The default is rest."""

    arms: Mapping[Side, ArmPose] = {}
    chest: Triple = (0.0, 0.0, 0.0)

    def towards(self, other: UpperBody, share: float) -> UpperBody:
        """A linear blend: this one at a `share` of 0, and `other` at 1."""
        arms = blend_arms(self.arms, other.arms, share)
        return UpperBody(arms, _lerp_triple(self.chest, other.chest, share))


@dataclass(frozen=True, slots=True)
class Pose:
    """One instant of a character, who faces the viewer. The default is rest.

    Left is the character's own left, which is the image's right. `shapes` holds weights from
    0 to 1 by ARKit name; a missing one is 0. The angles are degrees, as in `Head`. `offset` is
    where the body leans the head to, in metres at human size: X to the image's right, Y up, Z
    towards the viewer. `breath` runs from 0 (out) to 1 (in).

    `gaze` is the mean of the two eyes, and `vergence` is the right eye's angles less the left's:
    its yaw grows as they cross.

    `emotions` says how much of each emotion the shapes play, from 0 to 1, so that a character
    without those shapes can play it with its presets.

    `visemes` is what is being said, by the names in `VISEMES`. It takes the mouth over from the
    shapes as far as `lip_sync` says, from 0 to 1. At 0 the shapes play it already, as a tracked
    face's do, and it only picks the visemes of a character without them. A strong `pp` shuts the
    lips whatever else parts them. `vowels` is a simpler way to set a mouth: it takes over as far as
    its weights add up to 1.

    `tracked` is 1 if the pose copies a person, whose mouth an emotion must leave free, and 0 if it
    is acted.

    An arm that is not in `arms` is at rest. `chest` is the yaw, pitch and roll of the shoulders.
    """

    shapes: Mapping[str, float] = field(default_factory=dict)
    yaw: float = 0.0
    pitch: float = 0.0
    roll: float = 0.0
    offset: Triple = (0.0, 0.0, 0.0)
    gaze: Gaze = AHEAD
    breath: float = 0.0
    emotions: Mapping[Emotion, float] = field(default_factory=dict)
    vowels: Mapping[str, float] = field(default_factory=dict)
    vergence: Gaze = AHEAD
    tracked: float = 0.0
    arms: Mapping[Side, ArmPose] = field(default_factory=dict)
    chest: Triple = (0.0, 0.0, 0.0)
    visemes: Mapping[str, float] = field(default_factory=dict)
    lip_sync: float = 0.0

    @property
    def eyes(self) -> Eyes:
        """Each eye's own gaze."""
        return Eyes.of(self.gaze, self.vergence)

    def towards(self, other: Pose, share: float) -> Pose:
        """A linear blend: this pose at a `share` of 0, and `other` at 1."""

        def mix(start: float, end: float) -> float:
            return start + (end - start) * share

        def mix_all[Name](
            start: Mapping[Name, float], end: Mapping[Name, float]
        ) -> dict[Name, float]:
            return {n: mix(start.get(n, 0.0), end.get(n, 0.0)) for n in {**start, **end}}

        return Pose(
            shapes=mix_all(self.shapes, other.shapes),
            yaw=mix(self.yaw, other.yaw),
            pitch=mix(self.pitch, other.pitch),
            roll=mix(self.roll, other.roll),
            offset=_lerp_triple(self.offset, other.offset, share),
            gaze=Gaze(*lerp(self.gaze, other.gaze, share)),
            breath=mix(self.breath, other.breath),
            emotions=mix_all(self.emotions, other.emotions),
            vowels=mix_all(self.vowels, other.vowels),
            vergence=Gaze(*lerp(self.vergence, other.vergence, share)),
            tracked=mix(self.tracked, other.tracked),
            arms=blend_arms(self.arms, other.arms, share),
            chest=_lerp_triple(self.chest, other.chest, share),
            visemes=mix_all(self.visemes, other.visemes),
            lip_sync=mix(self.lip_sync, other.lip_sync),
        )


class Placement(NamedTuple):
    """A head's centre, as shares of the image from its top left, and its height.

    The height is a share of the square root of the image's area, so that it means the same on a
    portrait screen as on a landscape one.
    """

    x: float
    y: float
    height: float

    def towards(self, other: Placement, share: float) -> Placement:
        """A linear blend: this placement at a `share` of 0, and `other` at 1."""
        return Placement(*lerp(self, other, share))


class Reframing(NamedTuple):
    """A move right and down, in heights of a head, and the `scale` that the head then has."""

    right: float = 0.0
    down: float = 0.0
    scale: float = 1.0


class CharacterInstance(NamedTuple):
    """One posed character in one frame.

    `id` is the same from frame to frame, `character` is an index into the scene's characters, and
    `opacity` runs from 0 to 1. As `portrait` goes from 0 to 1, it goes from its `placement` to the
    portrait that a stage of one character draws, moved right and down by `shift` pixels. A higher
    `layer` is in front. One that is `framed` has a disc behind its head, which sets it apart.
    `reframing` is applied last, and makes room for its hands.
    """

    id: int
    character: int
    pose: Pose
    placement: Placement
    opacity: float = 1.0
    portrait: float = 0.0
    layer: int = 0
    framed: bool = False
    shift: tuple[float, float] = (0.0, 0.0)
    reframing: Reframing = Reframing()
