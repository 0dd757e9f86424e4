"""The panel's tabs. A setting of a plain type gets its widget from its declaration."""

import time
from pathlib import PurePath

from imgui_bundle import icons_fontawesome_6 as icons
from imgui_bundle import imgui

from avatar.errors import MienError, not_one_of
from avatar.mirror.lesson import MirrorLesson
from avatar.mirror.panel.fonts import BODY
from avatar.mirror.panel.status import RateMeter
from avatar.mirror.panel.widgets import (
    button,
    card,
    combo,
    draw_settings,
    heading,
    icon_button,
    range_slider,
    remark,
    row,
    text_entry,
    wrapped_text,
)
from avatar.mirror.plan import NONE, PATTERN
from avatar.mirror.state import MirrorState
from avatar.osc.profiles import PROFILES, OscDestination, parse_destination
from avatar.phones.protocols import PROTOCOLS, parse_phone
from avatar.render.overlays.card import TEXT
from avatar.resources import SCENES, character_names
from avatar.runtime.pipeline import FrameResult
from avatar.runtime.sinks.osc import OscSink
from avatar.runtime.sinks.recording import RecordingSink
from avatar.scene.editing import save_scene
from avatar.scene.schema import DEFAULT_TRACKING, Scene
from avatar.scene.settings import settings_of
from avatar.scene.store import SceneFile
from avatar.scene.validation import valid_choices
from avatar.sources.devices import CameraDevice, CameraMode, camera_modes, find_camera, list_cameras
from avatar.urls import is_url, redacted

_MIN_ZONE_SIDE = 0.05
# What a tracker may be unable to serve, and so goes back to its default.
_TRACKER_DEPENDENT = ("classifier", "valence", "mouth", "person")
_SOURCE_TIP = "The camera that sees you, the test pattern, or none"
_PHONE_TIP = (
    "Let a phone's app track you: ifacialmocap@ or facemotion3d@ and the phone's address, "
    "or livelink@ or vmc@ and this computer's"
)


def _help(key: str) -> str:
    return settings_of(Scene)[key].help


class SetupTab:
    """The camera and the character. Cameras are listed each time that their list opens."""

    def __init__(self, state: MirrorState) -> None:
        self._store, self._switcher = state.store, state.switcher
        self._initial_source = state.switcher.name
        self._notices, self._typed = state.session.notices, ""
        self._cameras: list[CameraDevice] = []
        self._modes: list[CameraMode] = []
        self._characters = dict.fromkeys(character_names())

    def draw(self, result: FrameResult | None) -> None:
        store, camera = self._store, self._switcher.camera
        heading("Camera")
        if source := combo(
            "Source", _source_label(self._switcher.name), self._sources, _SOURCE_TIP
        ):
            store.change(camera={"source": source, "mode": None})
        if status := self._switcher.source.status:
            remark(status())
        elif self._switcher.name == NONE and not self._switcher.microphone.on:
            remark("Choose a microphone under Voice")
        elif result and result.reading.has_picture:
            remark("Pictures are {} by {}".format(*result.reading.size))
        shown = str(CameraMode(*camera.mode)) if camera.mode else "usual"
        if mode := combo("Mode", shown, self._camera_modes, _help("camera.mode")):
            store.change(camera={"mode": tuple(mode)})
        draw_settings(store, "Camera")
        self._phone()

        scene = store.requested
        offered = (*store.scene.characters, *(scene.control.characters or ()))
        self._characters |= dict.fromkeys(offered)
        heading("Character")
        entries = [(PurePath(each).stem, each) for each in self._characters]
        name = PurePath(scene.character).stem
        if character := combo("Character", name, lambda: entries, _help("character")):
            store.change(character=character)
        remark("Drop a VRM or glTF file here to add it")
        draw_settings(store, "Character")

    def _phone(self) -> None:
        row("Phone", _PHONE_TIP)
        hint = "ifacialmocap@192.168.1.9"
        using, self._typed = text_entry(hint, self._typed, "Use", _PHONE_TIP)
        if using:
            name = self._typed.strip()
            try:
                if not parse_phone(name):
                    raise not_one_of("a phone's app", name.partition("@")[0], list(PROTOCOLS))
            except MienError as error:
                self._notices.error(error)
            else:
                self._store.change(camera={"source": name, "mode": None})

    def _sources(self) -> list[tuple[str, str]]:
        if imgui.is_window_appearing():
            self._cameras = list_cameras()
        names = [each.name for each in self._cameras]
        # A name outlasts a change of numbers, unless two cameras share it.
        cameras = [
            (str(each), each.name if names.count(each.name) == 1 else str(each.number))
            for each in self._cameras
        ]
        others = dict.fromkeys((self._initial_source, PATTERN, NONE))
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
    if source == NONE:
        return "none: the voice alone"
    return redacted(source if is_url(source) else PurePath(source).name)


