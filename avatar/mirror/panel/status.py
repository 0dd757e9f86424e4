"""The panel's status lines: frame rates, latency, and what is wrong with the inputs."""

import time
from collections import deque
from statistics import median
from typing import NamedTuple

import numpy as np
from imgui_bundle import icons_fontawesome_6 as icons
from imgui_bundle import imgui

from avatar.mirror.panel.fonts import SMALL, font, legible
from avatar.mirror.panel.painting import write
from avatar.mirror.panel.theme import ACCENT, WARNING, px
from avatar.mirror.panel.widgets import tooltip, wrapped_text
from avatar.mirror.state import MirrorState
from avatar.render.overlays.card import TEXT
from avatar.runtime.pipeline import FrameResult

_MIN_LEVEL = 55
"""The level, of 255, under which a face's highlights leave little but noise."""
_MIN_FACE_WIDTH = 70
"""The width in pixels under which lids and lips are a guess."""
_NOTICE_SECONDS = 10
_PADDING, _INDENT = 8, 22


class StatusMessage(NamedTuple):
    """A line at the panel's foot."""

    text: str
    is_warning: bool = True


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
        self._notices, self._microphone = state.session.notices, state.switcher.microphone
        # What was said before the panel first opened has been shown over the character.
        latest = self._notices.latest
        self._dismissed = [] if latest is self._notices.last_error else [latest]
        self._read, self._drawn = RateMeter(), RateMeter()
        self._latencies: deque[tuple[float, float]] = deque(maxlen=31)
        self._last: FrameResult | None = None

    def rates(self, result: FrameResult | None, frames: int) -> tuple[str, str]:
        """The frame rates, and the latency."""
        now = time.perf_counter()
        if result is not self._last and result and result.frame and result.frame.arrived:
            self._latencies.append((result.sent - result.frame.arrived, now - result.frame.arrived))
        self._last = result
        read = self._read.update(result.number, now) if result else 0
        rates = f"Reading {read:.0f} fps, drawing {self._drawn.update(frames, now):.0f} fps"
        if not (self._latencies and result and result.frame):
            return rates, "Delay: no camera to measure from"
        sent, shown = (1e3 * median(each) for each in zip(*self._latencies, strict=True))
        return rates, f"Delay: {sent:.0f} ms to OSC, {shown:.0f} ms to the screen"

    def messages(self, result: FrameResult | None) -> list[StatusMessage]:
        """A fault stays until it is dismissed or replaced, since nobody may have been looking."""
        notice, fault = self._notices.latest, self._notices.last_error
        found = []
        is_new = notice is not fault and notice not in self._dismissed
        if notice and is_new and time.perf_counter() - notice.time < _NOTICE_SECONDS:
            found.append(StatusMessage(notice.text, is_warning=False))
        if fault and fault not in self._dismissed:
            minutes = (time.perf_counter() - fault.time) // 60
            found.append(
                StatusMessage(f"{minutes:.0f} min ago: {fault.text}" if minutes else fault.text)
            )
        problems = *warnings(result), self._microphone.status.fault
        return found + [StatusMessage(each) for each in problems if each]

    def dismiss(self) -> None:
        """Show no more of what has been said so far."""
        self._dismissed = [self._notices.latest, self._notices.last_error]


def messages_height(messages: list[StatusMessage], width: float) -> float:
    """What `draw_messages` needs at this width, with the space after it."""
    gap, wrap = imgui.get_style().item_spacing.y, width - px(_INDENT) - 2 * px(_PADDING)
    with font(SMALL):
        sizes = [imgui.calc_text_size(legible(each.text), wrap_width=wrap) for each in messages]
    return sum(size.y + gap for size in sizes) + 2 * px(_PADDING) if sizes else 0


def draw_messages(messages: list[StatusMessage], height: float) -> bool:
    """A card of them, which scrolls if it is too low. True if it was clicked."""
    imgui.push_style_var(imgui.StyleVar_.window_padding, (px(_PADDING),) * 2)
    imgui.begin_child("messages", (0, max(1, height)), imgui.ChildFlags_.always_use_window_padding)
    imgui.pop_style_var()
    for text, is_warning in messages:
        icon = icons.ICON_FA_TRIANGLE_EXCLAMATION if is_warning else icons.ICON_FA_CIRCLE_INFO
        corner = imgui.get_cursor_screen_pos()
        write(icon, (corner.x + px(2), corner.y + px(8)), WARNING if is_warning else ACCENT, SMALL)
        imgui.set_cursor_pos_x(px(_PADDING) + px(_INDENT))
        wrapped_text(text, WARNING if is_warning else TEXT)
    clicked = imgui.is_window_hovered() and imgui.is_mouse_clicked(imgui.MouseButton_.left)
    imgui.end_child()
    tooltip("Click to dismiss")
    return clicked
