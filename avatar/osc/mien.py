"""The `mien` profile: each event once, then the whole state, so the next frame repairs a loss."""

from collections.abc import Iterator, Sequence
from functools import cache, cached_property, lru_cache, partial
from itertools import chain
from operator import attrgetter, itemgetter
from pathlib import Path
from typing import TYPE_CHECKING, Final
from urllib.parse import quote

from avatar import rig
from avatar.no_face import NO_FACE
from avatar.osc.frame import FaceSlot, OscFrame
from avatar.osc.packets import MessageTemplate, message
from avatar.osc.performer import Performer
from avatar.osc.profiles import Encode, OptionValues, OscProfile, ProfileOption, any_of
from perception.names import (
    BLENDSHAPES,
    NO_FACE_CODE,
    VISEMES,
    Emotion,
    EventKind,
    HandGesture,
    OwnExpression,
    Side,
)
from perception.quaternions import IDENTITY
from perception.reading import Event, Face, Floats, Hand, Reading

if TYPE_CHECKING:
    from avatar.rig.character import Character

HEARTBEAT: Final = "/mien/heartbeat"
_FACE_GROUPS = ("emotion", "scores", "box", "head", "gaze", "shapes")
_DEFAULT_GROUPS: Final = ("events", *_FACE_GROUPS, "hands", "bones", "voice")
_GROUPS = (*_DEFAULT_GROUPS, "landmarks")
_NOBODY = "nobody"
_weights = itemgetter(*BLENDSHAPES)
_label = lru_cache(maxsize=1024)(message)

_HEADER = MessageTemplate(
    [("/mien/time", "f"), ("/mien/size", "ii"), ("/mien/faces", "i"), ("/mien/main", "i")]
)
HAND_FIELDS: Final = {"curls": 5, "position": 3, "rotation": 4, "angles": 20, "points": 63}
"""How many floats each of a hand's messages has."""
BODY_FIELDS: Final = ("lean", *(f"{j}/{side}" for j in ("shoulder", "elbow") for side in Side))
_NO_HAND: Final = (0, *[0] * (5 + 3), *IDENTITY, *[0] * (20 + 63))
VOICE: Final = "/mien/voice/"
_VOICE = MessageTemplate(
    [
        (f"{VOICE}present", "i"),
        (f"{VOICE}speaker", "i"),
        (f"{VOICE}level", "f"),
        *((f"{VOICE}viseme/{each}", "f") for each in VISEMES),
    ]
)
_FOOTER = MessageTemplate([("/mien/frame", "i")])


class MienEncoder:
    """Encodes these groups of each frame. Arms are solved for the `figure`, if there is one."""

    def __init__(self, groups: frozenset[str], figure: Character | None = None) -> None:
        self._groups, self._figure = groups, figure
        self._performer = cache(Performer)

    def __call__(self, frame: OscFrame) -> Iterator[bytes]:
        reading, groups = frame.reading, self._groups
        if "events" in groups:
            for event in reading.events:
                yield _event_message(event, reading)
        yield from _HEADER.fill((reading.time, *reading.size, len(reading.faces), frame.main))
        if "emotion" in groups:
            yield from _emotion_messages("/mien", frame.face)
            for own in reading.expressions:
                yield _label("/mien/expression", "is", own.code, own.value)
        # With no camera the voice is in the first slot, so a receiver needs nothing more for it.
        moving = [self._performer(n).update(frame).slot.face for n in range(len(frame.slots))]
        if frame.follows_voice and "voice" in groups:
            yield from _voice_messages(reading, moving)
        for index, (slot, face) in enumerate(zip(frame.slots, moving, strict=True)):
            yield from _slot_messages(f"/mien/face/{index}", slot, face, frame, groups)
        if reading.follows_hands and "hands" in groups:
            yield from _hands_and_bodies(frame)
        if reading.follows_hands and "bones" in groups:
            yield from self._bones(frame)
        yield from _FOOTER.fill((frame.number,))

    @cached_property
    def _bones(self) -> Encode:
        # Faces alone need none of the rig.
        from avatar.osc.bones import BoneEncoder

        return BoneEncoder(self._figure)


