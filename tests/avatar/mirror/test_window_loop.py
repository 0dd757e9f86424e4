"""The window's loop on SDL's offscreen driver, before a display that the test plays."""

import logging
import math
import shutil
import threading
from contextlib import ExitStack, closing
from types import SimpleNamespace

import numpy as np
import pygame
import pytest

from avatar.concurrency import BoundedQueue
from avatar.files import OutputFile
from avatar.hotkeys.bindings import RESERVED
from avatar.mirror import speech, window
from avatar.mirror.animation import AnimationFrame
from avatar.mirror.lesson import MirrorLesson
from avatar.mirror.view import MirrorView
from avatar.render import sdl
from avatar.render import window as surface
from avatar.resources import ASSETS
from avatar.rig import Pose
from avatar.rig.pose import CharacterInstance, Placement
from avatar.runtime import display as loop
from avatar.runtime.pipeline import FrameResult
from avatar.runtime.profiles import known_profile
from avatar.runtime.sinks.recording import RecordingSink
from avatar.scene.schema import Outputs, Scene, Speech
from avatar.sources.frame import Frame
from avatar.sources.microphone import Microphone, MicrophoneStatus
from avatar.sources.source import Source
from faces import demo
from programs import frame_times
from readings import a_face, a_reading
from sessions import a_context, a_mirror_state

STILL = AnimationFrame([CharacterInstance(0, 0, Pose(), Placement(0.5, 0.5, 0.2), portrait=1.0)])


class Display:
    """Plays a monitor and its driver, on a clock that moves only while Mien sleeps or waits.

    Where vsync is `obeyed`, a swap waits for the next refresh, of which a `covered` window gets
    one a second. `drawn` has the times at which the first window swapped.
    """

    def __init__(self, monkeypatch):
        self.rate, self.obeyed, self.covered, self.minimised = 59.94, True, False, False
        self.now, self.slept, self.drawn, self.swaps, self.interval = 0.0, 0.0, [], [], 0
        display, library = self, sdl.library()

        class Window(pygame.Window):
            def flip(self):
                display._swap(self.title)

        clock = SimpleNamespace(perf_counter=lambda: self.now, sleep=self._sleep)
        flags = library.SDL_GetWindowFlags
        for owner, name, value in (
            (window, "time", clock),
            (loop, "time", clock),
            (surface, "time", clock),
            (surface, "has_display", lambda: True),
            (pygame, "Window", Window),
            (library, "SDL_GL_SetSwapInterval", lambda count: setattr(self, "interval", count)),
            (library, "SDL_GetWindowFlags", lambda each: flags(each) | 0x40 * self.minimised),
            (library, "SDL_GetCurrentDisplayMode", self._mode),
        ):
            monkeypatch.setattr(owner, name, value)

    def _mode(self, _, mode):
        mode.refresh_rate = int(self.rate)

    def _sleep(self, seconds):
        self.now, self.slept = self.now + seconds, self.slept + seconds

    def _swap(self, title):
        if self.interval and self.obeyed:
            rate = 1 if self.covered else self.rate
            self.now = math.floor(self.now * rate + 1.000001) / rate
        self.swaps.append(title)
        if title == "Mien":
            self.drawn.append(self.now)


class Harness:
    """A view and its window."""

    def __init__(self, stack, **keys):
        outputs = Outputs(size=(64, 64), **keys.pop("outputs", {}))
        scene = Scene(**{"background": "green", "overlays": (), "outputs": outputs} | keys)
        context = a_context(scene)
        source = Source("Demo", iter(()))
        self.switcher = switcher = SimpleNamespace(
            name="demo", camera=scene.camera, source=source, microphone=Microphone()
        )
        state = a_mirror_state(context, switcher)
        self.store, self.overrides, self._stop = state.store, state.overrides, state.session.stop
        self.window = surface.open_window((64, 64), stack)
        self.speech = speech.SpeechOutput(scene.speech.voice, state.sinks.write_audio, aloud=False)
        state.characters.load(scene.characters)
        self.view = MirrorView(state, self.speech)
        state.sinks.open("frames", context)
        self.recording = state.sinks.find(RecordingSink)
        mirror = window.MirrorWindow(self.window, self.view, state)
        self.mirror = stack.enter_context(closing(mirror))
        self._loop = loop.DisplayLoop(state.session, self.view, mirror, state.sinks, self._update)

    def run(self, until):
        """AnimationFrame one reading, and no more, until the condition holds."""
        self._until, done = until, threading.Event()
        self._stop.clear()
        results = BoundedQueue()
        results.fill(self._one_result(done))
        self._loop.run(results)
        done.set()

    def _update(self, _):
        if self._until():
            self._stop.set()
        self.store.update(self.view.prepare)

    def press(self, key, unicode=""):
        pygame.event.post(pygame.event.Event(pygame.KEYDOWN, key=key, unicode=unicode, mod=0))

    def portrait(self):
        self.view._characters.stage.draw(STILL.instances, self.view.canvas)
        return self.view.canvas.read().tolist()

    def caption(self):
        return self.speech.caption(self.store.scene.speech)

    def _one_result(self, done):
        yield FrameResult(a_reading(a_face()))
        done.wait()


