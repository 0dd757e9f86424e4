import subprocess
import sys

import pytest

from avatar.cli.main import parse_arguments
from avatar.errors import UsageError
from programs import ROOT


@pytest.mark.parametrize("arguments", [[], ["--headless"], ["mirror"]])
def test_the_mirror_is_the_default(arguments):
    options = parse_arguments(arguments)
    assert (options.command, options.source) == ("mirror", None)


@pytest.mark.parametrize(
    ("line", "told"),
    [
        ("analyse a.mp4", "try analyze"),
        ("talk.mp4", "not a command.*mien mirror demo"),
        ("--fullscren", "--fullscren .see mien mirror --help"),
        ("--tracker magic", "mesh"),
        ("--faces 0", "--faces"),
        ("--size 0x0", "1280x720"),
        ("--headless --fullscreen", "not allowed"),
        ("portrait -o a.png --emotion glee", "joy"),
        ("portrait -o a.png --shape jawopen=1", "try jawOpen"),
        ("portrait -o a.png --shape jawOpen=nan", "from 0 to 1"),
        ("portrait -o a.png --shape jawOpen", "jawOpen=0.5"),
    ],
)
def test_a_wrong_call_says_what_is_right(line, told):
    with pytest.raises(UsageError, match=told):
        parse_arguments(line.split())


def test_help_loads_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "avatar", "mirror", "--help"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True)
    assert "--osc" in done.stdout
    assert "numpy" not in done.stderr
