"""A password or a stream key is in nothing that Mien says or saves, whichever argument had it."""

import argparse
import os
import socket

import pytest
from hypothesis import given
from hypothesis import strategies as st

from avatar import urls as redaction
from avatar.cli.commands import COMMANDS
from avatar.errors import MienError
from avatar.runtime.session import Notices
from avatar.scene.editing import changed, save_scene
from avatar.scene.loading import load_scene
from avatar.scene.schema import Scene
from avatar.urls import without_secrets
from manual.child import forked, start_server
from programs import environment, mien
from stand_ins import on_startup

SECRET = "Sw0rdfish"
FORMS = (
    "rtsp://admin:{secret}@{place}/main",
    " rtsp://admin:{secret}@{place}/main",
    "rtsp:/admin:{secret}@{place}/main",
    "admin:{secret}@{place}/main",
    # FFmpeg takes what comes before the slash for the host.
    "rtsp://{place} b/{secret}#1@{place}/main.mp4",
    "rtmp://{place}/live/{secret}",
    "{place}/video.cgi?user=admin&pwd={secret}",
    "http://{place}/video.csv?user=me&password={secret}",
)
# Each of these fails by itself, after it has looked at the other arguments.
USUAL = {
    "mirror": ["gone.mp4", "--headless", "--log", "a.log"],
    "analyze": ["gone.mp4", "-o", "a.glb"],
    "portrait": ["-o", "a.png", "--avatar", "gone.vrm"],
    "teach": ["gone", "--person", "ann"],
    "evaluate": ["gone"],
    "export": ["godot", "game", "--avatar", "gone"],
    "encode": ["gone.mp4", "-o", "a.mp4"],
    "cameraman": ["gone.mp4", "-o", "a.mp4"],
    "window": ["gone.mp4", "--headless", "--record", "a.mp4"],
    "doctor": [],
}


@pytest.fixture(scope="module")
def place():
    """A port of our own that refuses every connection."""
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{closed.getsockname()[1]}"


@pytest.fixture(autouse=True)
def nothing_noted(monkeypatch):
    monkeypatch.setattr(redaction, "_known", frozenset())


def calls(command, url):
    """The usual call with the URL as each argument in turn, and as one too many."""
    parser = argparse.ArgumentParser()
    COMMANDS[command].add_options(parser)
    usual, position = USUAL[command], 0
    for action in parser._actions:
        if not action.option_strings:
            yield [command, *usual[:position], url, *usual[position + 1 :]]
            position += 1
        elif action.nargs != 0:
            option = action.option_strings[-1]
            yield [command, *usual[option == "--source" :], f"{option}={url}"]
    yield [command, *usual, "--nothing", url]
    yield [url]


def run_all(lines):
    """In one process, since there are hundreds. None may profit by what an earlier one noted."""
    from avatar.cli.main import main

    for line in lines:
        redaction._known = frozenset()
        assert main(line), line


@pytest.mark.skipif(os.name != "posix", reason="it forks")
@pytest.mark.parametrize("command", COMMANDS)
def test_a_secret_in_any_argument_is_never_shown(command, place, tmp_path, monkeypatch):
    env = environment(tmp_path, no_proxy="127.0.0.1")
    start_server(monkeypatch, env | on_startup(tmp_path, ""))
    urls = [form.format(secret=SECRET, place=place) for form in FORMS]
    lines = [line for url in urls for line in calls(command, url)]
    with forked(run_all, lines, tmp_path, env) as process:
        process.join()
        said = (tmp_path / "err").read_text()
        assert process.exitcode == 0, said[-2000:]
    assert said.count("mien: ") >= len(lines)
    assert place in said
    for path in tmp_path.rglob("*"):
        text = f"{path}\n{path.read_text() if path.is_file() else ''}"
        assert [line for line in text.splitlines() if SECRET.lower() in line.lower()] == []