@pytest.fixture
def display(monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "offscreen")
    pygame.display.init()
    yield Display(monkeypatch)
    pygame.display.quit()


@pytest.fixture
def stack(display):
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def harness(stack):
    return Harness(stack)


@pytest.mark.parametrize("clean", [False, True])
def test_a_listening_microphone_is_shown_to_all_but_a_clean_output(stack, clean):
    harness = Harness(stack, notices=False, outputs={"clean": clean})

    def shown(status):
        harness.switcher.microphone = SimpleNamespace(status=status, level=0.5)
        harness.view.canvas.clear()
        harness.mirror.present(None, 0)
        return harness.view.canvas.read().any()

    assert shown(MicrophoneStatus("Yeti")) != clean
    assert not shown(MicrophoneStatus(fault="no microphone was found"))
    assert not shown(MicrophoneStatus())


@pytest.mark.parametrize("rate", [59.94, 60.05, 143.9])
def test_with_vsync_it_draws_at_every_refresh_and_never_sleeps(harness, display, rate):
    display.rate = rate
    harness.run(lambda: len(display.drawn) == 29)
    assert display.drawn == pytest.approx([n / rate for n in range(1, 31)])
    assert display.slept == 0


def test_where_vsync_is_ignored_it_keeps_the_rate_and_records_at_thirty(harness, display, tmp_path):
    display.rate, display.obeyed = 89.9, False
    harness.recording.start(OutputFile(tmp_path / "a.mp4"))
    harness.run(lambda: len(display.drawn) == 18)
    harness.recording.close()
    assert display.drawn == pytest.approx([n / 90 for n in range(19)])
    assert frame_times(tmp_path / "a.mp4") == pytest.approx([n / 30 for n in range(7)], abs=1e-3)


def test_a_minimised_window_neither_waits_nor_spins_and_records(harness, display, tmp_path):
    display.minimised = display.covered = True
    harness.recording.start(OutputFile(tmp_path / "a.mp4"))
    harness.run(lambda: len(display.drawn) == 9)
    harness.recording.close()
    assert display.drawn == pytest.approx([n / 30 for n in range(10)])
    assert len(frame_times(tmp_path / "a.mp4")) == 10


def test_a_covered_window_gives_up_vsync_until_it_is_seen_again(harness, display):
    display.covered = True
    harness.run(lambda: len(display.drawn) == 20)
    assert display.now < 3.5
    display.covered = False
    pygame.event.post(pygame.event.Event(pygame.WINDOWEXPOSED, window=harness.window._window))
    harness.run(lambda: True)
    assert display.interval == 1


def test_a_second_window_does_not_halve_the_rate(stack, display):
    harness = Harness(stack, outputs={"clean": True})
    harness.press(pygame.K_p)
    harness.run(lambda: len(display.drawn) == 19)
    assert display.drawn == pytest.approx([n / display.rate for n in range(1, 21)])
    assert 9 <= display.swaps.count("Mien controls") <= 12


@pytest.mark.parametrize("pixels", [(128, 128), (200, 50), (40, 90)])
def test_a_clean_recording_has_no_bars_whatever_the_windows_shape(stack, monkeypatch, pixels):
    harness, written = Harness(stack, outputs={"clean": True}), []
    exact = np.array(harness.portrait())
    box = harness.view._characters.stage.face_box(STILL.instances[0], (64, 64))
    monkeypatch.setattr(surface.Window, "pixels", pixels)
    monkeypatch.setattr(RecordingSink, "active", True)
    monkeypatch.setattr(harness.view._animator, "update", lambda *_: STILL)
    harness.recording.write = lambda frame: written.append(
        (harness.view.output.read(), frame.faces)
    )
    harness.run(lambda: written)
    picture, (face,) = written[0]
    assert picture[0, [0, -1]].tolist() == [[0, 255, 0]] * 2
    assert np.abs(picture - exact).mean() < 8
    assert face.box == pytest.approx(box, abs=1)


