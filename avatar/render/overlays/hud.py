"""The heads-up display: which cards are shown, and where."""

from collections.abc import Callable
from enum import StrEnum
from functools import partial

from avatar.render.canvas import Canvas
from avatar.render.overlays.card import Card
from avatar.render.overlays.compositor import Compositor
from avatar.render.overlays.emotions import paint_bars, paint_circle
from avatar.render.overlays.inset import paint_inset
from avatar.render.overlays.messages import (
    Prompt,
    keys_height,
    paint_keys,
    paint_notice,
    paint_prompt,
)
from avatar.render.overlays.microphone import paint_microphone
from perception.names import Emotion, EventKind, Expression, Side
from perception.reading import Box, Picture, Reading
from perception.smoothing import smoothing_factor
from perception.zones import WHOLE, Zone

_MARGIN = 20
# The smallest canvas that holds the cards beside the character, in layout units.
_LAYOUT_SIZE = (1000, 720)
_COLUMN_LAYOUT_SIZE = (380, 560)
# Seconds of exponential smoothing: raw probabilities change too fast to read.
_TIME_CONSTANT = 0.07
_WAVE_SECONDS = 1.5


class Overlay(StrEnum):
    """The cards that can be turned on and off."""

    INSET = "inset"
    BARS = "bars"
    CIRCLE = "circle"


class Overlays:
    """Draws the cards in `shown`. It needs an open context, and lasts as long as that does.

    In a `column` there is no character to leave room for, and the bars are under the inset.
    """

    def __init__(self, shown: set[Overlay], caption: str, *, column: bool = False) -> None:
        self._layout_size = _COLUMN_LAYOUT_SIZE if column else _LAYOUT_SIZE
        self._anchors = {Overlay.BARS: (0, 1) if column else (1, 0), Overlay.CIRCLE: (1, 1)}
        self.shown, self.caption = shown, caption
        self.zone = WHOLE
        self.masks: tuple[Zone, ...] = ()
        self._compositor = Compositor()
        self._scores: dict[Expression, float] = {}
        self._cards: dict[Overlay, tuple[object, Card]] = {}
        self._boxes: dict[str, Box] = {}
        self._waves: dict[tuple[int | None, Side | None], float] = {}
        self._seconds = float("-inf")

    def boxes(self) -> tuple[Box, ...]:
        """Where the cards in `shown` are, in pixels."""
        return tuple(box for name, box in self._boxes.items() if name in self.shown)

    def take_message_boxes(self) -> list[Box]:
        """Where any keys or prompt were drawn since the last call."""
        return [self._boxes.pop(name) for name in ("keys", "prompt") if name in self._boxes]

    def draw(self, reading: Reading, frame: Picture | None, seconds: float, canvas: Canvas) -> None:
        """Draw the cards for an unmirrored reading, with the `frame` that it came from.

        They all tell of what is seen, so sound alone gets none.
        """
        if not reading.has_picture:
            self._boxes = {name: box for name, box in self._boxes.items() if name not in Overlay}
            return
        face = reading.faces[0] if reading.faces else None
        alpha, self._seconds = smoothing_factor(seconds - self._seconds, _TIME_CONSTANT), seconds
        names: tuple[Expression, ...] = (*Emotion, *reading.expressions)
        before, now = self._scores, face.emotion_scores if face else {}
        self._scores = {
            name: before.get(name, 0) * (1 - alpha) + now.get(name, 0) * alpha for name in names
        }
        label, scale = face.emotion if face else None, self._scale(canvas)
        scores = {name: round(score, 2) for name, score in self._scores.items()}
        if Overlay.INSET in self.shown:
            inset = partial(paint_inset, frame)
            marks = self.zone, self.masks, self._waving(reading, seconds)
            card = self._cached(Overlay.INSET, inset, reading, self.caption, scale, *marks)
            self._composite(Overlay.INSET, card, 0, 0, canvas)
        for name, paint in ((Overlay.BARS, paint_bars), (Overlay.CIRCLE, paint_circle)):
            if name in self.shown:
                card = self._cached(name, paint, scores, label, scale)
                self._composite(name, card, *self._anchors[name], canvas)

    def draw_keys(self, keys: tuple[tuple[str, str], ...], canvas: Canvas) -> None:
        """List the keys, each with its action."""
        fitting = canvas.size[1] / (keys_height(len(keys)) + 2 * _MARGIN)
        self._composite("keys", paint_keys(keys, min(fitting, self._scale(canvas))), 0, 1, canvas)

    def draw_notice(self, text: str, canvas: Canvas) -> None:
        """Show a short message."""
        self._composite("notice", paint_notice(text, self._scale(canvas)), 0.5, 1, canvas)

    def draw_microphone(self, level: float | None, canvas: Canvas) -> None:
        """Show that the microphone is on, with its level, or with None that it is missing."""
        card = paint_microphone(level, self._scale(canvas))
        # At the top left, under any inset: captions, notices and the game's board are at the foot.
        top = margin = _MARGIN * card.scale
        if Overlay.INSET in self.shown and (inset := self._boxes.get(Overlay.INSET)):
            top = inset.y + inset.height + margin / 2
        self._compositor.draw("microphone", card, round(margin), round(top), canvas)

    def draw_prompt(self, prompt: Prompt, canvas: Canvas) -> None:
        """Show a step of a lesson."""
        self._composite("prompt", paint_prompt(prompt, self._scale(canvas)), 0.5, 1, canvas)

    def _waving(self, reading: Reading, seconds: float) -> set[tuple[int | None, Side | None]]:
        """The hands that have just waved."""
        waves = [(each.face, each.side) for each in reading.events if each.kind is EventKind.WAVE]
        known = self._waves | dict.fromkeys(waves, seconds)
        self._waves = {hand: at for hand, at in known.items() if seconds - at < _WAVE_SECONDS}
        return set(self._waves)

    def _cached(self, name: Overlay, paint: Callable[..., Card], *inputs: object) -> Card:
        """Memoised: a display is often faster than the camera, and scores often stand still."""
        if name not in self._cards or self._cards[name][0] != inputs:
            self._cards[name] = inputs, paint(*inputs)
        return self._cards[name][1]

    def _composite(self, name: str, card: Card, x: float, y: float, canvas: Canvas) -> None:
        """`x` and `y` run from 0 at the top left margin to 1 at the bottom right."""
        margin = _MARGIN * card.scale
        left = margin + (canvas.size[0] - 2 * margin - card.pixels.shape[1]) * x
        top = margin + (canvas.size[1] - 2 * margin - card.pixels.shape[0]) * y
        self._boxes[name] = Box(left, top, *card.pixels.shape[1::-1])
        self._compositor.draw(name, card, round(left), round(top), canvas)

    def _scale(self, canvas: Canvas) -> float:
        """Pixels to one layout unit."""
        (width, height), (across, down) = canvas.size, self._layout_size
        return max(0.1, min(width / across, height / down))
