"""The panel's Voice tab: the microphone, its level, and the visemes that are heard."""

from threading import Thread

from imgui_bundle import imgui

from avatar.mirror.panel import theme
from avatar.mirror.panel.fonts import SMALL
from avatar.mirror.panel.painting import item_bounds, pill, write
from avatar.mirror.panel.theme import packed, px
from avatar.mirror.panel.widgets import combo, draw_settings, heading, remark, row, tooltip
from avatar.mirror.state import MirrorState
from avatar.render.overlays.card import DIM, TEXT
from avatar.render.overlays.microphone import level_colour
from avatar.runtime.pipeline import FrameResult
from avatar.sources.audio_devices import AudioInputDevice, list_microphones
from perception.names import VISEMES

_OFF, _DEFAULT = "Off", "The system's default"
_MICROPHONE_TIP = "What Mien listens to. No sound is kept, unless you record it"
_LEVEL_TIP = "Speech should reach about two thirds. It turns red where the sound is too loud"
_VISEMES_TIP = (
    "The mouth shapes that are heard: the vowels of father, see, food, bed and more, "
    "then shut lips and the other consonants"
)
_BARS_HEIGHT, _BAR_WIDTH, _LABEL_HEIGHT = 96, 12, 22


class VoiceTab:
    """Microphones are listed each time that their list opens, which opens none of them."""

    def __init__(self, state: MirrorState) -> None:
        self._store, self._switcher = state.store, state.switcher
        self._devices: list[AudioInputDevice] = []
        self._listing: Thread | None = None

    def draw(self, result: FrameResult | None) -> None:
        store, microphone = self._store, self._switcher.microphone
        voice, wanted = result and result.reading.voice, store.requested.audio.microphone
        heading("Sound")
        name = microphone.status.name
        shown = (name or wanted) if isinstance(wanted, str) else _DEFAULT if wanted else _OFF
        if (chosen := combo("Microphone", shown, self._microphones, _MICROPHONE_TIP)) is not None:
            store.change(audio={"microphone": chosen})
        row("Level", _LEVEL_TIP)
        imgui.dummy((imgui.calc_item_width(), imgui.get_frame_height()))
        left, top, right, bottom = item_bounds()
        level = microphone.level if microphone.on else voice.level if voice else 0.0
        level_meter(left, right, (top + bottom) / 2, level)
        tooltip(_LEVEL_TIP)
        if name and wanted is True:
            remark(f"Listening to {name}")
        elif self._switcher.has_sound and not microphone.on:
            remark("The source has sound of its own")
        heading("Lips")
        draw_settings(store, "Lips")
        _viseme_bars(voice.visemes if voice else {})

    def _microphones(self) -> list[tuple[str, str | bool]]:
        if imgui.is_window_appearing() and not (self._listing and self._listing.is_alive()):
            # A sound server that hangs must not stop the picture.
            self._listing = Thread(target=self._list, daemon=True)
            self._listing.start()
        listed = self._devices
        names = [each.name for each in listed]
        # A name outlasts a change of ports, unless two microphones share it.
        devices = [
            (each.name, each.name)
            if names.count(each.name) == 1
            else (f"{each.name} ({names[: place + 1].count(each.name)})", each.id)
            for place, each in enumerate(listed)
        ]
        return [(_OFF, False), (_DEFAULT, True), *devices]

    def _list(self) -> None:
        self._devices = list_microphones()


def level_meter(left: float, right: float, y: float, level: float) -> None:
    """A bar that is filled to a level from 0 to 1."""
    pill(left, right, y, px(8), theme.FIELD)
    if level > 0:
        pill(left, left + (right - left) * level, y, px(8), level_colour(level))


def _viseme_bars(weights: dict[str, float]) -> None:
    imgui.dummy((imgui.get_content_region_avail().x, px(_BARS_HEIGHT)))
    left, top, right, bottom = item_bounds()
    canvas, half = imgui.get_window_draw_list(), px(_BAR_WIDTH / 2)
    foot = bottom - px(_LABEL_HEIGHT)
    for place, name in enumerate(VISEMES):
        x, weight = (
            round(left + (right - left) * (place + 0.5) / len(VISEMES)),
            weights.get(name, 0),
        )
        for share, colour in ((1.0, theme.FIELD), (weight, theme.ACCENT)):
            if share >= 0.02:
                corners = (x - half, foot - (foot - top) * share), (x + half, foot)
                canvas.add_rect_filled(*corners, packed(colour), px(3))
        write(name, (x, (foot + bottom) / 2), TEXT if weight > 0.3 else DIM, SMALL, align=0.5)
    tooltip(_VISEMES_TIP)