def test_an_edit_can_make_the_output_clean_but_cannot_undo_that(stack):
    harness = Harness(stack, overlays=("inset",))
    harness.view.draw(result := FrameResult(a_reading(a_face())), 0)
    assert harness.view.canvas.read()[3, 3].tolist() != [0, 255, 0]
    harness.press(pygame.K_p)
    for clean in (True, False):
        harness.store.change(outputs={"clean": clean})
        harness.run(lambda: True)
        harness.view.draw(result, 0)
        assert harness.view.canvas.read()[3, 3].tolist() == [0, 255, 0]
        assert harness.mirror._panel is None


@pytest.mark.parametrize(("captions", "withheld"), [("auto", "Hi"), ("always", "")])
def test_a_clean_output_has_captions_only_if_its_scene_insists(
    stack, monkeypatch, captions, withheld
):
    monkeypatch.setattr(speech, "has_piper", lambda: False)
    harness, drawn = Harness(stack, outputs={"clean": True}, speech=Speech(captions=captions)), []
    harness.view._captions.draw = lambda caption, *_, **__: drawn.append(caption)
    harness.overrides.lines.append("Hi")
    harness.run(harness.caption)
    assert (harness.view.withheld, "Hi" in drawn) == (withheld, not withheld)


def test_a_dropped_file_replaces_the_character_unless_it_is_broken(harness, tmp_path, caplog):
    def drop(path, until):
        pygame.event.post(pygame.event.Event(pygame.DROPFILE, file=str(path)))
        harness.run(until)
        return harness.portrait()

    caplog.set_level(logging.INFO, "avatar")
    harness.run(lambda: True)
    walter, stage = harness.portrait(), harness.view._characters.stage
    (tmp_path / "broken.vrm").write_bytes(b"glTF and no more")
    assert drop(tmp_path / "broken.vrm", lambda: caplog.messages) == walter
    assert len(caplog.messages) == 1
    assert "broken.vrm" in caplog.messages[0]
    assert harness.store.scene.character == "walter"

    good = shutil.copy(ASSETS / "characters" / "maxine.glb", tmp_path / "mine.glb")
    assert drop(good, lambda: harness.view._characters.stage is not stage) != walter
    assert "52 ARKit shapes" in caplog.messages[1]


def test_m_goes_on_to_a_companion_who_is_captioned_without_piper(
    harness, display, monkeypatch, caplog
):
    monkeypatch.setattr(speech, "has_piper", lambda: False)
    for _ in range(2):
        harness.press(pygame.K_m, "m")
    harness.run(lambda: harness.caption() or display.now > 30)
    assert (harness.store.scene.behaviour, harness.caption()) == ("companion", "Hello there!")
    assert "Piper is not installed" in caplog.text


def test_lines_that_are_asked_for_are_said_in_turn(harness, display, monkeypatch):
    monkeypatch.setattr(speech, "has_piper", lambda: False)
    harness.overrides.lines.extend(["Hi", "Bye"])
    said = {}
    harness.run(lambda: said.setdefault(harness.caption()) or "Bye" in said or display.now > 30)
    assert list(said) == ["", "Hi", "Bye"]


def test_a_lesson_in_the_mirror_is_saved_and_used_at_once(monkeypatch, tmp_path):
    monkeypatch.setattr("avatar.runtime.profiles.user_data_path", lambda *_, **__: tmp_path)
    state = a_mirror_state(a_context(Scene()))
    store, overrides, reader, seconds = state.store, state.overrides, state.reader, 0.0
    lesson = MirrorLesson(state)
    lesson.begin("Ada")
    while lesson.current:
        if overrides.emotion not in (None, "neutral", "joy"):
            lesson.handle(pygame.event.Event(pygame.KEYDOWN, key=pygame.K_SPACE))
            continue
        seconds += 0.25
        reading = reader.read(Frame(demo("joy" if overrides.emotion == "joy" else "rest"), seconds))
        lesson.receive(FrameResult(reading, measurement=reader.measurement()))
    store.update()
    assert "joy" in known_profile("Ada").taught()
    assert (store.scene.tracking.person, overrides.emotion) == ("Ada", None)
    reader.configure(store.scene.tracking, still=False, live=False)
    after = reader.read(Frame(demo("rest"), seconds + 1))
    assert ([each.kind for each in after.events], after.faces[0].id) == (["leave"], 2)
    assert reader._perceiver.profile().lessons


def test_no_hotkey_can_take_a_key_of_the_window(harness):
    labels = {key.label for key in (*harness.mirror.keys, *harness.mirror._clean_keys)}
    assert labels - {"?", "Esc"} <= {*map(str, RESERVED)}
