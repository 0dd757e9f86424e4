"""From a reading to an adjusted one: mirroring, and the blendshapes' gains and responses."""

from collections.abc import Mapping
from dataclasses import replace

from avatar.shape_response import LINEAR, ShapeResponse
from perception.articulation import lip_closure
from perception.names import BLENDSHAPES, Side, other_side
from perception.reading import Body, Eyes, Face, Floats, Gaze, Hand, Head, Reading, Triple
from perception.smoothing import smoothing_factor
from perception.visemes import SPEECH_SHAPES


def mirrored(reading: Reading) -> Reading:
    """The reading flipped left to right. Doing this twice gives back the original.

    Landmarks keep their indices, so each lies on the same point of skin in the flipped image.
    """
    width = reading.size[0]
    return replace(
        reading,
        faces=tuple(_flip_face(face, width) for face in reading.faces),
        hands=tuple(_flip_hand(hand, width) for hand in reading.hands),
        bodies=tuple(map(_flip_body, reading.bodies)),
        events=tuple(e._replace(side=e.side.opposite) if e.side else e for e in reading.events),
    )


def _flip_landmarks(landmarks: Floats, width: int) -> Floats:
    flipped = landmarks.copy()
    flipped[:, 0] = width - flipped[:, 0]
    return flipped


def _flip_point(point: Triple) -> Triple:
    x, y, z = point
    return -x, y, z


def _flip_hand(hand: Hand, width: int) -> Hand:
    x, y, z, w = hand.rotation
    return replace(
        hand,
        side=hand.side.opposite,
        landmarks=_flip_landmarks(hand.landmarks, width),
        position=_flip_point(hand.position),
        rotation=(x, -y, -z, w),
    )


def _flip_body(body: Body) -> Body:
    shoulders, elbows = (
        {side: _flip_point(joints[side.opposite]) for side in Side}
        for joints in (body.shoulders, body.elbows)
    )
    yaw, pitch, roll = body.lean
    return Body(body.face, shoulders, elbows, (-yaw, pitch, -roll))


def _flip_face(face: Face, width: int) -> Face:
    swapped = {other_side(name): weight for name, weight in face.blendshapes.items()}
    return replace(
        face,
        box=face.box._replace(x=width - face.box.x - face.box.width),
        landmarks=_flip_landmarks(face.landmarks, width),
        head=Head(
            -face.head.yaw, face.head.pitch, -face.head.roll, _flip_point(face.head.position)
        ),
        gaze=Gaze(-face.gaze.yaw, face.gaze.pitch),
        blendshapes={name: swapped[name] for name in BLENDSHAPES if name in swapped},
    )


def without_hands(reading: Reading) -> Reading:
    """The reading as it would have been with hands off."""
    events = tuple(event for event in reading.events if not event.side)
    return replace(reading, events=events, hands=(), bodies=(), follows_hands=False)


class ShapeFilter:
    """Applies a scene's gains and shape responses. It keeps each face's smoothed weights."""

    def __init__(self) -> None:
        self._smoothed: dict[int, dict[str, float]] = {}
        self._time = 0.0

    def apply(
        self, reading: Reading, gains: Mapping[str, float], responses: Mapping[str, ShapeResponse]
    ) -> Reading:
        """The next reading, adjusted. With nothing to adjust it is the same object."""
        before, self._smoothed = self._smoothed, {}
        if not (gains or responses):
            return reading
        elapsed, self._time = reading.time - self._time, reading.time
        faces, closure = [], lip_closure(reading.voice.visemes) if reading.voice else 0.0
        for face in reading.faces:
            # A source that starts again has no past.
            last, weights = before.get(face.id, {}) if elapsed >= 0 else {}, {}
            for name in (gains.keys() | responses.keys()) & face.blendshapes.keys():
                response = responses.get(name, LINEAR)
                weight = response.output(face.blendshapes[name], gains.get(name, 1.0))
                if response.smoothing and name in last:
                    step = smoothing_factor(elapsed, response.smoothing)
                    if name in SPEECH_SHAPES:
                        # Lips shut on a consonant for less time than any smoothing takes.
                        step = max(step, closure * face.speaking)
                    weight = last[name] + (weight - last[name]) * step
                weights[name] = weight
            self._smoothed[face.id] = weights
            faces.append(_with_weights(face, weights))
        return replace(reading, faces=tuple(faces))


def _with_weights(face: Face, weights: dict[str, float]) -> Face:
    """A character's eyes follow the gaze, so that moves as far as the eyeLook shapes have."""
    shapes, gaze = face.blendshapes | weights, face.gaze
    if any(name.startswith("eyeLook") for name in weights):
        old, new = Eyes.shown_by(face.blendshapes).gaze, Eyes.shown_by(shapes).gaze
        gaze = Gaze(gaze.yaw + new.yaw - old.yaw, gaze.pitch + new.pitch - old.pitch)
    return replace(face, blendshapes=shapes, gaze=gaze)
