"""The Stage tab: the background, the character's place in the frame, and the lights."""

import math
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Final

from imgui_bundle import icons_fontawesome_6 as icons
from imgui_bundle import imgui

from avatar.errors import MienError
from avatar.mirror.panel import theme
from avatar.mirror.panel.fonts import ICON, SMALL
from avatar.mirror.panel.painting import dot, fill_item, item_bounds, write
from avatar.mirror.panel.theme import packed, px
from avatar.mirror.panel.widgets import card, heading, row, slider, text_entry, toggle, tooltip
from avatar.mirror.state import MirrorState
from avatar.render import look
from avatar.render.overlays.card import BACKGROUND, DIM, FAINT, TEXT, Colour, mixed
from avatar.runtime.pipeline import FrameResult
from avatar.scene.appearance import look_of
from avatar.scene.schema import MAX_OFFSET, MAX_ZOOM, MIN_ZOOM, Framing, Lights, Scene, is_image
from avatar.scene.settings import settings_of

Direction = tuple[float, float, float]

_KINDS: Final = {
    "Curtain": "A theatre curtain",
    "Green": "A green screen, for a chroma key",
    "Blue": "A blue screen, for a character that wears green",
    "Clear": "Transparent, for a capture or an output that has alpha",
    "Colour": "One colour of your choice",
    "Gradient": "From one colour at the top to another at the bottom",
    "Picture": "An image file, cropped to fill the frame",
}
_SCREENS: Final = {(0.0, 1.0, 0.0): "Green", (0.0, 0.0, 1.0): "Blue"}
_TILE_WIDTH, _TILE_HEIGHT, _PAD_SIDE = 50, 36, 72
_MAX_STRENGTH: Final = 5


