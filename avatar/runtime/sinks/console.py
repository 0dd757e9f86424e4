"""Emotion codes, gestures and speech as text, for a run with no window."""

import io
import math
import sys
from contextlib import suppress

from avatar.runtime.pipeline import FrameResult
from avatar.runtime.sinks.base import ReadingSink, SinkContext
from perception.names import NO_FACE_CODE
from perception.reading import Event, Reading

_PAUSE = 0.5
"""Seconds without speech that end a phrase."""


class ConsoleSink(ReadingSink):
    """Prints a timed line at each change of the main face's code, or of the pattern's channel.

    Any hand's new gesture and any wave has a line too, indented so that it starts with no code.
    Sound alone has no code, but a line where each phrase starts and ends.
    """

    def __init__(self, context: SinkContext) -> None:
        super().__init__(context)
        self._text, self._spoke_at = "", -math.inf
        # Python would wait at its exit for a buffer that nobody reads.
        self._out: io.RawIOBase | None = None
        if sys.stdout:
            self._out = open(sys.stdout.fileno(), "wb", buffering=0, closefd=False)  # noqa: SIM115

    @property
    def blocking_target(self) -> str:
        return "the standard output"

    def write(self, result: FrameResult) -> None:
        reading = result.reading
        emotion = reading.faces[0].emotion if reading.faces else None
        code = f"{emotion.code} {emotion}" if emotion else f"{NO_FACE_CODE} nobody"
        if not reading.has_picture:
            if reading.voice and reading.voice.activity >= 0.5:
                self._spoke_at = reading.time
            code = "  speaking" if reading.time - self._spoke_at < _PAUSE else "  silent"
        before, self._text = self._text, result.channel or code
        lines = [self._text] if self._text != before else []
        lines += (_hand_line(each, reading) for each in reading.events if each.side)
        if self._out and lines:
            text = "".join(f"{reading.time:8.2f} s  {line}\n" for line in lines)
            # The other sinks outlive a reader that has gone, as `head` does.
            with suppress(OSError):
                self._out.write(text.encode())


def _hand_line(event: Event, reading: Reading) -> str:
    """Its owner is named only if someone else is in view."""
    others = event.face is not None and any(face.id != event.face for face in reading.faces)
    return f"  {event.side} hand{f' of face {event.face}' if others else ''}: {event.name}"