class FaceTab:
    """The tracker, one person's calibration, and who counts as a visitor."""

    def __init__(self, state: MirrorState, lesson: MirrorLesson) -> None:
        self._state, self._store, self._lesson = state, state.store, lesson
        self._person = state.store.scene.tracking.person or ""

    def draw(self, result: FrameResult | None) -> None:
        heading("Reading")
        self._tracker()
        draw_settings(self._store, "Reading")
        heading("One person")
        self._calibration(result)
        heading("Visitors")
        draw_settings(self._store, "Visitors")
        self._zone()

    def _tracker(self) -> None:
        scene, setting = self._store.requested, settings_of(Scene)["tracking.tracker"]
        entries = [(each, each) for each in setting.choices]
        if tracker := combo("Tracker", scene.tracking.tracker, lambda: entries, setting.help):
            reset = () if tracker in valid_choices(scene, setting) else _TRACKER_DEPENDENT
            defaults = {key: getattr(DEFAULT_TRACKING, key) for key in reset}
            self._store.change(tracking={"tracker": tracker, **defaults})

    def _calibration(self, result: FrameResult | None) -> None:
        notices = self._state.session.notices
        tip = "Relax and look at the screen first. Expressions are measured from this face (N)"
        row("Resting face", tip)
        if button("Take this face as neutral", tip, width=imgui.calc_item_width()):
            self._state.reader.request_neutral()
        tip = "Show Mien how this person makes each emotion, and save that under their name"
        row("Lesson", tip)
        teaching, self._person = text_entry("The person's name", self._person, "Teach", tip)
        if teaching and not (result and result.measurement):
            notices.info("A lesson needs a face in view, and the mesh tracker")
        elif teaching:
            try:
                self._lesson.begin(self._person.strip())
            except MienError as error:
                notices.error(error)

    def _zone(self) -> None:
        left, top, right, bottom = self._store.requested.tracking.zone
        tip = f"{_help('tracking.zone')}. Press I to see it on the camera's picture"
        across = range_slider("Zone across", (left, right), tip, _MIN_ZONE_SIDE)
        down = range_slider("Zone down", (top, bottom), tip, _MIN_ZONE_SIDE)
        if across or down:
            (left, right), (top, bottom) = across or (left, right), down or (top, bottom)
            self._store.change(tracking={"zone": (left, top, right, bottom)})


class OutputsTab:
    """A recording that is started here is no part of the scene, so saving does not repeat it."""

    def __init__(self, state: MirrorState) -> None:
        self._state, self._store = state, state.store
        self._typed = ""
        self._rates: dict[OscDestination, RateMeter] = {}

    def draw(self, _: FrameResult | None) -> None:
        heading("Recording")
        self._recording()
        draw_settings(self._store, "Recording")
        heading("OSC")
        draw_settings(self._store, "OSC")
        self._destinations()

    def _recording(self) -> None:
        recording = self._state.sinks.find(RecordingSink)
        path = recording.path
        tip = "Record what is shown, without the panel, to a new file in the current folder"
        row("Video", tip)
        if button("Stop recording" if path else "Record", tip, width=imgui.calc_item_width()):
            try:
                recording.stop() if path else recording.start()
            except MienError as error:
                self._state.session.notices.error(error)
        if path:
            remark(path.name)

    def _destinations(self) -> None:
        store, now = self._store, time.perf_counter()
        outputs = store.requested.outputs
        row("Send to", tip := "A profile, with any host and port after an @")
        adding, self._typed = text_entry("vmc@127.0.0.1:39539", self._typed, "Add", tip)
        if adding:
            store.change(outputs={"osc": (*outputs.destinations, self._typed.strip())})
            if store.requested.outputs != outputs:
                self._typed = ""
        remark(f"Profiles: {', '.join(PROFILES)}")
        packets = self._state.sinks.find(OscSink).packets()
        self._rates = {each: self._rates.get(each) or RateMeter() for each in packets}
        for index, text in enumerate(outputs.destinations):
            destination = parse_destination(text)
            meter = self._rates.get(destination)
            rate = meter.update(packets[destination], now) if meter else 0
            with card(f"destination {index}"):
                if icon_button(f"Remove##{index}", icons.ICON_FA_TRASH_CAN, "Stop sending there"):
                    others = tuple(each for each in outputs.destinations if each != text)
                    store.change(outputs={"osc": others})
                imgui.same_line()
                imgui.begin_group()
                wrapped_text(str(destination), TEXT, BODY)
                wrapped_text(f"{rate:.0f} packets a second")
                imgui.end_group()
        if remote := self._state.remote:
            wrapped_text(f"Listening on {store.scene.control.listen}; {remote.dropped} dropped")


class SaveBar:
    """Saves the scene. It offers the running scene's file, unless that ships with Mien."""

    def __init__(self, state: MirrorState) -> None:
        self._store, self._notices, file = state.store, state.session.notices, state.store.file
        self._path = file.path if file and not file.path.is_relative_to(SCENES) else None
        self._name = str(self._path or "scene.toml")

    def draw(self) -> None:
        tip = "Write every setting to this file. Start from it with: mien --scene FILE"
        saving, self._name = text_entry(
            "A file's name", self._name, "Save scene", tip, primary=True
        )
        if saving:
            try:
                saved = save_scene(self._store.scene, self._name.strip(), self._path)
                # Edits of it count from now on, or the next save would undo them.
                self._store.file = SceneFile(saved.path)
            except MienError as error:
                self._notices.error(error)
            else:
                self._path = saved.path
                self._notices.info(f"Saved {saved.path.resolve()}{saved.remark}")
