"""The tab for OSC and recording."""

import time

from imgui_bundle import imgui

from avatar.app.mirror.panel.health import Rate
from avatar.app.mirror.panel.widgets import entry, words
from avatar.app.mirror.pipeline import FrameResult
from avatar.app.mirror.recording import Recording
from avatar.app.mirror.running import Running
from avatar.errors import MienError
from avatar.osc.profiles import PROFILES, OscDestination, parse_destination


class OutputsTab:
    """A recording that is started here is no part of the scene, so saving does not repeat it."""

    def __init__(self, running: Running, recording: Recording) -> None:
        self._running, self._desk, self._recording = running, running.desk, recording
        self._typed = ""
        self._rates: dict[OscDestination, Rate] = {}

    def draw(self, _: FrameResult | None) -> None:
        self._record()
        self._osc()

    def _record(self) -> None:
        imgui.separator_text("Recording")
        path = self._recording.path
        if imgui.button("Stop recording" if path else "Record"):
            try:
                self._recording.stop() if path else self._recording.start()
            except MienError as error:
                self._desk.complain(error)
        if path:
            imgui.same_line()
            words(path.name)

    def _osc(self) -> None:
        outputs, now = self._desk.wanted.outputs, time.perf_counter()
        imgui.separator_text("OSC")
        swapped, mirrored = imgui.checkbox("Swap left and right", outputs.mirrored)
        if swapped:
            self._desk.change(outputs={"mirrored": mirrored})
        adding, self._typed = entry("vmc@127.0.0.1:39539", self._typed, "Add")
        if adding:
            self._desk.change(outputs={"osc": (*outputs.destinations, self._typed.strip())})
            if self._desk.wanted.outputs != outputs:
                self._typed = ""
        words(f"Profiles: {', '.join(PROFILES)}")
        packets = self._running.senders.packets()
        self._rates = {each: self._rates.get(each) or Rate() for each in packets}
        for place, text in enumerate(outputs.destinations):
            if imgui.button(f"Remove##{place}"):
                others = tuple(each for each in outputs.destinations if each != text)
                self._desk.change(outputs={"osc": others})
            destination = parse_destination(text)
            rate = self._rates.get(destination)
            imgui.same_line()
            speed = rate.of(packets[destination], now) if rate else 0
            words(f"{destination}\n{speed:.0f} packets a second", (1, 1, 1, 1))
        if remote := self._running.remote:
            words(f"Listening on {self._desk.scene.control.listen}; {remote.dropped} dropped")
