"""From OSC frames to the poses of arms, for the profiles that send bones."""

from avatar.behaviour.arms import ArmAnimator
from avatar.osc.frame import FaceSlot, OscFrame
from avatar.rig.pose import Pose


class SlotAnimator:
    """Poses the head, chest and arms of whoever is in one slot. It must be given every frame."""

    def __init__(self) -> None:
        self._arms = ArmAnimator()
        self._time: float | None = None

    def update(self, frame: OscFrame, slot: FaceSlot) -> Pose:
        """A lost hand sinks over the next frames. None follows the final one, so that is rest."""
        if frame.final:
            return Pose()
        reading, face = frame.reading, slot.face
        elapsed = 0.0 if self._time is None else max(0.0, reading.time - self._time)
        self._time = reading.time
        arms, chest = self._arms.update(reading, face if slot.visible else None, elapsed)
        return Pose({}, *face.head[:3], arms=arms, chest=chest)
