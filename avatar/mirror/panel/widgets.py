"""The panel's widgets. Each returns a value only when the operator has changed it.

A labelled one is a row: the label is in a column on the left, and the control fills the rest. A
`tip` is shown while the pointer rests on either.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

from imgui_bundle import icons_fontawesome_6 as icons
from imgui_bundle import imgui
from msgspec import inspect

from avatar.mirror.panel import theme
from avatar.mirror.panel.fonts import HEADING, SMALL, TextStyle, font, legible
from avatar.mirror.panel.painting import dot, fill_item, fitted, item_bounds, pill, write
from avatar.mirror.panel.theme import packed, px
from avatar.render.overlays.card import BACKGROUND, DIM, FAINT, TEXT, Colour, mixed
from avatar.scene.settings import Setting, settings_of
from avatar.scene.store import SceneStore
from avatar.scene.validation import valid_choices
from avatar.text import drawable

_LABEL_WIDTH, _NUMBER_WIDTH, _TIP_WIDTH, _KNOB = 124, 46, 280, 7
_LIST_HEIGHT = 300


def draw_settings(store: SceneStore, heading: str) -> None:
    """A widget for each setting that is declared under this heading, chosen by its type."""
    for setting in settings_of(type(store.scene)).values():
        if setting.panel == heading and (value := _edit(store, setting)) is not None:
            store.set(setting, value)


def _edit(store: SceneStore, setting: Setting) -> object:
    scene, tip = store.requested, setting.help
    label, value = setting.label or setting.name.replace("_", " ").capitalize(), setting.get(scene)

    def entry(choice: object) -> tuple[str, object]:
        return f"{choice} {setting.unit}".strip(), choice

    if isinstance(setting.kind, inspect.BoolType):
        # A switch that is unset is on in a window.
        return toggle(label, value is not False, tip)
    if setting.choices:
        return combo(label, entry(value)[0], lambda: map(entry, valid_choices(scene, setting)), tip)
    assert setting.bounds, f"{setting.key} has no widget: it needs choices, or both bounds"
    low, high = setting.bounds
    value = low if value is None else value
    if isinstance(setting.kind, inspect.IntType):
        return combo(label, entry(value)[0], lambda: map(entry, range(low, high + 1)), tip)
    return slider(label, value, low, setting.slider_max or high, tip)


def heading(text: str, *, resettable: bool = False) -> bool:
    """A section's title and a rule. True if it is `resettable`, and its reset was pressed."""
    if imgui.get_cursor_pos_y() > imgui.get_frame_height():
        imgui.dummy((0, 0))
    side = imgui.get_frame_height()
    width = imgui.get_content_region_avail().x - side * resettable
    imgui.dummy((width, side))
    left, top, right, bottom = item_bounds()
    end = write(text, (left, (top + bottom) / 2), TEXT, HEADING, width=width)
    y = (top + bottom) // 2 + px(1)
    if end + px(10) < right:
        rule = (end + px(10), y), (right, y + max(1, px(1)))
        imgui.get_window_draw_list().add_rect_filled(*rule, packed(theme.HOVER))
    if not resettable:
        return False
    imgui.same_line(0, 0)
    return icon_button(f"Reset {text.lower()}", icons.ICON_FA_ROTATE_LEFT, f"Reset {text.lower()}")


def wrapped_text(text: str, colour: Colour | None = None, style: TextStyle = SMALL) -> None:
    """Any text, wrapped."""
    imgui.push_style_color(imgui.Col_.text, packed(colour or DIM))
    imgui.push_text_wrap_pos(0)
    with font(style):
        imgui.text_unformatted(legible(text))
    imgui.pop_text_wrap_pos()
    imgui.pop_style_color()


def tooltip(tip: str) -> None:
    """Explain the last item."""
    if tip and not imgui.is_any_item_active() and imgui.begin_item_tooltip():
        imgui.push_text_wrap_pos(min(px(_TIP_WIDTH), imgui.get_io().display_size.x - px(20)))
        imgui.text_unformatted(legible(tip[0].upper() + tip[1:]))
        imgui.pop_text_wrap_pos()
        imgui.end_tooltip()


def row(label: str, tip: str = "") -> None:
    """Begin a row with its label. The next widget takes the rest of the width."""
    if shown := label.partition("##")[0]:
        imgui.dummy((width := _label_width(), imgui.get_frame_height()))
        left, top, _, bottom = item_bounds()
        write(shown, (left, (top + bottom) / 2), DIM, width=width - px(4))
        tooltip(tip if imgui.calc_text_size(legible(shown)).x <= width - px(4) else shown)
        imgui.same_line(0, 0)
    imgui.set_next_item_width(-math.ulp(1.0))


