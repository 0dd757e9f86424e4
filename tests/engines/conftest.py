import socket
from contextlib import closing

import pytest

from avatar.cli.main import main
from avatar.osc.profiles import parse_destination
from avatar.osc.sender import OscSender
from avatar.rig import character_names
from engines.games import Godot, Unity


def _running(kind, folders):
    scratch = folders.mktemp(kind.__name__)
    exports = {name: scratch / name for name in character_names()}
    for name, folder in exports.items():
        assert main(["export", kind.__name__.lower(), str(folder), "--avatar", name]) == 0
    with closing(kind(exports, scratch)) as game:
        yield game


@pytest.fixture(scope="package")
def godot(tmp_path_factory):
    yield from _running(Godot, tmp_path_factory)


@pytest.fixture(scope="package")
def unity(tmp_path_factory):
    yield from _running(Unity, tmp_path_factory)


@pytest.fixture(params=["godot", "unity"])
def game(request):
    """Each engine's demo, newly started."""
    game = request.getfixturevalue(request.param)
    game.play()
    game.log.clear()
    return game


@pytest.fixture
def wire(request):
    """A function from a reading to the datagrams that Mien's own sender makes of it."""
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as port:
        port.bind(("127.0.0.1", 0))
        settings = getattr(request, "param", "")
        destination = parse_destination(f"mien@127.0.0.1:{port.getsockname()[1]}{settings}")
        with closing(OscSender(destination, faces=2)) as sender:

            def sent(reading):
                sender.write(reading)
                datagrams = [port.recv(2048)]
                while b"/mien/frame" not in datagrams[-1]:
                    datagrams.append(port.recv(2048))
                return [each for each in datagrams if b"/mien/heartbeat" not in each]

            yield sent
