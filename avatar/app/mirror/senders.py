"""The OSC destinations that the scene names, as it changes."""

from pathlib import Path

from avatar.app.mirror.desk import Desk
from avatar.app.scene.schema import Scene
from avatar.errors import MienError
from avatar.osc.profiles import Destination, parse_destination
from avatar.osc.sender import Sender
from avatar.resources import character_names
from perception.reading import Reading

_Key = tuple[Destination, Path | None, int]


class Senders:
    """Sends each reading to all of them. One that is taken away gets its rest pose."""

    def __init__(self, desk: Desk) -> None:
        self._desk, self._scene = desk, desk.scene
        self._senders = {key: Sender(*key) for key in _wanted(desk.scene)}

    def packets(self) -> dict[Destination, int]:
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
        for sender in self._senders.values():
            sender.close()

    def _follow(self, scene: Scene) -> None:
        self._scene, wanted, senders = scene, _wanted(scene), {}
        for key in self._senders.keys() - wanted:
            self._senders[key].close()
        for key in wanted:
            try:
                senders[key] = self._senders.get(key) or Sender(*key)
            except MienError as error:
                self._desk.complain(error)
        self._senders = senders


def _wanted(scene: Scene) -> list[_Key]:
    avatar = None if scene.character in character_names() else Path(scene.character)
    destinations = dict.fromkeys(map(parse_destination, scene.outputs.destinations))
    # Only VMC takes anything from the character, and the others must not start afresh with it.
    return [
        (each, avatar if each.profile == "vmc" else None, scene.tracking.faces or 1)
        for each in destinations
    ]
