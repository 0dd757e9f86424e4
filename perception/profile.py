"""What is kept of a person between runs: their resting face, and which way is straight ahead."""

from typing import Annotated, Final, Literal

import msgspec
import numpy as np

from perception.features.estimator import Estimator, Measurement
from perception.features.pose import Aligned, StraightAhead, Triple, angles_of, turn_of
from perception.tracking.landmarker import APPEARANCE_SIZE
from perception.tracking.points import POINTS

VERSION: Final = 1

_Number = Annotated[float, msgspec.Meta(ge=-1e4, le=1e4)]
_Three = tuple[_Number, _Number, _Number]


class Pose(msgspec.Struct, frozen=True):
    """Yaw, pitch and roll in degrees, and a position in metres, as `Head` has them."""

    angles: _Three
    position: _Three


class RestingFace(msgspec.Struct, frozen=True):
    """The tracker's own measurements, which keep their meaning when the estimator is refitted."""

    angles: _Three
    shape: Annotated[list[_Three], msgspec.Meta(min_length=POINTS, max_length=POINTS)]
    appearance: Annotated[
        list[_Number], msgspec.Meta(min_length=APPEARANCE_SIZE, max_length=APPEARANCE_SIZE)
    ]


class Profile(msgspec.Struct, frozen=True):
    """`straight_ahead` is present if the neutral was taken on purpose, and absent if learned."""

    v: Literal[1]
    neutral: RestingFace
    straight_ahead: Pose | None = None

    @classmethod
    def of(cls, face: Measurement, pose: tuple[Triple, Triple] | None = None) -> "Profile":
        shape, appearance = (
            values.astype(float).round(4).tolist()
            for values in (face.aligned.shape, face.appearance)
        )
        points = [(x, y, z) for x, y, z in shape]
        resting = RestingFace(angles_of(face.aligned.turn), points, appearance)
        return cls(VERSION, resting, Pose(*pose) if pose else None)

    @classmethod
    def from_json(cls, text: str | bytes) -> "Profile":
        """Raises ValueError, with the cause, for anything that is not a whole profile."""
        try:
            version = msgspec.json.decode(text, type=_Versioned).v
            if version > VERSION:
                raise ValueError(f"its format, {version}, needs a newer Mien")
            return msgspec.json.decode(text, type=cls)
        except msgspec.DecodeError as error:
            raise ValueError(str(error)) from None

    def to_json(self) -> str:
        return msgspec.json.encode(self).decode()

    def resting_face(self, estimator: Estimator) -> Measurement:
        shape = np.array(self.neutral.shape, np.float32)
        aligned = Aligned(shape, turn_of(self.neutral.angles), 1, 0)
        appearance = np.array(self.neutral.appearance, np.float32)
        return Measurement(aligned, appearance, estimator.encode(aligned, appearance))

    def ahead(self) -> StraightAhead | None:
        pose = self.straight_ahead
        return StraightAhead(pose.angles, pose.position) if pose else None


class _Versioned(msgspec.Struct):
    v: int