def remark(text: str) -> None:
    """A small note under the last row's control."""
    imgui.set_cursor_pos_x(imgui.get_cursor_pos_x() + _label_width() + px(2))
    wrapped_text(text)


def _label_width() -> int:
    return min(px(_LABEL_WIDTH), round(0.34 * imgui.get_content_region_avail().x))


@contextmanager
def card(name: str, *, reveal: bool = False) -> Iterator[None]:
    """A rounded group, as high as its contents. With `reveal` it scrolls into view as it opens."""
    flags = imgui.ChildFlags_.auto_resize_y | imgui.ChildFlags_.always_use_window_padding
    imgui.begin_child(name, (0, 0), flags)
    storage, key = imgui.get_state_storage(), imgui.get_id("opened")
    if imgui.is_window_appearing():
        storage.set_int(key, imgui.get_frame_count())
    yield
    imgui.end_child()
    # It knows its height from its second frame.
    if reveal and imgui.get_frame_count() - storage.get_int(key) < 3:
        imgui.internal.scroll_to_item(imgui.internal.ScrollFlags_.keep_visible_edge_y)


def button(label: str, tip: str = "", *, primary: bool = False, width: float = 0) -> bool:
    """True when it is pressed. A `primary` one is the thing to do."""
    colours = {
        imgui.Col_.text: BACKGROUND,
        imgui.Col_.button: theme.ACCENT,
        imgui.Col_.button_hovered: mixed(theme.ACCENT, TEXT, 0.3),
        imgui.Col_.button_active: mixed(theme.ACCENT, BACKGROUND, 0.2),
    }
    for role, colour in colours.items() if primary else ():
        imgui.push_style_color(role, packed(colour))
    pressed = imgui.button(legible(label), (width, 0))
    imgui.pop_style_color(len(colours) * primary)
    tooltip(tip)
    return pressed


def button_width(label: str) -> float:
    """How wide `button` would be."""
    text = imgui.calc_text_size(legible(label), hide_text_after_double_hash=True)
    return text.x + 2 * imgui.get_style().frame_padding.x


def icon_button(name: str, icon: str, tip: str) -> bool:
    """A square button with no frame."""
    pressed = imgui.invisible_button(name, (imgui.get_frame_height(),) * 2)
    left, top, right, bottom = item_bounds()
    if hovered := imgui.is_item_hovered():
        fill_item(theme.HOVER)
    write(icon, ((left + right) / 2, (top + bottom) / 2), TEXT if hovered else DIM, align=0.5)
    tooltip(tip)
    return pressed


def toggle(label: str, value: bool, tip: str = "") -> bool | None:
    """A switch at the right of its label, which may be long."""
    size = max(1.0, imgui.get_content_region_avail().x), imgui.get_frame_height()
    pressed = imgui.invisible_button(f"##{legible(label)}", size)
    left, top, right, bottom = item_bounds()
    y, start = (top + bottom) // 2, right - px(36)
    colour = TEXT if imgui.is_item_hovered() else DIM
    write(label.partition("##")[0], (left, y), colour, width=start - left - px(4))
    pill(start, right, y, 2 * px(10), theme.ACCENT if value else FAINT)
    knob = right - px(10) if value else start + px(10)
    dot((knob, y), px(_KNOB), BACKGROUND if value else TEXT)
    tooltip(tip)
    return not value if pressed else None


def segments(names: Sequence[str], current: str) -> str | None:
    """A choice of a few words, side by side."""
    chosen, gap = None, px(3)
    width = (imgui.get_content_region_avail().x - gap * (len(names) - 1)) // len(names)
    for place, name in enumerate(names):
        if place:
            imgui.same_line(0, gap)
        if imgui.invisible_button(name, (max(1, width), imgui.get_frame_height())):
            chosen = name
        left, top, right, bottom = item_bounds()
        idle = theme.HOVER if imgui.is_item_hovered() else theme.FIELD
        fill_item(theme.SELECTED if name == current else idle)
        middle = (left + right) / 2, (top + bottom) / 2
        write(name, middle, theme.ACCENT if name == current else DIM, align=0.5, width=width)
    return chosen


def combo[Value](
    label: str, shown: str, offer: Callable[[], Iterable[tuple[str, Value]]], tip: str = ""
) -> Value | None:
    """A list of names with their values. `offer` is called only while the list is open."""
    row(label, tip)
    chosen, width = None, imgui.calc_item_width()
    flags = imgui.ComboFlags_.no_arrow_button
    imgui.set_next_window_size_constraints((width, 0), (imgui.FLT_MAX, px(_LIST_HEIGHT)))
    if imgui.begin_combo(f"##{legible(label)}", fitted(shown, width - px(38)), flags):
        for place, (name, value) in enumerate(offer()):
            imgui.push_id(place)
            if imgui.selectable(legible(name), name == shown)[0]:
                chosen = value
            imgui.pop_id()
        imgui.end_combo()
    _, top, right, bottom = item_bounds()
    write(icons.ICON_FA_CHEVRON_DOWN, (right - px(15), (top + bottom) / 2), DIM, SMALL, align=0.5)
    tooltip(tip)
    return chosen


