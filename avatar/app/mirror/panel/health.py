"""How the mirror is doing: its rates and delay, and what is wrong with the picture."""

import time
from collections import deque
from statistics import median

import numpy as np
from imgui_bundle import imgui

from avatar.app.mirror.panel.widgets import WARNING, words
from avatar.app.mirror.pipeline import FrameResult
from avatar.app.mirror.running import Running

_DARK = 55
"""The level, of 255, under which a face's highlights leave little but noise."""
_SMALL = 70
"""The width in pixels under which lids and lips are a guess."""
_NEWS_SECONDS = 10


class Rate:
    """How fast a count grows, over the last second or so."""

    def __init__(self) -> None:
        self._samples: deque[tuple[float, int]] = deque()

    def of(self, count: int, seconds: float) -> float:
        """Per second, given the count now."""
        self._samples.append((seconds, count))
        while len(self._samples) > 2 and seconds - self._samples[1][0] > 1:
            self._samples.popleft()
        then, before = self._samples[0]
        return (count - before) / (seconds - then) if seconds > then else 0.0


def warnings(sight: FrameResult | None) -> list[str]:
    """What the operator should mend."""
    if sight is None:
        return ["No pictures are coming"]
    if sight.frame is None:
        return []
    if sight.frame.fault:
        return [sight.frame.fault]
    picture, found = sight.frame.image, []
    if sight.reading.faces:
        x, y, width, height = (max(0, round(each)) for each in sight.reading.faces[0].box)
        picture = picture[y : y + height, x : x + width]
        if width < _SMALL:
            found.append(f"The face is only {width} pixels wide: move the camera nearer")
    step = max(1, len(picture) // 24)
    if picture.size and np.percentile(picture[::step, ::step].max(axis=2), 80) < _DARK:
        found.append("The picture is too dark: add light from the camera's side")
    return found


class Health:
    """The lines above and below the tabs."""

    def __init__(self, running: Running) -> None:
        self._desk = running.desk
        self._read, self._drawn = Rate(), Rate()
        self._delays: deque[tuple[float, float]] = deque(maxlen=31)
        self._last: FrameResult | None = None

    def draw_rates(self, sight: FrameResult | None, pictures: int) -> None:
        now = time.perf_counter()
        if sight is not self._last and sight and sight.frame and sight.frame.arrived:
            self._delays.append((sight.sent - sight.frame.arrived, now - sight.frame.arrived))
        self._last = sight
        read = self._read.of(sight.number, now) if sight else 0
        imgui.text(f"Reading {read:.0f} fps, drawing {self._drawn.of(pictures, now):.0f} fps")
        if self._delays and sight and sight.frame:
            sent, shown = (1e3 * median(each) for each in zip(*self._delays, strict=True))
            imgui.text(f"Delay: {sent:.0f} ms to OSC, {shown:.0f} ms to the screen")
        else:
            imgui.text_disabled("Delay: no camera to measure from")

    def draw_warnings(self, sight: FrameResult | None) -> None:
        """A fault stays until another takes its place, since nobody may have been looking."""
        for warning in warnings(sight):
            words(warning, WARNING)
        notice, fault = self._desk.notice, self._desk.fault
        if notice and notice is not fault and time.perf_counter() - notice.when < _NEWS_SECONDS:
            words(notice.words)
        if fault:
            minutes = (time.perf_counter() - fault.when) // 60
            words(f"{minutes:.0f} min ago: {fault.words}" if minutes else fault.words, WARNING)
