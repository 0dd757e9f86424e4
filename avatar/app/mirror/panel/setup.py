"""The tab for the camera and the character."""

from pathlib import PurePath

from imgui_bundle import imgui

from avatar.app.choices import BEHAVIOURS, MOST_EXAGGERATION
from avatar.app.mirror.panel.widgets import choice, named, slider, words
from avatar.app.mirror.pipeline import FrameResult
from avatar.app.mirror.running import Running
from avatar.resources import character_names
from avatar.sources.devices import CameraDevice, CameraMode, camera_modes, find_camera, list_cameras
from avatar.sources.source import ROTATIONS
from avatar.urls import is_url, redacted


class SetupTab:
    """Cameras are listed each time that their list opens, which can take a moment."""

    def __init__(self, running: Running) -> None:
        self._desk, self._feed = running.desk, running.feed
        self._first = running.feed.name
        self._cameras: list[CameraDevice] = []
        self._modes: list[CameraMode] = []
        self._characters = dict.fromkeys(character_names())

    def draw(self, sight: FrameResult | None) -> None:
        self._camera(sight)
        self._character()

    def _camera(self, sight: FrameResult | None) -> None:
        change, camera = self._desk.change, self._feed.camera
        imgui.separator_text("Camera")
        if source := choice("Source", _shown(self._feed.name), self._sources):
            change(camera={"source": source, "mode": None})
        shown = str(CameraMode(*camera.mode)) if camera.mode else "usual"
        if mode := choice("Mode", shown, self._camera_modes):
            change(camera={"mode": tuple(mode)})
        angles = [(f"{angle} degrees", angle) for angle in ROTATIONS]
        if (angle := choice("Rotation", f"{camera.rotate} degrees", lambda: angles)) is not None:
            change(camera={"rotate": angle})
        if sight:
            words("Pictures are {} by {}".format(*sight.reading.size))

    def _character(self) -> None:
        change, scene = self._desk.change, self._desk.wanted
        self._characters |= dict.fromkeys(
            (*self._desk.scene.characters, *(scene.control.characters or ()))
        )
        imgui.separator_text("Character")
        offer = [(PurePath(each).stem, each) for each in self._characters]
        if character := choice("Character", PurePath(scene.character).stem, lambda: offer):
            change(character=character)
        words("Drop a VRM or glTF file on the window to add it")
        if behaviour := named("Behaviour", scene.behaviour, lambda: BEHAVIOURS):
            change(behaviour=behaviour)
        if (level := slider("Exaggeration", scene.exaggeration, 0, MOST_EXAGGERATION)) is not None:
            change(exaggeration=level)

    def _sources(self) -> list[tuple[str, str]]:
        if imgui.is_window_appearing():
            self._cameras = list_cameras()
        names = [each.name for each in self._cameras]
        # A name outlasts a change of numbers, unless two cameras share it.
        offer = [
            (str(each), each.name if names.count(each.name) == 1 else str(each.number))
            for each in self._cameras
        ]
        return offer + [(_shown(each), each) for each in dict.fromkeys((self._first, "pattern"))]

    def _camera_modes(self) -> list[tuple[str, CameraMode]]:
        if imgui.is_window_appearing():
            is_camera = self._feed.source.caption == "Camera"
            camera = find_camera(self._feed.name, list_cameras()) if is_camera else None
            self._modes = camera_modes(camera) if camera else []
        if not self._modes:
            imgui.text_disabled("This source lists no modes")
        return [(str(each), each) for each in self._modes]


def _shown(source: str) -> str:
    return redacted(source if is_url(source) else PurePath(source).name)
