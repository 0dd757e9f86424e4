"""The OSC destinations that the scene names, as it changes."""

from pathlib import Path

from avatar.app.mirror.desk import Desk
from avatar.errors import MienError
from avatar.osc.profiles import OscDestination, parse_destination
from avatar.osc.sender import OscSender
from avatar.resources import character_names
from avatar.scene.schema import Scene
from perception.reading import Reading

_Key = tuple[OscDestination, Path | None]


class Senders:
    """Sends each reading to all of them. One that is taken away gets its rest pose."""

    def __init__(self, desk: Desk) -> None:
        self._desk, self._scene, self._wanted = desk, desk.scene, _wanted(desk.scene)
        self._senders = {
            key: OscSender(*key, desk.scene.tracking.faces or 1) for key in self._wanted
        }

    def packets(self) -> dict[OscDestination, int]:
        """How many datagrams each has been sent. Any thread may ask."""
        return {key[0]: sender.packets for key, sender in self._senders.items()}

    def write(self, reading: Reading) -> None:
        """It never waits."""
        if (scene := self._desk.scene) is not self._scene:
            self._follow(scene)
        for sender in self._senders.values():
            sender.write(reading)

    def close(self) -> None:
        """Put every receiver at rest."""
        self._keep_only([])

    def _follow(self, scene: Scene) -> None:
        before, self._wanted, self._scene = self._wanted, _wanted(scene), scene
        self._keep_only(self._wanted)
        # One that failed is not tried again at each move of a slider.
        for key in [each for each in self._wanted if each not in before]:
            try:
                self._senders = self._senders | {key: OscSender(*key)}
            except MienError as error:
                self._desk.complain(error)
        for sender in self._senders.values():
            sender.faces = scene.tracking.faces or 1

    def _keep_only(self, keys: list[_Key]) -> None:
        """The dictionary is replaced and never changed, since the panel's thread reads it."""
        before = self._senders
        self._senders = {key: sender for key, sender in before.items() if key in keys}
        for key in before.keys() - keys:
            before[key].close()


def _wanted(scene: Scene) -> list[_Key]:
    avatar = None if scene.character in character_names() else Path(scene.character)
    destinations = dict.fromkeys(map(parse_destination, scene.outputs.destinations))
    # Only VMC takes anything from the character, and the others must not start afresh with it.
    return [(each, avatar if each.profile == "vmc" else None) for each in destinations]
