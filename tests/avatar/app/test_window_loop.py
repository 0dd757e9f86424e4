"""The window's loop in a hidden context, with events posted as SDL posts them."""

import logging
import shutil
import threading
from contextlib import closing
from types import SimpleNamespace

import pygame
import pytest

from avatar.app import speaking, window
from avatar.app.arguments import parse_arguments
from avatar.app.mirror.pipeline import Sight
from avatar.app.mirror.view import View
from avatar.app.perceiving import Reader
from avatar.app.scene.schema import Outputs, Scene
from avatar.mailbox import Mailbox
from avatar.render.context import close_context, open_context
from avatar.resources import ASSETS
from avatar.rig import Pose, load_character
from avatar.video.recorder import Recorder
from programs import frame_times
from readings import a_face, a_reading


class Rig:
    """A view and its window, on a clock that moves only when the loop sleeps."""

    def __init__(self, monkeypatch):
        scene = Scene(background="green", overlays=(), outputs=Outputs(size=(64, 64)))
        self.speaking = speaking.Speaking(scene, aloud=False)
        self.view = View(load_character("walter"), scene, "", self.speaking)
        self.now, self.drawn = 0.0, []
        clock = SimpleNamespace(perf_counter=lambda: self.now, sleep=self._sleep)
        monkeypatch.setattr(window, "time", clock)
        monkeypatch.setattr(pygame.display, "flip", self._flip)

    def run(self, until, recorder=None):
        """Show one reading, and no more, until the condition holds."""
        self._until, self._stop = until, threading.Event()
        mailbox = Mailbox()
        mailbox.fill(self._one_sight())
        reader = Reader(parse_arguments([]))
        window.Window(self.view, reader, self._stop).run(mailbox, recorder)

    def portrait(self):
        self.view._stage.draw(Pose(), self.view.canvas)
        return self.view.canvas.read().tolist()

    def _one_sight(self):
        yield Sight(a_reading(a_face()), None)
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
    with closing(Recorder(tmp_path / "a.mp4", (64, 64))) as recorder:
        rig.run(lambda: len(rig.drawn) == 19, recorder)
    assert rig.drawn == pytest.approx([n / 90 for n in range(19)])
    assert frame_times(recorder.path) == pytest.approx([n / 30 for n in range(7)], abs=1e-3)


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

    good = shutil.copy(ASSETS / "characters" / "maxine.glb", tmp_path / "mine.glb")
    assert drop(good, lambda: rig.view._stage is not stage) != walter
    assert "52 ARKit shapes" in caplog.messages[1]


def test_m_goes_on_to_a_companion_who_is_captioned_without_piper(rig, monkeypatch, caplog):
    monkeypatch.setattr(speaking, "has_piper", lambda: False)
    for _ in range(2):
        pygame.event.post(pygame.event.Event(pygame.KEYDOWN, key=pygame.K_m, unicode="m"))
    rig.run(lambda: rig.speaking.caption or rig.now > 30)
    assert (rig.view.behaviour, rig.speaking.caption) == ("companion", "Hello there!")
    assert "Piper is not installed" in caplog.text
