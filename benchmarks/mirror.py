"""The whole mirror's frame rate and peak memory at 720p: `python -m benchmarks.mirror [CLIP]`.

Each case runs the real command line in a process of its own, on the clip scaled to 720p at 30 fps.
The window cases need a display (`xvfb-run -s "-screen 0 1280x720x24"` will do), and draw as often
as it allows while the clip plays in real time. The headless cases run flat out.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

CASES = {
    "window": "mirror {clip} --take {out}.jsonl",
    "window, recording": "mirror {clip} --record {out}.mp4",
    "headless, recording": "mirror {clip} --headless --record {out}.mp4",
    "headless, recording, Maxine": "mirror {clip} --headless --record {out}.mp4 --avatar maxine",
    "headless, recording, VRM": "mirror {clip} --headless --record {out}.mp4 --avatar {out}.vrm",
    "headless, no picture": "mirror {clip} --headless",
    "analyze": "analyze {clip} -o {out}.jsonl",
}
WARM_UP_FRAMES = 30


def make_720p_clip(source: Path, clip: Path, seconds: int) -> None:
    """Make the 720p clip, so that every source costs the same to decode."""
    scale = "scale=1280:720:force_original_aspect_ratio=decrease,pad=1280:720:-1:-1,fps=30"
    command = ["ffmpeg", "-v", "error", "-stream_loop", "-1", "-i", source, "-t", str(seconds)]
    encoding = ["-vf", scale, "-an", "-pix_fmt", "yuv420p", "-preset", "veryfast", clip]
    subprocess.run([*command, *encoding], check=True)


def run_counting(report: Path, arguments: list[str]) -> None:
    """Run Mien here, and note the wall and CPU clocks at each frame drawn, or else read."""
    from avatar.cli import main as cli

    # Importing the stages loads their libraries, which must first be set as Mien sets them.
    cli.configure_libraries()
    if "--record" in arguments or "--take" in arguments:
        from avatar.mirror.view import MirrorView as Stage

        method = "draw"
    else:
        from avatar.runtime.reader import FrameReader as Stage

        method = "read"
    clocks, original = [], getattr(Stage, method)

    def counted(*passed: object) -> object:
        clocks.append((time.perf_counter(), time.process_time()))
        return original(*passed)

    setattr(Stage, method, counted)
    status = cli.main(arguments)
    report.write_text(json.dumps(clocks))
    sys.exit(status)


def measure(arguments: list[str], report: Path) -> tuple[float, float, float]:
    """Frames a second, CPU milliseconds a frame, and peak resident megabytes."""
    command = [sys.executable, "-m", "benchmarks.mirror", "--child", report, *arguments]
    child, peak = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE), 0
    while child.poll() is None:
        peak = max(peak, child.memory_info().rss)
        time.sleep(0.05)
    said = child.stderr.read().decode()
    if child.returncode or "no display" in said:
        sys.exit(said)
    clocks = json.loads(report.read_text())[WARM_UP_FRAMES:]
    wall, cpu = (last - first for first, last in zip(clocks[0], clocks[-1], strict=True))
    return (len(clocks) - 1) / wall, 1000 * cpu / (len(clocks) - 1), peak / 1e6


def main() -> None:
    from avatar.resources import ASSETS
    from benchmarks.vroid_like import write_vroid_like

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clip", nargs="?", type=Path, default=ASSETS / "demo.mp4")
    parser.add_argument("--seconds", type=int, default=20, help="the length of each run")
    parser.add_argument("--headless", action="store_true", help="leave out the window cases")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        clip, out = Path(scratch, "clip.mp4"), Path(scratch, "out")
        make_720p_clip(options.clip, clip, options.seconds)
        write_vroid_like(out.with_suffix(".vrm"))
        print(f"{'':28}{'fps':>7}{'CPU ms':>9}{'peak MB':>9}")
        for name, line in CASES.items():
            if not (options.headless and name.startswith("window")):
                arguments = [word.format(clip=clip, out=out) for word in line.split()]
                fps, cpu, peak = measure([*arguments, "--force"], Path(scratch, "clocks.json"))
                print(f"{name:28}{fps:7.1f}{cpu:9.1f}{peak:9.0f}", flush=True)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--child"]:
        run_counting(Path(sys.argv[2]), sys.argv[3:])
    main()
