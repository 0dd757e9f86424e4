"""The panel's status lines: frame rates, latency, and what is wrong with the camera's image."""

import time
from collections import deque
from statistics import median

import numpy as np
from imgui_bundle import imgui

from avatar.mirror.panel.widgets import WARNING, wrapped_text
from avatar.mirror.state import MirrorState
from avatar.runtime.pipeline import FrameResult

_MIN_LEVEL = 55
"""The level, of 255, under which a face's highlights leave little but noise."""
_MIN_FACE_WIDTH = 70
"""The width in pixels under which lids and lips are a guess."""
_NOTICE_SECONDS = 10


class RateMeter:
    """How fast a count grows, over the last second or so."""

    def __init__(self) -> None:
        self._samples: deque[tuple[float, int]] = deque()

    def update(self, count: int, seconds: float) -> float:
        """Per second, given the count now."""
        self._samples.append((seconds, count))
        while len(self._samples) > 2 and seconds - self._samples[1][0] > 1:
            self._samples.popleft()
        then, before = self._samples[0]
        return (count - before) / (seconds - then) if seconds > then else 0.0


def warnings(result: FrameResult | None) -> list[str]:
    """What the operator should mend."""
    if result is None:
        return ["No pictures are coming"]
    if result.frame is None:
        return []
    if result.frame.fault:
        return [result.frame.fault]
    image, found = result.frame.image, []
    if result.reading.faces:
        x, y, width, height = (max(0, round(each)) for each in result.reading.faces[0].box)
        image = image[y : y + height, x : x + width]
        if width < _MIN_FACE_WIDTH:
            found.append(f"The face is only {width} pixels wide: move the camera nearer")
    step = max(1, len(image) // 24)
    if image.size and np.percentile(image[::step, ::step].max(axis=2), 80) < _MIN_LEVEL:
        found.append("The picture is too dark: add light from the camera's side")
    return found


class StatusLines:
    """The lines above and below the tabs."""

    def __init__(self, state: MirrorState) -> None:
        self._notices = state.session.notices
        self._read, self._drawn = RateMeter(), RateMeter()
        self._latencies: deque[tuple[float, float]] = deque(maxlen=31)
        self._last: FrameResult | None = None

    def draw_rates(self, result: FrameResult | None, frames: int) -> None:
        now = time.perf_counter()
        if result is not self._last and result and result.frame and result.frame.arrived:
            self._latencies.append((result.sent - result.frame.arrived, now - result.frame.arrived))
        self._last = result
        read = self._read.update(result.number, now) if result else 0
        imgui.text(f"Reading {read:.0f} fps, drawing {self._drawn.update(frames, now):.0f} fps")
        if self._latencies and result and result.frame:
            sent, shown = (1e3 * median(each) for each in zip(*self._latencies, strict=True))
            imgui.text(f"Delay: {sent:.0f} ms to OSC, {shown:.0f} ms to the screen")
        else:
            imgui.text_disabled("Delay: no camera to measure from")

    def draw_warnings(self, result: FrameResult | None) -> None:
        """A fault stays until another takes its place, since nobody may have been looking."""
        for warning in warnings(result):
            wrapped_text(warning, WARNING)
        notice, fault = self._notices.latest, self._notices.last_error
        if notice and notice is not fault and time.perf_counter() - notice.time < _NOTICE_SECONDS:
            wrapped_text(notice.text)
        if fault:
            minutes = (time.perf_counter() - fault.time) // 60
            wrapped_text(f"{minutes:.0f} min ago: {fault.text}" if minutes else fault.text, WARNING)
