"""The panel's tabs. A setting of a plain type gets its widget from its declaration."""

import time
from pathlib import PurePath

from imgui_bundle import imgui

from avatar.errors import MienError
from avatar.mirror.lesson import MirrorLesson
from avatar.mirror.panel.status import RateMeter
from avatar.mirror.panel.widgets import combo, draw_settings, slider, text_entry, wrapped_text
from avatar.mirror.plan import PATTERN
from avatar.mirror.state import MirrorState
from avatar.osc.profiles import PROFILES, OscDestination, parse_destination
from avatar.resources import SCENES, character_names
from avatar.runtime.pipeline import FrameResult
from avatar.runtime.sinks.osc import OscSink
from avatar.runtime.sinks.recording import RecordingSink
from avatar.scene.editing import save_scene
from avatar.scene.schema import DEFAULT_TRACKING, MAX_GAIN, Scene
from avatar.scene.settings import settings_of
from avatar.scene.store import SceneStore
from avatar.scene.validation import valid_choices
from avatar.sources.devices import CameraDevice, CameraMode, camera_modes, find_camera, list_cameras
from avatar.urls import is_url, redacted
from perception.names import BLENDSHAPES

_MIN_ZONE_SIDE = 0.05
# What a tracker may be unable to serve, and so goes back to its default.
_TRACKER_DEPENDENT = ("classifier", "valence", "mouth", "person")


class SetupTab:
    """The camera and the character. Cameras are listed each time that their list opens."""

    def __init__(self, state: MirrorState) -> None:
        self._store, self._switcher = state.store, state.switcher
        self._initial_source = state.switcher.name
        self._cameras: list[CameraDevice] = []
        self._modes: list[CameraMode] = []
        self._characters = dict.fromkeys(character_names())

    def draw(self, result: FrameResult | None) -> None:
        store, camera = self._store, self._switcher.camera
        imgui.separator_text("Camera")
        if source := combo("Source", _source_label(self._switcher.name), self._sources):
            store.change(camera={"source": source, "mode": None})
        shown = str(CameraMode(*camera.mode)) if camera.mode else "usual"
        if mode := combo("Mode", shown, self._camera_modes):
            store.change(camera={"mode": tuple(mode)})
        draw_settings(store, "Camera")
        if result:
            wrapped_text("Pictures are {} by {}".format(*result.reading.size))

        scene = store.requested
        offered = (*store.scene.characters, *(scene.control.characters or ()))
        self._characters |= dict.fromkeys(offered)
        imgui.separator_text("Character")
        entries = [(PurePath(each).stem, each) for each in self._characters]
        if character := combo("Character", PurePath(scene.character).stem, lambda: entries):
            store.change(character=character)
        wrapped_text("Drop a VRM or glTF file on the window to add it")
        draw_settings(store, "Character")

    def _sources(self) -> list[tuple[str, str]]:
        if imgui.is_window_appearing():
            self._cameras = list_cameras()
        names = [each.name for each in self._cameras]
        # A name outlasts a change of numbers, unless two cameras share it.
        cameras = [
            (str(each), each.name if names.count(each.name) == 1 else str(each.number))
            for each in self._cameras
        ]
        others = dict.fromkeys((self._initial_source, PATTERN))
        return cameras + [(_source_label(each), each) for each in others]

    def _camera_modes(self) -> list[tuple[str, CameraMode]]:
        if imgui.is_window_appearing():
            is_camera = self._switcher.source.caption == "Camera"
            camera = find_camera(self._switcher.name, list_cameras()) if is_camera else None
            self._modes = camera_modes(camera) if camera else []
        if not self._modes:
            imgui.text_disabled("This source lists no modes")
        return [(str(each), each) for each in self._modes]


def _source_label(source: str) -> str:
    return redacted(source if is_url(source) else PurePath(source).name)


class FaceTab:
    """The tracker, one person's calibration, and who counts as a visitor."""

    def __init__(self, state: MirrorState, lesson: MirrorLesson) -> None:
        self._state, self._store, self._lesson = state, state.store, lesson
        self._person = state.store.scene.tracking.person or ""

    def draw(self, result: FrameResult | None) -> None:
        imgui.separator_text("Reading")
        self._tracker()
        draw_settings(self._store, "Reading")
        imgui.separator_text("One person")
        self._calibration(result)
        imgui.separator_text("Visitors")
        draw_settings(self._store, "Visitors")
        self._zone()

    def _tracker(self) -> None:
        scene, setting = self._store.requested, settings_of(Scene)["tracking.tracker"]
        entries = [(each, each) for each in setting.choices]
        if tracker := combo("Tracker", scene.tracking.tracker, lambda: entries):
            reset = () if tracker in valid_choices(scene, setting) else _TRACKER_DEPENDENT
            defaults = {key: getattr(DEFAULT_TRACKING, key) for key in reset}
            self._store.change(tracking={"tracker": tracker, **defaults})

    def _calibration(self, result: FrameResult | None) -> None:
        notices = self._state.session.notices
        if imgui.button("Take this face as neutral"):
            self._state.reader.request_neutral()
        teaching, self._person = text_entry("the person's name", self._person, "Teach")
        if teaching and not (result and result.measurement):
            notices.info("A lesson needs a face in view, and the mesh tracker")
        elif teaching:
            try:
                self._lesson.begin(self._person.strip())
            except MienError as error:
                notices.error(error)

    def _zone(self) -> None:
        before = self._store.requested.tracking.zone
        for index, side in enumerate(("left", "top", "right", "bottom")):
            if (edge := slider(f"Zone {side}", before[index], 0, 1)) is not None:
                zone, opposite = list(before), before[index - 2]
                if index < 2:
                    edge = min(edge, opposite - _MIN_ZONE_SIDE)
                else:
                    edge = max(edge, opposite + _MIN_ZONE_SIDE)
                zone[index] = round(min(1.0, max(0.0, edge)), 2)
                self._store.change(tracking={"zone": tuple(zone)})