def _event_message(event: Event, reading: Reading) -> bytes:
    id = NO_FACE.id if event.face is None else event.face
    if event.kind == EventKind.EMOTION:
        scores = (face.emotion_scores for face in reading.faces if face.id == event.face)
        confidence = next(scores, NO_FACE.emotion_scores).get(event.name, 0.0)
        return message("/mien/emotion", "iisf", id, event.code, event.name, confidence)
    if event.kind == EventKind.MOUTH:
        return message("/mien/mouth", "iis", id, event.code, event.name)
    if event.side is None:
        return message(f"/mien/{event.kind}", "i", id)
    if event.kind == EventKind.GESTURE:
        return message("/mien/gesture", "iiss", id, event.code, event.name, event.side)
    return message(f"/mien/{event.kind}", "is", id, event.side)


def _emotion_messages(root: str, face: Face) -> Iterator[bytes]:
    yield _label(f"{root}/code", "i", NO_FACE_CODE if face is NO_FACE else face.emotion.code)
    yield _label(f"{root}/name", "s", _NOBODY if face is NO_FACE else face.emotion.value)


def _voice_messages(reading: Reading, faces: Sequence[Face]) -> Iterator[bytes]:
    """`faces` has one for each slot."""
    voice, numbers = reading.voice, [0, NO_FACE.id, *[0.0] * (1 + len(VISEMES))]
    if voice:
        likeliest = max(reading.faces, key=attrgetter("speaking"), default=NO_FACE)
        speaker = likeliest if likeliest.speaking * voice.activity >= 0.5 else NO_FACE
        numbers = [1, speaker.id, voice.level, *(voice.visemes.get(n, 0.0) for n in VISEMES)]
    yield from _VOICE.fill(numbers)
    for index, face in enumerate(faces):
        yield message(f"/mien/face/{index}/speaking", "f", face.speaking if voice else 0.0)


def _slot_messages(
    root: str, slot: FaceSlot, moving: Face, frame: OscFrame, groups: frozenset[str]
) -> Iterator[bytes]:
    """The head, the gaze and the shapes are those of `moving`."""
    face, own = slot.face, frame.reading.expressions
    image_width, image_height = frame.picture_size
    numbers: list[float] = [face.id, face is not NO_FACE, slot.visible]
    if "emotion" in groups:
        numbers.append(face.intensity)
    if "box" in groups:
        x, y, width, height = face.box
        numbers += (x / image_width, y / image_height, width / image_width, height / image_height)
    if "head" in groups:
        numbers += (*moving.head[:3], *moving.head.position)
    if "gaze" in groups:
        numbers += moving.gaze
    if "scores" in groups:
        numbers += [face.emotion_scores.get(each, 0.0) for each in (*Emotion, *own)]
    if "shapes" in groups:
        numbers += _weights(moving.blendshapes)
    yield from _slot_template(root, groups, own).fill(numbers)
    if "emotion" in groups:
        yield from _emotion_messages(root, face)
        yield _label(f"{root}/mouth", "i", NO_FACE_CODE if face is NO_FACE else face.mouth.code)
        yield _label(f"{root}/mouthName", "s", _NOBODY if face is NO_FACE else face.mouth)
        yield _label(f"{root}/valence", "s", face.valence)
    if "landmarks" in groups:
        count, points = len(face.landmarks), _normalised(face.landmarks, frame.picture_size)
        yield from _landmark_template(root, count).fill([count, *points])


