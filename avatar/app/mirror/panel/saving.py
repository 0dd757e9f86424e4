"""The line that saves the panel's settings."""

from imgui_bundle import imgui

from avatar.app.mirror.desk import Desk
from avatar.app.mirror.panel.widgets import entry
from avatar.errors import MienError
from avatar.resources import SCENES
from avatar.scene.editing import save_scene


class Saving:
    """It offers the running scene's file, unless that is one that ships with Mien."""

    def __init__(self, desk: Desk) -> None:
        self._desk = desk
        own = desk.file and not desk.file.path.is_relative_to(SCENES)
        self._path = desk.file.path if desk.file and own else None
        self._name = str(self._path or "scene.toml")

    def draw(self) -> None:
        imgui.set_next_item_width(-9 * imgui.get_font_size())
        saving, self._name = entry("a file's name", self._name, "Save scene")
        if saving:
            try:
                saved = save_scene(self._desk.scene, self._name.strip(), self._path)
            except MienError as error:
                self._desk.complain(error)
            else:
                self._path = saved.path
                self._desk.tell(f"Saved {saved.path.resolve()}{saved.remark}")
