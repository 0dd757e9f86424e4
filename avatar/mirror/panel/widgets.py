"""Widgets that return a value only when the operator has changed it, and those of the settings."""

from collections.abc import Callable, Iterable

from imgui_bundle import imgui
from msgspec import inspect

from avatar.scene.settings import Setting, settings_of
from avatar.scene.store import SceneStore
from avatar.scene.validation import valid_choices

WARNING = (1.0, 0.78, 0.3, 1.0)


def draw_settings(store: SceneStore, heading: str) -> None:
    """A widget for each setting that is declared under this heading, chosen by its type."""
    for setting in settings_of(type(store.scene)).values():
        if setting.panel == heading and (value := _edit(store, setting)) is not None:
            store.set(setting, value)


def _edit(store: SceneStore, setting: Setting) -> object:
    scene = store.requested
    label, value = setting.label or setting.name.capitalize(), setting.get(scene)

    def entry(choice: object) -> tuple[str, object]:
        return f"{choice} {setting.unit}".strip(), choice

    if isinstance(value, bool):
        toggled, value = imgui.checkbox(label, value)
        return value if toggled else None
    if setting.choices:
        return combo(label, entry(value)[0], lambda: map(entry, valid_choices(scene, setting)))
    assert setting.bounds, f"{setting.key} has no widget: it needs choices, or both bounds"
    low, high = setting.bounds
    value = low if value is None else value
    if isinstance(setting.kind, inspect.IntType):
        return combo(label, entry(value)[0], lambda: map(entry, range(low, high + 1)))
    return slider(label, value, low, setting.slider_max or high)


def combo[Value](
    label: str, shown: str, offer: Callable[[], Iterable[tuple[str, Value]]]
) -> Value | None:
    """A list of names with their values. `offer` is called only while the list is open."""
    chosen = None
    if imgui.begin_combo(label, shown):
        for place, (name, value) in enumerate(offer()):
            imgui.push_id(place)
            if imgui.selectable(name, name == shown)[0]:
                chosen = value
            imgui.pop_id()
        imgui.end_combo()
    return chosen


def slider(label: str, value: float, low: float, high: float) -> float | None:
    """A number, to two places."""
    moved, value = imgui.slider_float(
        label, value, low, high, "%.2f", imgui.SliderFlags_.always_clamp
    )
    return round(value, 2) if moved else None


def text_entry(hint: str, text: str, action: str) -> tuple[bool, str]:
    """A line to type, and a button. Returns whether that or Enter was pressed, and the text."""
    flags = imgui.InputTextFlags_.enter_returns_true
    entered, text = imgui.input_text_with_hint(f"##{action}", hint, text, flags)
    imgui.same_line()
    return (imgui.button(action) or entered) and bool(text.strip()), text


def wrapped_text(text: str, colour: tuple[float, float, float, float] | None = None) -> None:
    """Any text, wrapped."""
    imgui.push_style_color(
        imgui.Col_.text, colour or imgui.get_style_color_vec4(imgui.Col_.text_disabled)
    )
    imgui.push_text_wrap_pos(0)
    imgui.text_unformatted(text)
    imgui.pop_text_wrap_pos()
    imgui.pop_style_color()