@lru_cache(maxsize=64)
def _slot_template(
    root: str, groups: frozenset[str], own: tuple[OwnExpression, ...]
) -> MessageTemplate:
    by_group = {
        "emotion": [("intensity", "f")],
        "box": [("box", "ffff")],
        "head": [("head", "fff"), ("position", "fff")],
        "gaze": [("gaze", "ff")],
        # An address must be ASCII.
        "scores": [(f"score/{quote(each)}", "f") for each in (*Emotion, *own)],
        "shapes": [(f"shape/{each}", "f") for each in BLENDSHAPES],
    }
    chosen = [each for group, fields in by_group.items() if group in groups for each in fields]
    fields = [("id", "i"), ("present", "i"), ("visible", "i"), *chosen]
    return MessageTemplate((f"{root}/{name}", tags) for name, tags in fields)


@lru_cache(maxsize=32)
def _landmark_template(root: str, count: int) -> MessageTemplate:
    each = ((f"{root}/landmark/{number}", "fff") for number in range(count))
    return MessageTemplate([(f"{root}/landmarks", "i"), *each])


def _hands_and_bodies(frame: OscFrame) -> Iterator[bytes]:
    reading = frame.reading
    bodies = {body.face: body for body in reading.bodies}
    yield _label("/mien/hands", "i", len(reading.hands))
    for index, slot in enumerate(frame.slots):
        root, body = f"/mien/face/{index}", bodies.get(slot.face.id)
        for side in Side:
            hand = frame.owned.get((slot.face.id, side))
            held = frame.gestures.of(slot.face.id, side)
            yield from _hand_messages(f"{root}/hand/{side}", hand, frame.picture_size, held)
        numbers: list[float] = [0] * (1 + 3 * len(BODY_FIELDS))
        if body:
            joints = (each[side] for each in (body.shoulders, body.elbows) for side in Side)
            numbers = [1, *body.lean, *chain(*joints)]
        yield from _body_template(f"{root}/body").fill(numbers)
    for index, hand in enumerate(frame.unowned):
        yield _label(f"/mien/hand/{index}/side", "s", hand.side if hand else _NOBODY)
        yield from _hand_messages(f"/mien/hand/{index}", hand, frame.picture_size)


def _hand_messages(
    root: str, hand: Hand | None, size: tuple[int, int], gesture: HandGesture | None = None
) -> Iterator[bytes]:
    """`gesture` is what a hand that is not in view still holds."""
    numbers: Sequence[float] = _NO_HAND
    if hand:
        gesture = hand.gesture
        angles, points = hand.angles.ravel().tolist(), _normalised(hand.landmarks, size)
        numbers = [1, *hand.curls, *hand.position, *hand.rotation, *angles, *points]
    yield from _hand_template(root).fill(numbers)
    yield _label(f"{root}/gesture", "i", gesture.code if gesture else NO_FACE_CODE)
    yield _label(f"{root}/gestureName", "s", gesture or _NOBODY)


@cache
def _hand_template(root: str) -> MessageTemplate:
    floats = ((f"{root}/{name}", "f" * count) for name, count in HAND_FIELDS.items())
    return MessageTemplate([(f"{root}/present", "i"), *floats])


@cache
def _body_template(root: str) -> MessageTemplate:
    return MessageTemplate(
        [(f"{root}/present", "i"), *((f"{root}/{n}", "fff") for n in BODY_FIELDS)]
    )


def _normalised(landmarks: Floats, size: tuple[int, int]) -> list[float]:
    numbers: list[float] = (landmarks / (*size, size[0])).ravel().tolist()
    return numbers


def _make_encoder(options: OptionValues, _avatar: Path | None) -> Encode:
    named = options["groups"].split("+")
    figure = rig.load_character(options["figure"]) if options["figure"] else None
    return MienEncoder(frozenset(_GROUPS if "all" in named else named), figure)


PROFILE: Final = OscProfile(
    port=9400,
    options={
        "groups": any_of((*_GROUPS, "all"), default=_DEFAULT_GROUPS),
        "figure": ProfileOption("", r"[^\0]+", "a character's name, or a VRM or glTF file"),
    },
    encoder=_make_encoder,
    heartbeat=partial(message, HEARTBEAT, "i"),
)