def draw_gains(store: SceneStore, result: FrameResult | None) -> None:
    """Each blendshape's gain, beside the main face's weight with that gain."""
    gains = store.requested.gains
    weights = result.reading.faces[0].blendshapes if result and result.reading.faces else {}
    if imgui.button("Reset all"):
        store.change(gains={})
    imgui.same_line()
    wrapped_text("Left is the person's own left")
    meter_width = imgui.get_content_region_avail().x * 0.56
    for name in BLENDSHAPES:
        corner = imgui.get_cursor_screen_pos()
        imgui.progress_bar(weights.get(name, 0.0), (meter_width, 0), "")
        padding = imgui.get_style().frame_padding
        imgui.get_window_draw_list().add_text(corner + padding, 0xFFFFFFFF, name)
        imgui.same_line()
        imgui.set_next_item_width(-1)
        if (gain := slider(f"##{name}", gains.get(name, 1.0), 0, MAX_GAIN)) is not None:
            store.change(gains={each: g for each, g in (gains | {name: gain}).items() if g != 1})


class OutputsTab:
    """A recording that is started here is no part of the scene, so saving does not repeat it."""

    def __init__(self, state: MirrorState) -> None:
        self._state, self._store = state, state.store
        self._typed = ""
        self._rates: dict[OscDestination, RateMeter] = {}

    def draw(self, _: FrameResult | None) -> None:
        imgui.separator_text("Recording")
        self._recording()
        draw_settings(self._store, "Recording")
        imgui.separator_text("OSC")
        draw_settings(self._store, "OSC")
        self._destinations()

    def _recording(self) -> None:
        recording = self._state.sinks.find(RecordingSink)
        path = recording.path
        if imgui.button("Stop recording" if path else "Record"):
            try:
                recording.stop() if path else recording.start()
            except MienError as error:
                self._state.session.notices.error(error)
        if path:
            imgui.same_line()
            wrapped_text(path.name)

    def _destinations(self) -> None:
        store, now = self._store, time.perf_counter()
        outputs = store.requested.outputs
        adding, self._typed = text_entry("vmc@127.0.0.1:39539", self._typed, "Add")
        if adding:
            store.change(outputs={"osc": (*outputs.destinations, self._typed.strip())})
            if store.requested.outputs != outputs:
                self._typed = ""
        wrapped_text(f"Profiles: {', '.join(PROFILES)}")
        packets = self._state.sinks.find(OscSink).packets()
        self._rates = {each: self._rates.get(each) or RateMeter() for each in packets}
        for index, text in enumerate(outputs.destinations):
            if imgui.button(f"Remove##{index}"):
                others = tuple(each for each in outputs.destinations if each != text)
                store.change(outputs={"osc": others})
            destination = parse_destination(text)
            meter = self._rates.get(destination)
            imgui.same_line()
            rate = meter.update(packets[destination], now) if meter else 0
            wrapped_text(f"{destination}\n{rate:.0f} packets a second", (1, 1, 1, 1))
        if remote := self._state.remote:
            wrapped_text(f"Listening on {store.scene.control.listen}; {remote.dropped} dropped")


class SaveBar:
    """Saves the scene. It offers the running scene's file, unless that ships with Mien."""

    def __init__(self, state: MirrorState) -> None:
        self._store, self._notices, file = state.store, state.session.notices, state.store.file
        self._path = file.path if file and not file.path.is_relative_to(SCENES) else None
        self._name = str(self._path or "scene.toml")

    def draw(self) -> None:
        imgui.set_next_item_width(-9 * imgui.get_font_size())
        saving, self._name = text_entry("a file's name", self._name, "Save scene")
        if saving:
            try:
                saved = save_scene(self._store.scene, self._name.strip(), self._path)
            except MienError as error:
                self._notices.error(error)
            else:
                self._path = saved.path
                self._notices.info(f"Saved {saved.path.resolve()}{saved.remark}")