class StageTab:
    """It remembers the last colour, gradient and picture, so that trying another loses none."""

    def __init__(self, state: MirrorState) -> None:
        self._store, self._notices = state.store, state.session.notices
        self._colour: Colour = (46, 84, 122)
        self._gradient: tuple[Colour, Colour] = (58, 44, 110), (232, 138, 122)
        self._picture = self._typed = ""
        self._choosing_picture = False
        self._picked = [0.0, 0.0, 0.0]

    def draw(self, _: FrameResult | None) -> None:
        scene = self._store.requested
        shown = look_of(scene)
        heading("Background")
        self._background(self._remember(shown.background))
        if heading("Framing", resettable=scene.framing != Framing()):
            self._store.change(framing=Framing())
        self._framing(scene.framing)
        if heading("Lights", resettable=scene.lights != Lights()):
            self._store.change(lights=Lights())
        for name in Lights.__struct_fields__:
            with card(name):
                self._light(name, getattr(shown, name))

    def _remember(self, background: look.Background) -> str:
        """Note the scene's background, and return its kind."""
        match background:
            case look.Plain(colour) if colour in _SCREENS:
                return _SCREENS[colour]
            case look.Plain(colour):
                self._colour = _bytes(colour)
                return "Colour"
            case look.Gradient(top, bottom):
                self._gradient = _bytes(top), _bytes(bottom)
                return "Gradient"
            case look.BackgroundImage(path):
                if str(path) != self._picture:
                    self._picture = self._typed = str(path)
                self._choosing_picture = False
                return "Picture"
        return "Clear" if isinstance(background, look.Transparent) else "Curtain"

    def _background(self, kind: str) -> None:
        kind = "Picture" if self._choosing_picture else kind
        if chosen := self._tiles(kind):
            self._choose(chosen)
        if kind == "Picture":
            hint = "Drop a picture here, or type its path"
            entered, self._typed = text_entry(hint, self._typed, "Show")
            if entered:
                self._show_picture()
        # A colour on its way through pure green must keep its picker.
        elif kind == "Colour" or imgui.is_popup_open("Fill"):
            if colour := self._colour_row("Fill", self._colour):
                self._colour = colour
                self._choose("Colour")
        elif kind == "Gradient":
            top, bottom = self._gradient
            edited = self._colour_row("Top", top), self._colour_row("Bottom", bottom)
            if any(edited):
                self._gradient = edited[0] or top, edited[1] or bottom
                self._choose("Gradient")
        elif kind == "Green":
            despill = settings_of(Scene)["despill"]
            if (
                on := toggle("Despill", despill.get(self._store.requested), despill.help)
            ) is not None:
                self._store.set(despill, on)

    def _choose(self, kind: str) -> None:
        self._choosing_picture = kind == "Picture"
        values = {
            "Clear": "transparent",
            "Colour": _hex(self._colour),
            "Gradient": tuple(map(_hex, self._gradient)),
            "Picture": self._picture,
        }
        if value := values.get(kind, kind.lower()):
            self._store.change(background=value)

    def _show_picture(self) -> None:
        # Windows copies a path with quotes round it.
        name = os.path.expanduser(self._typed.strip().strip("\"'"))  # noqa: PTH111 (never raises)
        if is_image(name):
            self._store.change(background=str(Path(name).absolute()))
        else:
            self._notices.error(
                MienError(f"{name}: a picture's name ends in .png, .jpg or the like")
            )

    def _tiles(self, current: str) -> str | None:
        chosen, room = None, imgui.get_content_region_avail().x
        columns = len(_KINDS) if room >= len(_KINDS) * px(_TILE_WIDTH) else 4
        fills = {
            "Curtain": ((44, 102, 108), (22, 44, 52)),
            "Green": ((0, 255, 0),) * 2,
            "Blue": ((0, 0, 255),) * 2,
            "Colour": (self._colour,) * 2,
            "Gradient": self._gradient,
        }
        glyphs = {"Clear": icons.ICON_FA_CHESS_BOARD, "Picture": icons.ICON_FA_IMAGE}
        for place, (kind, tip) in enumerate(_KINDS.items()):
            if place % columns:
                imgui.same_line(0, 0)
            if imgui.invisible_button(kind, (max(1, room / columns), px(_TILE_HEIGHT + 26))):
                chosen = kind
            colour = theme.ACCENT if kind == current else TEXT if imgui.is_item_hovered() else DIM
            _tile(kind, fills.get(kind, (theme.FIELD,) * 2), glyphs.get(kind, ""), colour)
            tooltip(tip)
        return chosen

    def _framing(self, framing: Framing) -> None:
        zoom, (x, y) = settings_of(Scene)["framing.zoom"], framing.offset
        tip = f"{zoom.help}. The wheel over the character zooms too"
        if size := slider("Zoom", framing.zoom, MIN_ZOOM, MAX_ZOOM, tip, logarithmic=True):
            self._store.set(zoom, size)
        tip = "In the frame's {}. The character can be dragged too"
        if (
            moved := slider("Across", x, -MAX_OFFSET, MAX_OFFSET, tip.format("widths"))
        ) is not None:
            self._store.change(framing={"offset": (moved, y)})
        if (moved := slider("Up", y, -MAX_OFFSET, MAX_OFFSET, tip.format("heights"))) is not None:
            self._store.change(framing={"offset": (x, moved)})
        tip = "Draw back to show raised hands. Turn it off to hold the framing still"
        if (hands := toggle("Fit hands", framing.hands, tip)) is not None:
            self._store.change(framing={"hands": hands})

    def _light(self, name: str, light: look.Light) -> None:
        edits: dict[str, object] = {}
        title, colour = f"{name.capitalize()} light", _bytes(light.colour)
        if direction := _direction_pad(f"{title} direction", light.direction, colour):
            edits["direction"] = direction
        imgui.same_line(0, px(14))
        imgui.begin_group()
        imgui.dummy((0, 0))
        tip = settings_of(Scene)[f"lights.{name}"].help
        if picked := self._colour_row(title, colour, tip):
            edits["colour"] = _hex(picked)
        strength = slider(f"Strength##{name}", light.strength, 0, _MAX_STRENGTH, tip)
        if strength is not None:
            edits["strength"] = strength
        imgui.end_group()
        if edits:
            self._store.change(lights={name: edits})

    def _colour_row(self, label: str, colour: Colour, tip: str = "") -> Colour | None:
        """A swatch that opens a picker."""
        row(label, tip)
        size = max(1, imgui.get_content_region_avail().x), imgui.get_frame_height()
        if imgui.invisible_button(f"##{label}", size):
            # The picker keeps its own fractions, since rounding them would make the hue drift.
            self._picked = [each / 255 for each in colour]
            imgui.open_popup(label)
        fill_item(theme.HOVER if imgui.is_item_hovered() else theme.FIELD)
        left, top, _, bottom = item_bounds()
        dot((left + px(16), (top + bottom) / 2), px(8), colour)
        write(_hex(colour), (left + px(32), (top + bottom) / 2), TEXT, width=size[0] - px(34))
        tooltip(tip)
        moved = False
        if imgui.begin_popup(label):
            flags = imgui.ColorEditFlags_
            plain = flags.no_side_preview | flags.no_small_preview | flags.no_options
            imgui.set_next_item_width(px(220))
            moved, self._picked = imgui.color_picker3(
                "##picker", self._picked, plain | flags.display_hex
            )
            imgui.end_popup()
        return _bytes(self._picked) if moved else None


