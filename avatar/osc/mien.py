"""The `mien` profile: each event once, then the whole state, so the next frame repairs a loss."""

from collections.abc import Iterator
from functools import lru_cache, partial
from operator import itemgetter
from pathlib import Path
from typing import Final
from urllib.parse import quote

from avatar.no_face import NO_FACE
from avatar.osc.frame import FaceSlot, OscFrame
from avatar.osc.packets import MessageTemplate, message
from avatar.osc.profiles import Encode, OptionValues, OscProfile, any_of
from perception.names import BLENDSHAPES, NO_FACE_CODE, Emotion, EventKind, OwnExpression
from perception.reading import Event, Face, Reading

HEARTBEAT: Final = "/mien/heartbeat"
_DEFAULT_GROUPS: Final = ("events", "emotion", "scores", "box", "head", "gaze", "shapes")
_GROUPS = (*_DEFAULT_GROUPS, "landmarks")
_NOBODY = "nobody"
_weights = itemgetter(*BLENDSHAPES)
_label = lru_cache(maxsize=1024)(message)

_HEADER = MessageTemplate(
    [("/mien/time", "f"), ("/mien/size", "ii"), ("/mien/faces", "i"), ("/mien/main", "i")]
)
_FOOTER = MessageTemplate([("/mien/frame", "i")])


def encode(frame: OscFrame, groups: frozenset[str]) -> Iterator[bytes]:
    """One frame's messages."""
    reading = frame.reading
    if "events" in groups:
        for event in reading.events:
            yield _event_message(event, reading)
    yield from _HEADER.fill((reading.time, *reading.size, len(reading.faces), frame.main))
    if "emotion" in groups:
        yield from _emotion_messages("/mien", frame.face)
        for own in reading.expressions:
            yield _label("/mien/expression", "is", own.code, own.value)
    for index, slot in enumerate(frame.slots):
        yield from _slot_messages(f"/mien/face/{index}", slot, reading, groups)
    yield from _FOOTER.fill((frame.number,))


def _event_message(event: Event, reading: Reading) -> bytes:
    if event.kind == EventKind.EMOTION:
        scores = (face.emotion_scores for face in reading.faces if face.id == event.face)
        confidence = next(scores, NO_FACE.emotion_scores).get(event.name, 0.0)
        return message("/mien/emotion", "iisf", event.face, event.code, event.name, confidence)
    if event.kind == EventKind.MOUTH:
        return message("/mien/mouth", "iis", event.face, event.code, event.name)
    return message(f"/mien/{event.kind}", "i", event.face)


def _emotion_messages(root: str, face: Face) -> Iterator[bytes]:
    yield _label(f"{root}/code", "i", NO_FACE_CODE if face is NO_FACE else face.emotion.code)
    yield _label(f"{root}/name", "s", _NOBODY if face is NO_FACE else face.emotion.value)


def _slot_messages(
    root: str, slot: FaceSlot, reading: Reading, groups: frozenset[str]
) -> Iterator[bytes]:
    face, (image_width, image_height), own = slot.face, reading.size, reading.expressions
    numbers: list[float] = [face.id, face is not NO_FACE, slot.visible]
    if "emotion" in groups:
        numbers.append(face.intensity)
    if "box" in groups:
        x, y, width, height = face.box
        numbers += (x / image_width, y / image_height, width / image_width, height / image_height)
    if "head" in groups:
        numbers += (*face.head[:3], *face.head.position)
    if "gaze" in groups:
        numbers += face.gaze
    if "scores" in groups:
        numbers += [face.emotion_scores.get(each, 0.0) for each in (*Emotion, *own)]
    if "shapes" in groups:
        numbers += _weights(face.blendshapes)
    yield from _slot_template(root, groups, own).fill(numbers)
    if "emotion" in groups:
        yield from _emotion_messages(root, face)
        yield _label(f"{root}/mouth", "i", NO_FACE_CODE if face is NO_FACE else face.mouth.code)
        yield _label(f"{root}/mouthName", "s", _NOBODY if face is NO_FACE else face.mouth)
        yield _label(f"{root}/valence", "s", face.valence)
    if "landmarks" in groups:
        normalised = (face.landmarks / (image_width, image_height, image_width)).ravel().tolist()
        count = len(face.landmarks)
        yield from _landmark_template(root, count).fill([count, *normalised])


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


def _make_encoder(options: OptionValues, _avatar: Path | None) -> Encode:
    named = options["groups"].split("+")
    return partial(encode, groups=frozenset(_GROUPS if "all" in named else named))


PROFILE: Final = OscProfile(
    port=9400,
    options={"groups": any_of((*_GROUPS, "all"), default=_DEFAULT_GROUPS)},
    encoder=_make_encoder,
    heartbeat=partial(message, HEARTBEAT, "i"),
)