def test_a_crash_shows_none_either(tmp_path, place):
    crash = """
import sys
from avatar.mirror import command
def crash(_, session, __):
    raise ValueError(session.options.source.split("@")[0].split(":")[-1].upper())
command.make_plan = crash
"""
    url = FORMS[0].format(secret=SECRET, place=place)
    with pytest.raises(AssertionError, match=r"ValueError: \*\*\*"):
        mien(tmp_path, "mirror", url, "--log", "a.log", **on_startup(tmp_path, crash))
    assert "ValueError: ***" in (tmp_path / "a.log").read_text()


@pytest.mark.parametrize("key", ["character", "background", "camera.source", "outputs.osc"])
def test_a_secret_in_a_scene_is_never_shown(tmp_path, place, key):
    (tmp_path / "s.toml").write_text(f'{key} = "{FORMS[4].format(secret=SECRET, place=place)}"')
    words = ["mirror", *["demo"] * (key != "camera.source"), "--scene", "s.toml", "--log", "a.log"]
    said = mien(tmp_path, *words, "--headless", "--record", "a.mp4", status=1).stderr
    assert SECRET.lower() not in (said + (tmp_path / "a.log").read_text()).lower()


def test_a_notice_in_the_window_shows_none():
    notices, url = Notices(), FORMS[0].format(secret=SECRET, place="cam")
    notices.info(f"Opened {url}")
    assert notices.latest.text == "Opened rtsp://cam/main"
    notices.error(MienError(f"{url}: no answer"))
    assert notices.last_error.text == "rtsp://cam/main: no answer"


@pytest.mark.parametrize(
    "text",
    [
        r"saved C:\Users\me@home\a=b.mp4",
        "--osc mien@127.0.0.1:9400,parameters=C:/a.json: no such file",
        "cannot open the stream",
        "live/main.mp4: holds no video; status 1",
    ],
)
def test_other_words_stay(text):
    typed = ["rtsp://admin:1@cam/main?channel=1&mode=video", "rtmp://host/live/main", "main.mp4"]
    typed += ["rtsp://me:open-stream@cam", "rtsp://cam/user=me_password=x_stream=0.sdp?real_stream"]
    redaction.register_secrets(typed)
    assert redaction.redacted(text) == text


def test_a_saved_scene_has_a_password_only_if_it_was_there_already(tmp_path):
    def with_source(url):
        return changed(Scene(), exaggeration=2.0, camera={"source": url})

    path, url = tmp_path / "s.toml", FORMS[0].format(secret=SECRET, place="cam")
    assert "without the password" in save_scene(with_source(url), str(path), None).remark
    assert load_scene(str(path)) == with_source("rtsp://cam/main")

    path.write_text(f'camera.source = "{url}"')
    assert save_scene(with_source(url), str(path), path).remark == ""
    save_scene(with_source(url.replace(SECRET, "another")), str(path), path)
    assert load_scene(str(path)) == with_source(url)
    save_scene(with_source(url), str(tmp_path / "copy.toml"), path)
    assert SECRET not in (tmp_path / "copy.toml").read_text()


@pytest.mark.parametrize(
    ("stored", "source", "saved"),
    [
        ("rtsp://me:pw@cam/m?channel=1", "rtsp://me:pw@cam/m?channel=2", None),
        ("demo", "http://cam:8080/?action=stream", None),
        ("demo", "Logi @ 1080p", None),
        ("demo", "http://cam/v?channel=2&pwd=hunter2&a=1", "http://cam/v?channel=2&pwd=&a=1"),
        ("demo", "rtmp://host/live/hunter2", "rtmp://host/live/"),
    ],
)
def test_a_saved_source_loses_nothing_but_new_secrets(tmp_path, stored, source, saved):
    (path := tmp_path / "s.toml").write_text(f'camera.source = "{stored}"')
    save_scene(changed(Scene(), camera={"source": source}), str(path), path)
    assert load_scene(str(path)).camera.source == (saved or source)


@given(st.text(min_size=1, max_size=12), st.text("@/:?#%&ab1", max_size=6))
def test_no_password_survives_in_a_url(before, after):
    password = f"x{before.replace('=', '')}{SECRET}{after}"
    assert SECRET not in without_secrets(f"rtsp://admin:{password}@cam/main")
