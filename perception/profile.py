"""What is stored of a person between runs: their neutral face, their reference head pose, and the
expressions that they have taught."""

from collections.abc import Collection, Iterable
from typing import Annotated, Final, Literal

import msgspec
import numpy as np
from msgspec.structs import replace

from perception.estimator import Measurement, shipped_estimator
from perception.geometry import AlignedFace, ReferencePose, euler_angles, rotation_matrix
from perception.landmarks import APPEARANCE_SIZE, POINTS
from perception.names import FIRST_OWN_CODE, MOST_OWN, Emotion, OwnExpression
from perception.reading import Triple

VERSION: Final = 1

_Number = Annotated[float, msgspec.Meta(ge=-1e4, le=1e4)]
_Three = tuple[_Number, _Number, _Number]


class StoredPose(msgspec.Struct, frozen=True):
    """Yaw, pitch and roll in degrees, and a position in metres, as `Head` has them."""

    angles: _Three
    position: _Three


class StoredFace(msgspec.Struct, frozen=True):
    """The tracker's raw measurements, which stay valid when the estimator is refitted."""

    angles: _Three
    shape: Annotated[list[_Three], msgspec.Meta(min_length=POINTS, max_length=POINTS)]
    appearance: Annotated[
        list[_Number], msgspec.Meta(min_length=APPEARANCE_SIZE, max_length=APPEARANCE_SIZE)
    ]

    @classmethod
    def of(cls, face: Measurement) -> StoredFace:
        shape, appearance = (
            values.astype(float).round(4).tolist()
            for values in (face.aligned.shape, face.appearance)
        )
        return cls(euler_angles(face.aligned.rotation), list(map(tuple, shape)), appearance)

    def measurement(self) -> Measurement:
        aligned = AlignedFace(np.array(self.shape, np.float32), rotation_matrix(self.angles), 1, 0)
        appearance = np.array(self.appearance, np.float32)
        return Measurement(aligned, appearance, shipped_estimator().embed(aligned, appearance))


class Lesson(msgspec.Struct, frozen=True):
    """The labelled examples of one session, with the neutral face in that session's lighting."""

    neutral: StoredFace
    examples: tuple[tuple[str, StoredFace], ...]

    def __post_init__(self) -> None:
        if all(name == Emotion.NEUTRAL for name, _ in self.examples):
            raise ValueError("a lesson needs an expression other than neutral")

    @classmethod
    def of(cls, neutral: Measurement, examples: Iterable[tuple[str, Measurement]]) -> Lesson:
        stored = tuple((str(name), StoredFace.of(face)) for name, face in examples)
        return cls(StoredFace.of(neutral), stored)

    @property
    def names(self) -> list[str]:
        """What it has examples of."""
        return list(dict.fromkeys(name for name, _ in self.examples))


class Profile(msgspec.Struct, frozen=True, omit_defaults=True):
    """One person's calibration. Its field names are the keys of the stored JSON.

    `straight_ahead` is present if the neutral was taken on request, and absent if it was learned.
    `codes` has each own expression that was ever taught, so that no code changes its meaning.
    `confirmed` says that a learned neutral was seen to last, and so was no passing expression.
    """

    v: Literal[1]
    neutral: StoredFace
    straight_ahead: StoredPose | None = None
    codes: dict[str, int] = {}
    lessons: tuple[Lesson, ...] = ()
    confirmed: bool = False

    def __post_init__(self) -> None:
        if len({OwnExpression(*each).code for each in self.codes.items()}) < len(self.codes):
            raise ValueError("two expressions have the same code")
        if unknown := self.taught() - {*Emotion, *self.codes}:
            raise ValueError(f"the expression {min(unknown)!r} has no code")
        if len(self.expressions()) > MOST_OWN:
            raise ValueError(f"a person can have {MOST_OWN} expressions of their own, and no more")

    @classmethod
    def of(cls, face: Measurement, pose: tuple[Triple, Triple] | None = None) -> Profile:
        return cls(VERSION, StoredFace.of(face), StoredPose(*pose) if pose else None)

    @classmethod
    def from_json(cls, text: str | bytes) -> Profile:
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

    @property
    def learned(self) -> bool:
        """Whether the neutral was learned by observation, not taken on request or in a lesson."""
        return not (self.straight_ahead or self.lessons)

    def neutral_face(self) -> Measurement:
        return self.neutral.measurement()

    def reference_pose(self) -> ReferencePose | None:
        pose = self.straight_ahead
        return ReferencePose(pose.angles, pose.position) if pose else None

    def taught(self) -> set[str]:
        """The names that have examples."""
        return {name for lesson in self.lessons for name in lesson.names}

    def expressions(self) -> tuple[OwnExpression, ...]:
        """The person's own expressions."""
        taught = self.taught()
        return tuple(OwnExpression(*each) for each in self.codes.items() if each[0] in taught)

    def with_lesson(self, lesson: Lesson) -> Profile:
        """A copy with one more lesson. A new name gets the next code, or raises ValueError.

        The lesson's neutral replaces one that was only learned.
        """
        neutral = lesson.neutral if self.learned else self.neutral
        codes = dict(self.codes)
        for name in lesson.names:
            if name not in tuple(Emotion):
                codes.setdefault(name, max(codes.values(), default=FIRST_OWN_CODE - 1) + 1)
        return Profile(self.v, neutral, self.straight_ahead, codes, (*self.lessons, lesson))

    def without(self, names: Collection[str]) -> Profile:
        """A copy without the examples of these expressions."""
        lessons = tuple(
            Lesson(lesson.neutral, tuple(each for each in lesson.examples if each[0] not in names))
            for lesson in self.lessons
            if set(lesson.names) - {*names, Emotion.NEUTRAL}
        )
        # A lesson's neutral was asked for, and stays worth trusting when the lesson has gone.
        confirmed = self.confirmed or bool(self.lessons and not lessons)
        return replace(self, lessons=lessons, confirmed=confirmed)

    def taught_as(self, other: Profile | None) -> Profile:
        """This neutral face, with the lessons and codes of `other`."""
        return replace(self, codes=other.codes, lessons=other.lessons) if other else self


class _Versioned(msgspec.Struct):
    v: int
