"""What `mien cameraman` and `mien window` cost: `python -m benchmarks.camera_cost`."""

import os
import subprocess
import sys
import tempfile

from avatar.sources.video import read_video
from benchmarks.harness import print_table
from workshop.data import data_path


def cost(*arguments: object) -> float:
    """CPU seconds on all threads, with the start and the recording."""
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "avatar", *arguments, "--record", f"{folder}/out.mp4"]
        before = sum(os.times()[2:4])
        subprocess.run([*map(str, command), "--headless"], check=True, capture_output=True)
        return sum(os.times()[2:4]) - before


def main() -> None:
    clip = data_path("video/pexels_students_teacher_720p.mp4")
    frames = sum(1 for _ in read_video(clip))
    runs = {
        "Camera man": ("cameraman", clip),
        "Window, the room": ("window", clip),
        "Window, a video": ("window", clip, "--view", clip),
    }
    rows = ((name, f"{cost(*each) / frames * 1000:.0f}") for name, each in runs.items())
    print_table(["720p to a file", "CPU ms a frame"], rows)


if __name__ == "__main__":
    main()