def _tile(name: str, fill: Sequence[Colour], icon: str, colour: Colour) -> None:
    """Paint the last item as a sample of a background, over its name."""
    left, top, right, bottom = map(round, item_bounds())
    canvas, inset, rounding = imgui.get_window_draw_list(), px(4), px(7)
    low, high = (left + inset, top + inset), (right - inset, top + inset + px(_TILE_HEIGHT))
    first = canvas.vtx_buffer.size()
    canvas.add_rect_filled(low, high, packed(TEXT), rounding)
    imgui.internal.shade_verts_linear_color_gradient_keep_alpha(
        canvas, first, canvas.vtx_buffer.size(), low, (low[0], high[1]), *map(packed, fill)
    )
    if colour != DIM:
        corners = (left + 1, top + 1), (right - 1, high[1] + inset - 1)
        canvas.add_rect(*corners, packed(colour), rounding + inset - 1, max(1, px(1.5)))
    write(icon, ((left + right) / 2, (low[1] + high[1]) / 2), DIM, ICON, align=0.5)
    write(name, ((left + right) / 2, bottom - px(9)), colour, SMALL, align=0.5)


def _direction_pad(name: str, direction: Direction, colour: Colour) -> Direction | None:
    """A ball as the light would light it, in a ring that stands for what is behind it."""
    imgui.invisible_button(name, (px(_PAD_SIDE),) * 2)
    left, top, right, bottom = item_bounds()
    x, y, radius = (left + right) / 2, (top + bottom) / 2, (right - left) / 2 - px(3)
    across, up = projected(direction)
    dot((x, y), radius + px(3), BACKGROUND)
    ball, steps = radius / math.sqrt(2), 20
    # The highlight stops at the ball's edge, and fades as the light goes round the back.
    reach = max(1.0, math.sqrt(2) * math.hypot(across, up))
    for step in range(steps):
        share = step / steps
        shift = share * radius / reach
        shade = mixed(FAINT, colour, share / reach**3)
        dot((x + across * shift, y - up * shift), ball * (1 - share), shade)
    knob = x + across * radius, y - up * radius
    dot(knob, px(6.5), BACKGROUND)
    dot(knob, px(4.5), theme.ACCENT)
    tooltip("Drag the light. On the ball it is in front of the character, and outside it behind")
    if not imgui.is_item_active():
        return None
    pointer = imgui.get_mouse_pos()
    return unprojected((pointer.x - x) / radius, (y - pointer.y) / radius)


def projected(direction: Direction) -> tuple[float, float]:
    """Lambert's azimuthal projection onto the unit disc, whose centre faces the viewer."""
    x, y, z = direction
    radius, angle = math.sin(math.atan2(math.hypot(x, y), z) / 2), math.atan2(y, x)
    return radius * math.cos(angle), radius * math.sin(angle)


def unprojected(across: float, up: float) -> Direction:
    """The inverse of `projected`. It stops short of the rim, where a direction has no side."""
    polar, angle = 2 * math.asin(min(0.99, math.hypot(across, up))), math.atan2(up, across)
    x, y = math.sin(polar) * math.cos(angle), math.sin(polar) * math.sin(angle)
    return round(x, 2), round(y, 2), round(math.cos(polar), 2)


def _bytes(colour: Sequence[float]) -> Colour:
    red, green, blue = (round(255 * min(1.0, max(0.0, each))) for each in colour)
    return red, green, blue


def _hex(colour: Colour) -> str:
    return f"#{bytes(colour).hex()}"
