"""A long run of the installation: `xvfb-run python -m benchmarks.soak [FRAMES VISITORS]`.

The real command runs in a small window, with OSC and rotating recordings. Its camera is replaced by
one that gives frames as fast as they are read, in which pairs of the London set's people come and
go. The last line is JSON: the process's levels after a quarter of the run, and at its end.
"""

import itertools
import json
import socket
import sys
import tempfile
from collections.abc import Generator
from pathlib import Path
from typing import Any
from unittest.mock import patch

import psutil

from avatar.cli import main as cli

cli.configure_libraries()

from avatar.mirror import source, view  # noqa: E402
from avatar.render.gl import GL  # noqa: E402
from avatar.resources import SCENES  # noqa: E402
from avatar.sources.frame import Frame  # noqa: E402
from avatar.sources.source import Source  # noqa: E402
from benchmarks.composites import PlacedFace, room  # noqa: E402
from perception.identity import IdentityTracker  # noqa: E402
from perception.reading import Picture  # noqa: E402

_SIZE, _STAY, _RATE, _PAIRS = (640, 360), 30, 15, 6
_KINDS = ("Texture", "Buffer", "Framebuffer", "Renderbuffer", "VertexArray", "Program", "Shader")


def levels() -> dict[str, float]:
    """Call it on the thread that draws. OpenGL numbers its objects from 1."""
    process = psutil.Process()
    return {
        "megabytes": round(process.memory_info().rss / 1e6, 1),
        "handles": process.num_fds(),
        "threads": process.num_threads(),
        "gl_objects": sum(bool(getattr(GL, f"glIs{k}")(n)) for k in _KINDS for n in range(1, 4000)),
    }


def main(frames: int = 1_000_000, visitors: int = 2000) -> None:
    period, measured, entered = frames // (visitors // 2), [], set()
    empty = room(size=_SIZE)

    def pair(n: int, step: int) -> Picture:
        """They walk apart, or they would be taken for posters."""
        one = PlacedFace(n, 210 - 3 * step, 170, 90)
        return room(one, PlacedFace(n + _PAIRS, 420 + 3 * step, 180, 110, n % 2 == 1), size=_SIZE)

    def camera() -> Generator[Frame]:
        for number in itertools.takewhile(lambda _: len(measured) < 2, itertools.count()):
            turn, frame = divmod(number, period)
            here = frame < _STAY and number < frames
            yield Frame(pair(turn % _PAIRS, frame) if here else empty, number / _RATE)

    def draw(
        self: view.MirrorView, result: Any, seconds: float, real: Any = view.MirrorView.draw
    ) -> None:
        real(self, result, seconds)
        if result and result.number >= (frames // 4, frames, sys.maxsize)[len(measured)]:
            measured.append(levels())

    def call(self: IdentityTracker, *arguments: Any, real: Any = IdentityTracker.update) -> Any:
        entered.update(each.id for each in self.people if each.entered)
        return real(self, *arguments)

    with (
        tempfile.TemporaryDirectory() as folder,
        socket.socket(type=socket.SOCK_DGRAM) as receiver,
        patch.object(source, "open_source", lambda *_, **__: Source("Camera", camera())),
        patch.object(view.MirrorView, "draw", draw),
        patch.object(IdentityTracker, "update", call),
    ):
        receiver.bind(("127.0.0.1", 0))
        scene = Path(folder, "soak.toml")
        rotating = (
            f"[outputs]\nrecord = '{folder}/%H%M%S.mp4'\nsplit = {frames / 1e6 + 0.02}\nkeep = 2"
        )
        scene.write_text((SCENES / "installation.toml").read_text().replace("[outputs]", rotating))
        osc = f"mien@:{receiver.getsockname()[1]}"
        if status := cli.main(
            ["--scene", str(scene), "--windowed", "--size", "160x90", "--osc", osc]
        ):
            raise SystemExit(status)
    print(json.dumps({"visitors": len(entered), "warm": measured[0], "end": measured[1]}))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
