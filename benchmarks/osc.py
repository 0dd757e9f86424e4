"""What sending a frame costs in each OSC profile: `python -m benchmarks.osc`.

The readings are the demo's. The time is this thread's CPU time in `Sender.write`, the system's
share included, to a loopback port that is emptied between frames.
"""

import json
import socket
import statistics
import tempfile
import time
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path
from timeit import repeat

from pythonosc.osc_bundle import OscBundle
from pythonosc.osc_bundle_builder import IMMEDIATELY, OscBundleBuilder
from pythonosc.osc_message_builder import build_msg

from avatar.no_face import NO_FACE
from avatar.osc.frame import OscFrame
from avatar.osc.packets import MessageTemplate, datagrams
from avatar.osc.profiles import parse_destination
from avatar.osc.sender import OscSender
from avatar.osc.unified import DEFAULT_EXPRESSIONS
from avatar.sources.source import DEMO_CLIP
from avatar.sources.video import read_video
from avatar.takes.pattern import read_pattern, read_voice_pattern
from benchmarks.harness import print_table
from perception import Perceiver, Reading
from perception.reading import NO_PICTURE


def measure(profile: str, readings: Sequence[Reading], settings: str = "") -> list[str]:
    costs, size = [], 0
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as receiver:
        receiver.bind(("127.0.0.1", 0))
        receiver.setblocking(False)
        destination = parse_destination(f"{profile}@:{receiver.getsockname()[1]}{settings}")
        with closing(OscSender(destination)) as sender:
            for reading in readings:
                start = time.thread_time()
                sender.write(reading)
                costs.append(1000 * (time.thread_time() - start))
                with suppress(BlockingIOError):
                    while True:
                        size += len(receiver.recv(2048))
            packets = sender.packets
    slowest = statistics.quantiles(costs, n=100)[-1]
    sent = (f"{packets / len(costs):.0f}", f"{size / len(costs):,.0f}")
    return [f"{statistics.median(costs):.3f}", f"{slowest:.3f}", *sent]


def encoders(reading: Reading) -> list[list[str]]:
    """One frame of the `mien` profile, encoded by Mien's template and by python-osc's builders."""
    sent = datagrams(parse_destination("mien").encoder(None)(OscFrame().advance(reading, 1)))
    messages = [(each.address, each.params) for one in sent for each in OscBundle(one)]
    messages = [each for each in messages if not any(isinstance(v, str) for v in each[1])]
    tagged = [(a, "".join("f" if isinstance(v, float) else "i" for v in vs)) for a, vs in messages]
    template, numbers = MessageTemplate(tagged), [each for _, values in messages for each in values]

    def theirs() -> bytes:
        bundle = OscBundleBuilder(IMMEDIATELY)
        for address, values in messages:
            bundle.add_content(build_msg(address, values))
        return bundle.build().dgram

    ways = {"Mien": lambda: datagrams(template.fill(numbers)), "python-osc": theirs}
    return [
        [
            name,
            str(len(messages)),
            f"{10 * min(repeat(way, timer=time.thread_time, number=100)):.3f}",
        ]
        for name, way in ways.items()
    ]


def packed_avatar(path: Path) -> Path:
    """A parameter file in which each of the usual floats has three bits and a sign too."""
    parts = {"": "Float"} | dict.fromkeys(("1", "2", "4", "Negative"), "Bool")
    inputs = [
        {"input": {"address": f"/avatar/parameters/FT/v2/{name}{part}", "type": kind}}
        for name in DEFAULT_EXPRESSIONS
        for part, kind in parts.items()
    ]
    path.write_text(json.dumps({"parameters": inputs}))
    return path


def main() -> None:
    perceiver = Perceiver()
    readings = [perceiver.process(each.image, each.seconds) for each in read_video(DEMO_CLIP)]
    readings = [each for each in readings if each.faces]
    bare = [replace(r, faces=(replace(r.faces[0], landmarks=NO_FACE.landmarks),)) for r in readings]
    crowd = [replace(r, faces=tuple(replace(r.faces[0], id=n) for n in range(8))) for r in readings]
    signing = [each for each in read_pattern(hands=True) if each.hands]
    speaking = list(read_voice_pattern())
    heard = [replace(r, faces=(), events=(), size=NO_PICTURE) for r in speaking]
    with tempfile.TemporaryDirectory() as scratch:
        packed = f",parameters={packed_avatar(Path(scratch, 'avatar.json'))}"
        cases = {
            "`mien`": ("mien", readings),
            "`mien,groups=all`": ("mien", readings, ",groups=all"),
            "`mien`, eight faces": ("mien", crowd),
            "`mien`, the pattern's raised hand": ("mien", signing),
            "`vmc`": ("vmc", readings),
            "`vmc`, the pattern's raised hand": ("vmc", signing),
            "`faceosc`": ("faceosc", readings),
            "`faceosc`, no landmarks": ("faceosc", bare),
            "`vrchat`": ("vrchat", readings),
            f"`vrchat`, {5 * len(DEFAULT_EXPRESSIONS)} parameters": ("vrchat", readings, packed),
        }
        for profile in ("mien", "vmc", "vrchat"):
            cases[f"`{profile}`, a speaking face"] = profile, speaking
            cases[f"`{profile}`, sound alone"] = profile, heard
        rows = [[name, *measure(*case)] for name, case in cases.items()]
    print_table(["Profile", "Median ms", "99th percentile", "Datagrams", "Bytes"], rows)
    print_table(["Encoder", "Messages", "ms"], encoders(readings[0]))


if __name__ == "__main__":
    main()
