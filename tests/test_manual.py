"""Every example in the manual is run, and every link, option and module that it names exists."""

import configparser
import plistlib
import re
import shlex
import subprocess
from importlib.util import find_spec

import cv2
import pytest
from gdtoolkit.parser import parser as gdscript

from avatar.cli.main import configure_libraries, parse_arguments
from avatar.scene.loading import load_scene
from avatar.takes.jsonl import decode_line
from benchmarks.vroid_like import write_vroid_like
from desktop import open_desktop
from manual.child import start_server
from manual.pages import PAGES, anchors, blocks, distinct, links, name_of, prose, text_of
from manual.props import picture
from manual.reader import Reader
from programs import ROOT, need
from stand_ins import Bench, on_startup

# Installs, the test suite itself, measurements that take minutes, and another project's viewer.
NOT_RUN = re.compile(
    r"(pip|npm|sudo apt) install |source \.venv/|make (test|assets)|.*\bpytest\b"
    r"|(xvfb-run .*)?python -m (benchmarks|workshop)\.|oscdump "
)
# `text` is what a program prints. Of Windows's `bat`, only the calls of Mien are checked.
LANGUAGES = {"sh", "python", "toml", "json", "ini", "xml", "bat", "gdscript", "csharp", "text"}
# The doctor's checks are processes of their own.
STARTUP = """
import os, sys
if sys.orig_argv[-1] == "cameras":
    import stand_ins
    stand_ins.Bench(os.environ["BENCH"]).install()
if sys.orig_argv[-1] == "ports":
    from avatar.doctor import ports
    ports._bind_error = lambda _, real=ports._bind_error: real(0)
"""


def each(*languages):
    """Today's examples, and those of a released manual that have since changed or gone."""
    released = blocks(*languages, pages=[ROOT / "tests/released/examples.md"])
    return pytest.mark.parametrize("block", distinct(blocks(*languages) + released), ids=str)


@pytest.fixture(scope="module")
def computer(tmp_path_factory):
    """The environment, the screen and the avatar that all the examples share."""
    folder = tmp_path_factory.mktemp("manual")
    cv2.imwrite(face := str(folder / "face.png"), picture())
    Bench(folder).plug({"picture": face})
    write_vroid_like(folder / "me.vrm")
    configure_libraries()
    env = on_startup(folder, STARTUP) | {"BENCH": str(folder), "XDG_CACHE_HOME": str(folder)}
    with pytest.MonkeyPatch.context() as patch:
        start_server(patch, env)
    for desktop in open_desktop(folder, "240x180"):
        screen = {"DISPLAY": desktop.name, "WAYLAND_DISPLAY": "", "SDL_AUDIODRIVER": "dummy"}
        yield env | screen, desktop, folder / "me.vrm"


@pytest.fixture
def reader(computer, tmp_path):
    return Reader(tmp_path, *computer)


def test_no_block_escapes():
    assert [str(block) for block in blocks() if block.language not in LANGUAGES] == []
    assert sum(text_of(page).count("```") for page in PAGES) == 2 * len(blocks())


@each("sh")
def test_commands_run(block, reader):
    for words in block.lines():
        if not NOT_RUN.match(" ".join(words)):
            {"mien": reader.mien, "oscsend": reader.oscsend}[words[0]](*words[1:])


@each("python")
def test_python_runs(block, reader):
    reader.python(block.text)


@each("toml")
def test_scenes_load(block, reader, tmp_path):
    reader.supply(block.text)
    (tmp_path / "scene.toml").write_text(block.text, encoding="utf-8")
    load_scene(str(tmp_path / "scene.toml"))


@each("json")
def test_takes_decode(block):
    assert decode_line(block.text).reading.faces


def test_the_services_start_mien_as_the_installer_does_by_hand():
    unit = configparser.ConfigParser(interpolation=None)
    unit.read_string(*(block.text for block in blocks("ini")))
    agent = plistlib.loads(*(block.text.encode() for block in blocks("xml")))
    by_hand = [words[1:] for block in blocks("sh") for words in block.lines()]
    for program, *words in (shlex.split(unit["Service"]["ExecStart"]), agent["ProgramArguments"]):
        assert program.endswith("/.venv/bin/mien") and words in by_hand


@each("bat")
def test_calls_on_windows_parse(block):
    calls = re.findall(r"^(?:\.venv\\Scripts\\)?mien\b([^&\n]*)", block.text, re.MULTILINE)
    assert {parse_arguments(call.split()).command for call in calls} == {"mirror"}


@each("gdscript")
def test_gdscript_parses(block):
    assert gdscript.parse(block.text).children


@each("csharp")
def test_csharp_compiles(block, tmp_path):
    need("mcs")
    # These two are Unity's, and the stand-in for Unity has no use for them.
    source = f"""class Example : UnityEngine.MonoBehaviour {{
        class Light {{ public float intensity; }}
        class Debug {{ public static void Log(object message) {{}} }}
        {block.text} }}"""
    (tmp_path / "a.cs").write_text(source)
    rest = *ROOT.glob("scenes/unity/Runtime/**/*.cs"), ROOT / "tests/engines/unity/StandIn.cs"
    command = ["mcs", "-target:library", "-r:System.Numerics", "a.cs", *rest]
    subprocess.run(command, cwd=tmp_path, check=True)


@pytest.mark.parametrize("page", [*PAGES, ROOT / "ARCHITECTURE.md"], ids=name_of)
def test_links_modules_and_targets_exist(page):
    for path, anchor in links(page):
        assert path.exists()
        assert not anchor or anchor in anchors(path)
    for module in re.findall(r"python -m ((?:benchmarks|workshop)[\w.]*\w)", text_of(page)):
        assert find_spec(module), module
    for target in re.findall(r"(?:^|`)make (\w+)", text_of(page), re.MULTILINE):
        assert f"\n{target}:" in text_of(ROOT / "Makefile")


def test_the_readme_leads_to_every_page():
    assert {*PAGES[1:]} <= {path for path, _ in links(PAGES[0])}


def test_every_option_is_in_the_manual(capsys):
    def helped(*command):
        with pytest.raises(SystemExit):
            parse_arguments([*command, "--help"])
        return capsys.readouterr().out

    commands = re.findall(r"^    (\w+)", helped(), re.MULTILINE)
    options = {*re.findall(r"(?<=[ \[])--[a-z][a-z-]+\b", "".join(map(helped, commands)))}
    assert len(options) > 50
    assert options <= {*re.findall(r"--[a-z][a-z-]+", "".join(map(prose, PAGES)))}
