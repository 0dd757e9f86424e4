"""A, G and S in the real view and window, with readings made by hand."""

from contextlib import ExitStack, closing
from dataclasses import replace
from types import SimpleNamespace

import av
import cv2
import numpy as np
import pygame
import pytest

from avatar.behaviour.layout import Screen
from avatar.behaviour.script import GameScript
from avatar.behaviour.speech.utterance import SAMPLE_RATE
from avatar.files import OutputFile
from avatar.mirror import characters
from avatar.mirror.play import PlayKeys
from avatar.mirror.speech import SpeechOutput
from avatar.mirror.view import MirrorView
from avatar.mirror.window import MirrorWindow
from avatar.render import window as surface
from avatar.runtime.pipeline import FrameResult
from avatar.runtime.sinks.base import OutputFrame
from avatar.runtime.sinks.recording import RecordingSink
from avatar.scene.schema import Outputs, Scene
from avatar.scene.store import SceneStore
from avatar.sources.frame import Frame
from avatar.sources.microphone import Microphone
from perception.reading import Box
from programs import wait_for
from readings import a_face, a_reading
from sessions import a_context, a_mirror_state

SIZE = (160, 90)
MAGENTA = np.full((360, 640, 3), (255, 0, 255), np.uint8)
ONE, OTHER = a_face(1), replace(a_face(2), box=Box(420, 90, 80, 180))


class Mirror:
    def __init__(self, stack, size=SIZE, **keys):
        scene = Scene(outputs=Outputs(size=size), **keys)
        context = a_context(scene)._replace(own_sound=True)
        switcher = SimpleNamespace(name="demo", camera=scene.camera, microphone=Microphone())
        self.state = a_mirror_state(context, switcher)
        shown = surface.open_window(size, stack)
        speech = SpeechOutput(scene.speech.voice, self.state.sinks.write_audio, aloud=True)
        stack.callback(speech.close)
        self.loader = self.state.characters
        self.loader.load(characters.first_characters(scene))
        self.view = MirrorView(self.state, speech, repeatable=True)
        self.state.sinks.open("frames", context)
        self.window = stack.enter_context(closing(MirrorWindow(shown, self.view, self.state)))
        self.frames = 0

    def run(self, until, *faces):
        """Four frames to the second."""
        for _ in range(2000):
            if until():
                return
            self.frames += 1
            seconds = self.frames / 4
            result = FrameResult(a_reading(*faces, time=seconds), Frame(MAGENTA, seconds))
            self.view.draw(result, seconds)
            self.state.sinks.write_frame(OutputFrame(self.view.capture(), seconds, self.frames, []))
            self.window.present(result, seconds)
        pytest.fail("it never happened")


@pytest.fixture
def stack(monkeypatch, tmp_path):
    monkeypatch.setenv("SDL_VIDEODRIVER", "offscreen")
    monkeypatch.setenv("SDL_AUDIODRIVER", "none")
    monkeypatch.setattr(surface, "has_display", lambda: True)
    monkeypatch.chdir(tmp_path)
    pygame.display.init()
    with ExitStack() as stack:
        yield stack
    pygame.display.quit()


def test_the_second_character_is_loaded_only_for_a_second_person_and_g_needs_no_scene(stack):
    mirror = Mirror(stack, guest=True)
    mirror.run(lambda: mirror.frames == 3, ONE, replace(OTHER, alive=False))
    assert len(mirror.loader.characters) == len(mirror.view.face_boxes()) == 1
    mirror.run(lambda: mirror.frames == 4, ONE, OTHER)
    assert len(mirror.loader.characters) == 2
    for count in (2, 3):
        mirror.run(lambda: len(mirror.view.face_boxes()) == count, ONE, OTHER)  # noqa: B023
        settled = mirror.frames + 4
        mirror.run(lambda: mirror.frames == settled, ONE, OTHER)  # noqa: B023
        faces, cards = mirror.view.face_boxes(), mirror.view.overlays.boxes()
        assert len(cards) == 5 - count
        assert not any(a.overlap(b) for a in faces for b in (*faces, *cards) if a is not b)
        mirror.window.press("G")
    mirror.run(lambda: len(mirror.view.face_boxes()) == 2, ONE, OTHER)

    before, stage = mirror.view.canvas.read(), mirror.view._characters.stage
    mirror.window.press("A")
    mirror.state.store.update(mirror.view.prepare)
    mirror.view.draw(FrameResult(a_reading(ONE, OTHER)), mirror.frames / 4)
    assert mirror.view._characters.stage is stage
    assert (cv2.absdiff(before, mirror.view.canvas.read()) > 40).mean() > 0.05


