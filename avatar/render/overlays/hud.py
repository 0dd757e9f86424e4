"""Which overlays are shown, and where."""

from collections.abc import Callable
from enum import StrEnum
from functools import partial

from avatar.easing import smoothing_factor
from avatar.render.canvas import Canvas
from avatar.render.overlays.card import Card
from avatar.render.overlays.compositor import Compositor
from avatar.render.overlays.emotions import paint_bars, paint_circle
from avatar.render.overlays.inset import paint_inset
from avatar.render.overlays.messages import Prompt, paint_keys, paint_notice, paint_prompt
from perception.names import Emotion, Expression
from perception.reading import Picture, Reading
from perception.zones import WHOLE, Zone

_MARGIN = 20
# The least width and height that hold the cards beside the character, in a card's units.
_ROOM = (1000, 720)
_COLUMN_ROOM = (380, 560)
# Raw probabilities change too fast to read.
_TIME_CONSTANT = 0.07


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
        self._room = _COLUMN_ROOM if column else _ROOM
        self._corners = {Overlay.BARS: (0, 1) if column else (1, 0), Overlay.CIRCLE: (1, 1)}
        self.shown, self.caption = shown, caption
        self.zone = WHOLE
        self.masks: tuple[Zone, ...] = ()
        self._compositor = Compositor()
        self._scores: dict[Expression, float] = {}
        self._cards: dict[Overlay, tuple[object, Card]] = {}
        self._seconds = float("-inf")

    def draw(
        self, reading: Reading, picture: Picture | None, seconds: float, canvas: Canvas
    ) -> None:
        """Draw what an unmirrored reading holds, with the picture that it came from."""
        face = reading.faces[0] if reading.faces else None
        step, self._seconds = smoothing_factor(seconds - self._seconds, _TIME_CONSTANT), seconds
        names: tuple[Expression, ...] = (*Emotion, *reading.expressions)
        before, now = self._scores, face.emotion_scores if face else {}
        self._scores = {
            name: before.get(name, 0) * (1 - step) + now.get(name, 0) * step for name in names
        }
        mood, scale = face.emotion if face else None, self._scale(canvas)
        scores = {name: round(score, 2) for name, score in self._scores.items()}
        if Overlay.INSET in self.shown:
            inset = partial(paint_inset, picture)
            areas = self.zone, self.masks
            card = self._painted(Overlay.INSET, inset, reading, self.caption, scale, *areas)
            self._place(Overlay.INSET, card, 0, 0, canvas)
        for name, paint in ((Overlay.BARS, paint_bars), (Overlay.CIRCLE, paint_circle)):
            if name in self.shown:
                card = self._painted(name, paint, scores, mood, scale)
                self._place(name, card, *self._corners[name], canvas)

    def draw_keys(self, keys: tuple[tuple[str, str], ...], canvas: Canvas) -> None:
        """List keys and what they do."""
        self._place("keys", paint_keys(keys, self._scale(canvas)), 0, 1, canvas)

    def draw_notice(self, words: str, canvas: Canvas) -> None:
        """Show a short message."""
        self._place("notice", paint_notice(words, self._scale(canvas)), 0.5, 1, canvas)

    def draw_prompt(self, prompt: Prompt, canvas: Canvas) -> None:
        """Show a step of a lesson."""
        self._place("prompt", paint_prompt(prompt, self._scale(canvas)), 0.5, 1, canvas)

    def _painted(self, name: Overlay, paint: Callable[..., Card], *what: object) -> Card:
        """A display is often faster than the camera, and scores often stand still."""
        if name not in self._cards or self._cards[name][0] != what:
            self._cards[name] = what, paint(*what)
        return self._cards[name][1]

    def _place(self, name: str, card: Card, across: float, down: float, canvas: Canvas) -> None:
        """`across` and `down` run from 0 at the top left margin to 1 at the bottom right."""
        margin = _MARGIN * card.scale
        left = margin + (canvas.size[0] - 2 * margin - card.pixels.shape[1]) * across
        top = margin + (canvas.size[1] - 2 * margin - card.pixels.shape[0]) * down
        self._compositor.draw(name, card, round(left), round(top), canvas)

    def _scale(self, canvas: Canvas) -> float:
        return max(0.1, min(canvas.size[0] / self._room[0], canvas.size[1] / self._room[1]))
