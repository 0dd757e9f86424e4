"""Placing and zooming the character with the pointer, the wheel and the keys."""

import math
from typing import Final, NamedTuple

import pygame

from avatar.scene.schema import MAX_OFFSET, MAX_ZOOM, MIN_ZOOM
from avatar.scene.store import SceneStore

FRAMING_KEYS: Final = (
    ("Arrows", "Move it, or drag it"),
    ("+ -", "Zoom, or turn the wheel"),
    ("0", "Put it back"),
)
"""Their rows in the list of keys."""

_ZOOM_STEP: Final = 1.06
_MOVE_STEP: Final = 0.01
_REPEAT_DELAY, _REPEAT_PERIOD = 0.3, 1 / 30


class _Step(NamedTuple):
    right: float = 0
    up: float = 0
    nearer: float = 0


_ARROWS: Final = {
    pygame.K_LEFT: _Step(right=-1),
    pygame.K_RIGHT: _Step(right=1),
    pygame.K_UP: _Step(up=1),
    pygame.K_DOWN: _Step(up=-1),
}
# These are on other keys in each country, so they go by the character typed.
_SIGNS: Final = {"+": _Step(nearer=1), "=": _Step(nearer=1), "-": _Step(nearer=-1)}


class _Drag(NamedTuple):
    start: tuple[int, int]
    offset: tuple[float, float]


class _HeldKey(NamedTuple):
    key: int
    step: _Step
    next_repeat: float


class FramingControl:
    """Changes the scene's `framing`, so that saving the scene keeps it."""

    def __init__(self, store: SceneStore) -> None:
        self._store = store
        self._drag: _Drag | None = None
        self._held: _HeldKey | None = None

    def handle_pointer(self, event: pygame.event.Event, view_size: tuple[float, float]) -> None:
        """Follow a drag or the wheel. The view is `view_size` large in the pointer's units."""
        if event.type == pygame.MOUSEWHEEL:
            self._take(_Step(nearer=event.precise_y))
        elif event.type == pygame.MOUSEBUTTONDOWN and event.button == pygame.BUTTON_LEFT:
            self._drag = _Drag(event.pos, self._store.requested.framing.offset)
        elif event.type == pygame.MOUSEMOTION and self._drag:
            (x, y), (right, up) = self._drag
            across, down = (event.pos[0] - x) / view_size[0], (event.pos[1] - y) / view_size[1]
            self._request(self._store.requested.framing.zoom, right + across, up - down)

    def handle_key(self, event: pygame.event.Event, seconds: float) -> None:
        """Take a step for a key that goes down."""
        if event.type != pygame.KEYDOWN:
            return
        if step := _ARROWS.get(event.key) or _SIGNS.get(event.unicode):
            self._held = _HeldKey(event.key, step, seconds + _REPEAT_DELAY)
            self._take(step)
        elif event.unicode == "0" or event.key == pygame.K_0:
            self._request(1.0, 0.0, 0.0)

    def handle_release(self, event: pygame.event.Event) -> None:
        """End a drag or a key's repeats. It must see every event, whatever else takes it."""
        if event.type == pygame.MOUSEBUTTONUP and event.button == pygame.BUTTON_LEFT:
            self._drag = None
        elif event.type == pygame.KEYUP and self._held and event.key == self._held.key:
            self._held = None

    def update(self, seconds: float) -> None:
        """Repeat the key that is held, at the same speed whatever the frame rate."""
        if (held := self._held) and seconds > held.next_repeat:
            repeats = (seconds - held.next_repeat) / _REPEAT_PERIOD
            self._held = held._replace(next_repeat=seconds)
            self._take(_Step(*(each * repeats for each in held.step)))

    def _take(self, step: _Step) -> None:
        framing = self._store.requested.framing
        right, up = framing.offset
        zoom = framing.zoom * math.pow(_ZOOM_STEP, step.nearer)
        self._request(zoom, right + step.right * _MOVE_STEP, up + step.up * _MOVE_STEP)

    def _request(self, zoom: float, *offset: float) -> None:
        right, up = (round(min(MAX_OFFSET, max(-MAX_OFFSET, each)), 4) for each in offset)
        zoom = round(min(MAX_ZOOM, max(MIN_ZOOM, zoom)), 4)
        self._store.change(framing={"zoom": zoom, "offset": (right, up)})