def slider(
    label: str, value: float, low: float, high: float, tip: str = "", *, logarithmic: bool = False
) -> float | None:
    """A number, to two places. Its figure can be clicked and typed."""
    moved = _sliding(label, (value,), (low, high), tip, logarithmic=logarithmic)
    return moved[0] if moved else None


def range_slider(
    label: str, values: tuple[float, float], tip: str = "", gap: float = 0.0
) -> tuple[float, float] | None:
    """Two numbers from 0 to 1, of which the second is at least `gap` more than the first."""
    if not (moved := _sliding(label, values, (0, 1), tip)):
        return None
    if moved[0] != values[0]:
        return max(0.0, min(moved[0], round(values[1] - gap, 2))), values[1]
    return values[0], min(1.0, max(moved[1], round(values[0] + gap, 2)))


def _sliding(
    label: str,
    values: Sequence[float],
    bounds: tuple[float, float],
    tip: str,
    *,
    logarithmic: bool = False,
) -> list[float] | None:
    """A track with a knob for each value, and their figures."""
    row(label, tip)
    scaled, unscaled = (math.log, math.exp) if logarithmic else (float, float)
    (low, high), edited = map(scaled, bounds), list(values)
    shares = [min(1.0, max(0.0, (scaled(each) - low) / (high - low))) for each in values]
    width = imgui.get_content_region_avail().x - len(values) * px(_NUMBER_WIDTH)
    imgui.invisible_button(f"##{legible(label)}", (max(px(24), width), imgui.get_frame_height()))
    imgui.push_id(legible(label))
    if dragged := _track(shares, max(0.0, -low / (high - low))):
        edited[dragged[0]] = round(unscaled(low + dragged[1] * (high - low)), 2)
    tooltip(tip)
    imgui.push_style_color(imgui.Col_.frame_bg, 0)
    imgui.push_style_var_x(imgui.StyleVar_.frame_padding, px(4))
    for index, value in enumerate(values):
        imgui.same_line(0, px(4))
        imgui.set_next_item_width(px(_NUMBER_WIDTH) - px(4))
        flags = imgui.SliderFlags_.always_clamp
        typed, number = imgui.drag_float(f"##{index}", value, 0.005, *bounds, "%.2f", flags)
        if typed and math.isfinite(number):
            edited[index] = round(number, 2)
    imgui.pop_style_var()
    imgui.pop_style_color()
    imgui.pop_id()
    return edited if edited != list(values) else None


def _track(shares: list[float], origin: float) -> tuple[int, float] | None:
    """Paint the last item as a track. Returns which knob is being dragged, and where to."""
    left, top, right, bottom = item_bounds()
    y, radius = (top + bottom) // 2, px(_KNOB)
    start, length = left + radius, right - left - 2 * radius
    filled = sorted(shares if len(shares) > 1 else (origin, *shares))
    pill(left, right, y, 2 * px(2), FAINT)
    ends = (start + length * share if share else left for share in filled)
    pill(next(ends), next(ends), y, 2 * px(2), theme.ACCENT)
    for share in shares:
        dot((start + length * share, y), radius, TEXT)
    if not imgui.is_item_active():
        return None
    pointer = min(1.0, max(0.0, (imgui.get_mouse_pos().x - start) / length))
    storage, key = imgui.get_state_storage(), imgui.get_id("grabbed")
    if imgui.is_item_activated():
        storage.set_int(key, int(len(shares) > 1 and pointer > sum(shares) / 2))
    return storage.get_int(key), pointer


def text_entry(
    hint: str, text: str, action: str, tip: str = "", *, primary: bool = False
) -> tuple[bool, str]:
    """A line to type, and a button. Returns whether that or Enter was pressed, and the text."""
    flags = imgui.InputTextFlags_.enter_returns_true
    if text:
        flags |= imgui.InputTextFlags_.elide_left
    imgui.set_next_item_width(-button_width(action) - imgui.get_style().item_spacing.x)
    # What is typed may be a file's name, which must keep its own form.
    legible(text)
    entered, text = imgui.input_text_with_hint(f"##{action}", hint, drawable(text), flags)
    imgui.same_line()
    return (button(action, tip, primary=primary) or entered) and bool(text.strip()), text