def test_a_game_is_heard_in_a_recording_and_its_picture_is_saved_without_the_camera(
    stack, tmp_path, caplog
):
    def has_camera(bgr):
        return (bgr == MAGENTA[0, 0]).all(axis=2).any()

    mirror = Mirror(stack, game=GameScript({"joy": "Smile"}))
    recording = mirror.state.sinks.find(RecordingSink)
    recording.start(OutputFile(tmp_path / "a.mkv"))
    mirror.run(lambda: mirror.frames == 1, ONE)
    assert has_camera(mirror.view.canvas.read())
    mirror.run(lambda: mirror.view.picture, ONE)
    recording.close()
    assert not list(tmp_path.glob("*.png"))
    mirror.window.press("S")
    mirror.window.present(None, 0.0)
    (saved,) = (cv2.imread(str(path)) for path in tmp_path.glob("*.png"))
    assert not has_camera(saved)
    assert saved[0].min() > 230 > saved[45, 5].max()
    with av.open(tmp_path / "a.mkv") as file:
        sound = np.hstack([each.to_ndarray()[0] for each in file.decode(audio=0)])
    assert abs(sound[: SAMPLE_RATE // 2]).max() < 0.01 < 0.2 < abs(sound).max()
    assert sum("no sound device" in message for message in caplog.messages) == 1


@pytest.mark.parametrize(("size", "centred"), [(SIZE, True), ((120, 120), False)])
def test_the_portrait_makes_way_for_the_cards_only_where_it_must(stack, size, centred):
    mirror = Mirror(stack, size)
    mirror.run(lambda: mirror.frames == 5, ONE)
    (face,), cards = mirror.view.face_boxes(), mirror.view.overlays.boxes()
    assert [face.overlap(card) for card in cards] == [0, 0, 0]
    assert (abs(face.x + face.width / 2 - size[0] / 2) < 0.5) == centred


def test_a_repeatable_view_shuffles_the_game_the_same_way(stack):
    def marks(view):
        view.toggle_game()
        frames = [view._animator.update(None, None, time, Screen(SIZE)) for time in (0, 1)]
        return frames[-1].board.marks

    mirror = Mirror(stack)
    assert marks(mirror.view) == marks(MirrorView(mirror.state, None, repeatable=True))


def test_a_green_character_that_joins_a_keyed_scene_is_warned_of_once(stack, caplog, monkeypatch):
    mirror = Mirror(stack, background="green")
    store = mirror.state.store
    monkeypatch.setattr(characters, "green_share", lambda _: 1.0)
    for keys in ({"tracking": {"faces": 2}}, {"exaggeration": 1.5}):
        store.change(**keys)
        wait_for(lambda: store.update(mirror.view.prepare) or store.requested is store.scene)
        assert sum("partly green" in message for message in caplog.messages) == 1


def test_a_goes_round_miens_characters_and_the_users_own_and_turns_the_cast():
    store = SceneStore(Scene(character="me.vrm", cast=("maxine", "walter")), pytest.fail)
    keys, seen = PlayKeys(store, list), []
    for _ in range(3):
        keys.character.action()
        seen.append((store.requested.character, store.requested.cast[0]))
    assert seen == [("maxine", "walter"), ("walter", "maxine"), ("me.vrm", "walter")]
