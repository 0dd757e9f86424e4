"""The window's loop in a hidden context, with events posted as SDL posts them."""

import logging
import shutil
import threading
from types import SimpleNamespace

import pygame
import pytest

from avatar.app.avatars import Wardrobe
from avatar.app.mirror import speaking, window
from avatar.app.mirror.desk import Desk
from avatar.app.mirror.pipeline import Sight
from avatar.app.mirror.recording import Recording
from avatar.app.mirror.running import Running
from avatar.app.mirror.tuition import Tuition
from avatar.app.mirror.view import View
from avatar.app.people import known_profile
from avatar.app.perceiving import Reader
from avatar.app.scene.schema import Outputs, Scene
from avatar.mailbox import Mailbox
from avatar.render.context import close_context, open_context
from avatar.resources import ASSETS
from avatar.rig import Pose
from avatar.sources.frame import Frame
from faces import demo
from programs import frame_times
from readings import a_face, a_reading


class Rig:
    """A view and its window, on a clock that moves only when the loop sleeps."""

    def __init__(self, monkeypatch):
        scene = Scene(background="green", overlays=(), outputs=Outputs(size=(64, 64)))
        self.desk = Desk(scene)
        self.speaking = speaking.Speaking(scene.speech.voice, aloud=False)
        self.view = View(self.desk, Wardrobe(scene.characters), self.speaking)
        self.recording = Recording(self.desk, self.view.canvas, None, live=False)
        self.now, self.drawn = 0.0, []
        clock = SimpleNamespace(perf_counter=lambda: self.now, sleep=self._sleep)
        monkeypatch.setattr(window, "time", clock)
        monkeypatch.setattr(pygame.display, "flip", self._flip)

    def run(self, until):
        """Show one reading, and no more, until the condition holds."""
        self._until, self._stop = until, threading.Event()
        mailbox = Mailbox()
        mailbox.fill(self._one_sight())
        running = Running(self.desk, None, Reader(self.desk.scene.tracking), None, None, self._stop)
        window.Window(running, self.view, self.recording).run(mailbox)

    def portrait(self):
        self.view._stage.draw(Pose(), self.view.canvas)
        return self.view.canvas.read().tolist()

    def caption(self):
        return self.speaking.caption(self.desk.scene.speech)

    def _one_sight(self):
        yield Sight(a_reading(a_face()))
        self._stop.wait()

    def _sleep(self, seconds):
        self.now += seconds

    def _flip(self):
        self.drawn.append(self.now)
        if self._until():
            self._stop.set()


@pytest.fixture
def rig(monkeypatch):
    open_context((64, 64), visible=False)
    yield Rig(monkeypatch)
    close_context()


def test_it_draws_at_the_displays_rate_and_records_at_thirty(rig, monkeypatch, tmp_path):
    monkeypatch.setattr(pygame.display, "get_current_refresh_rate", lambda: 90)
    rig.recording.start(tmp_path / "a.mp4")
    rig.run(lambda: len(rig.drawn) == 19)
    rig.recording.close()
    assert rig.drawn == pytest.approx([n / 90 for n in range(19)])
    assert frame_times(tmp_path / "a.mp4") == pytest.approx([n / 30 for n in range(7)], abs=1e-3)


def test_a_dropped_file_replaces_the_character_unless_it_is_broken(rig, tmp_path, caplog):
    def drop(path, until):
        pygame.event.post(pygame.event.Event(pygame.DROPFILE, file=str(path)))
        rig.run(until)
        return rig.portrait()

    caplog.set_level(logging.INFO, "avatar")
    rig.run(lambda: True)
    walter, stage = rig.portrait(), rig.view._stage
    (tmp_path / "broken.vrm").write_bytes(b"glTF and no more")
    assert drop(tmp_path / "broken.vrm", lambda: caplog.messages) == walter
    assert len(caplog.messages) == 1
    assert "broken.vrm" in caplog.messages[0]
    assert rig.desk.scene.character == "walter"

    good = shutil.copy(ASSETS / "characters" / "maxine.glb", tmp_path / "mine.glb")
    assert drop(good, lambda: rig.view._stage is not stage) != walter
    assert "52 ARKit shapes" in caplog.messages[1]


def test_m_goes_on_to_a_companion_who_is_captioned_without_piper(rig, monkeypatch, caplog):
    monkeypatch.setattr(speaking, "has_piper", lambda: False)
    for _ in range(2):
        pygame.event.post(pygame.event.Event(pygame.KEYDOWN, key=pygame.K_m, unicode="m"))
    rig.run(lambda: rig.caption() or rig.now > 30)
    assert (rig.desk.scene.behaviour, rig.caption()) == ("companion", "Hello there!")
    assert "Piper is not installed" in caplog.text


def test_lines_that_are_asked_for_are_said_in_turn(rig, monkeypatch):
    monkeypatch.setattr(speaking, "has_piper", lambda: False)
    rig.desk.lines.extend(["Hi", "Bye"])
    said = {}
    rig.run(lambda: said.setdefault(rig.caption()) or "Bye" in said or rig.now > 30)
    assert list(said) == ["", "Hi", "Bye"]


def test_a_lesson_in_the_mirror_is_saved_and_used_at_once(monkeypatch, tmp_path):
    monkeypatch.setattr("avatar.app.people.user_data_path", lambda *_, **__: tmp_path)
    desk = Desk(Scene())
    reader, seconds = Reader(desk.scene.tracking), 0.0
    tuition = Tuition(desk, reader)
    tuition.begin("Ada")
    while tuition.walk:
        if desk.emotion not in (None, "neutral", "joy"):
            tuition.handle(pygame.event.Event(pygame.KEYDOWN, key=pygame.K_SPACE))
            continue
        seconds += 0.25
        reading = reader.read(Frame(demo("joy" if desk.emotion == "joy" else "rest"), seconds))
        tuition.see(Sight(reading, face=reader.measurement()))
    desk.tick()
    assert "joy" in known_profile("Ada").taught()
    assert (desk.scene.tracking.person, desk.emotion) == ("Ada", None)
    reader.follow(desk.scene.tracking, still=False, live=False)
    after = reader.read(Frame(demo("rest"), seconds + 1))
    assert ([each.kind for each in after.events], after.faces[0].id) == (["leave"], 2)
    assert reader._perceiver.profile().lessons
