from contextlib import ExitStack

import pytest

from avatar.cli.main import parse_arguments
from avatar.errors import MienError
from avatar.mirror import plan
from avatar.runtime.session import Session
from avatar.runtime.sinks.router import SinkRouter
from avatar.scene.loading import chosen_scene
from avatar.sources.devices import CameraDevice, CameraKind


@pytest.fixture
def planned(monkeypatch, tmp_path):
    def make(line, cameras=(), display=True):
        monkeypatch.chdir(tmp_path)
        monkeypatch.setattr(plan, "list_cameras", lambda: cameras)
        monkeypatch.setattr(plan, "_has_display", lambda: display)
        options = parse_arguments(line.split())
        session = Session(options)
        stack.callback(session.close)
        make.files = session.files
        return plan.make_plan(chosen_scene(options), session, SinkRouter(session))

    with ExitStack() as stack:
        yield make


def test_plain_mien_uses_the_first_camera(planned):
    assert planned("", cameras=[CameraDevice(2, "Webcam", None)]).source == "camera"


def test_with_no_camera_it_says_so_and_plays_the_demo(planned, caplog):
    made = planned("")
    assert (made.source, made.window, made.loop, planned.files) == ("demo", True, True, [])
    assert "no camera" in caplog.text


def test_a_camera_that_mien_can_feed_counts_as_none(planned):
    obs = CameraDevice(0, "OBS Virtual Camera", None, kind=CameraKind.LOOPBACK)
    assert planned("", cameras=[obs]).source == "demo"


def test_with_no_display_either_it_records_the_demo(planned):
    made = planned("", display=False)
    assert planned.files[0].path.name.startswith("mien-demo-")
    assert not made.window


def test_a_camera_is_never_recorded_unasked(planned):
    planned("", cameras=[CameraDevice(0, "Webcam", None)], display=False)
    assert planned.files == []


@pytest.mark.parametrize(
    "line",
    ["--osc mien", "--record a.mp4", "--take a.jsonl", "--person Al", "--scene mirror", "--webcam"],
)
def test_the_demo_never_stands_in_where_an_output_is_named(planned, line):
    with pytest.raises(MienError, match="no camera"):
        planned(line)


def test_an_installation_waits_for_its_camera_and_insists_on_a_screen(planned):
    assert planned("--scene installation").source == "camera"
    with pytest.raises(MienError, match="no display"):
        planned("--scene installation", display=False)


def test_with_no_camera_a_listener_shows_the_face_that_it_is_sent(planned):
    assert planned("--listen").source == "osc"


def test_an_mp4_cannot_be_transparent(planned):
    with pytest.raises(MienError, match=r"a\.mp4: cannot be transparent; use \.mov"):
        planned("mirror demo --background transparent --record a.mp4")


def test_a_file_is_paced_only_for_someone_who_watches_or_listens(planned):
    assert planned("mirror demo --headless --osc mien").real_time
    assert not planned("mirror demo --headless --record a.mp4").real_time
    assert not planned("mirror demo --record b.mp4").loop


@pytest.mark.parametrize(
    ("options", "guest"),
    [
        ("", True),
        ("--headless --record a.mp4", True),
        ("--headless", False),
        ("--osc mien", False),
        ("--take a.jsonl", False),
        ("--background green", False),
        ("--scene mirror", False),
        ("--scene stream", False),
    ],
)
def test_only_a_picture_with_no_scene_and_no_audience_has_a_guest(planned, options, guest):
    assert plan.has_guest(planned(f"mirror demo {options}").scene) == guest


def test_with_a_microphone_and_no_camera_the_voice_alone_drives(planned):
    assert planned("--microphone --record a.mp4").source == "none"
    assert planned("mirror demo --headless --microphone").real_time
    with pytest.raises(MienError, match="needs --microphone"):
        planned("mirror none --headless")
