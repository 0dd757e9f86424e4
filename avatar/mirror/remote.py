"""Doing what the control port asks, within what the operator has made available."""

import logging
from collections.abc import Iterable
from pathlib import PurePath

from avatar.app.mirror.desk import Desk
from avatar.errors import MienError
from avatar.osc.commands import Command, Say, SetCharacter, SetEmotion, SetScene, TakeNeutral
from avatar.osc.control import ControlPort
from avatar.resources import character_names
from avatar.runtime.reader import FrameReader
from avatar.scene.loading import load_scene, scene_names
from avatar.scene.schema import Scene
from perception.names import NOBODY, Emotion

log = logging.getLogger(__name__)

# A sender may change what is seen and said, but never what is watched, kept or sent.
_SWITCHED = (
    "character", "cast", "behaviour", "exaggeration", "background", "font", "lights", "framing",
    "attract", "game", "rules",
)  # fmt: skip
_EMOTIONS = {NOBODY: None} | {each.code: each for each in Emotion}


class RemoteControl:
    """The commands of one port. Those that name nothing available count as `dropped`."""

    def __init__(self, port: ControlPort, desk: Desk, reader: FrameReader) -> None:
        self._port, self._desk, self._reader = port, desk, reader
        self._first = desk.scene.characters
        self._refused, self._warned = 0, False

    @property
    def dropped(self) -> int:
        """How many packets and commands came to nothing."""
        return self._port.dropped + self._refused

    def obey(self) -> None:
        """Carry out what has come since the last call."""
        for command in self._port.poll():
            try:
                self._carry_out(command)
            except MienError as error:
                self._desk.complain(error)

    def close(self) -> None:
        """Say how much was dropped."""
        if self.dropped:
            log.warning("--listen: dropped %d malformed, unknown or surplus messages", self.dropped)

    def _carry_out(self, command: Command) -> None:
        desk, control = self._desk, self._desk.scene.control
        match command:
            case SetEmotion(code) if code in _EMOTIONS:
                desk.emotion = _EMOTIONS[code]
            case SetEmotion():
                self._refused += 1
            case Say(text):
                desk.lines.append(text)
            case TakeNeutral():
                self._reader.ask_for_neutral()
            case SetCharacter(name):
                offered = character_names() if control.characters is None else control.characters
                if character := self._find("character", name, (*offered, *self._first)):
                    desk.change(character=character)
            case SetScene(name):
                offered = scene_names() if control.scenes is None else control.scenes
                if scene := self._find("scene", name, offered):
                    self._switch(load_scene(scene))

    def _switch(self, scene: Scene) -> None:
        keys = {key: getattr(scene, key) for key in _SWITCHED}
        # The inset would put real faces on the screen, the webcam and the recording.
        allowed = "inset" in self._desk.wanted.overlays
        keys["overlays"] = tuple(each for each in scene.overlays if each != "inset" or allowed)
        self._desk.change(**keys)

    def _find(self, kind: str, name: str, offered: Iterable[str]) -> str | None:
        known = {PurePath(each).stem.casefold(): each for each in offered}
        if (found := known.get(name.casefold())) is None:
            if not self._warned:
                log.warning("--listen: no %s %r; available: %s", kind, name, ", ".join(known))
            self._refused, self._warned = self._refused + 1, True
        return found
