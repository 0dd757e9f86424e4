"""A sound file in the window, heard through a real sound server."""

import time
from contextlib import closing
from types import SimpleNamespace

import numpy as np
import pygame
from scipy.io import wavfile

from avatar.mirror.loudspeaker import Loudspeaker
from avatar.mirror.speech import AudioDevice
from avatar.sources.frame import NO_IMAGE, Frame
from avatar.sources.microphone import Microphone
from avatar.sources.sound import Sound
from programs import wait_for
from sound_server import sound_server


def test_the_window_plays_a_sound_file_aloud(desktop, tmp_path, monkeypatch):
    wavfile.write(sound := tmp_path / "hum.wav", 16_000, np.full(16_000, 0.25, np.float32))

    def hums():
        heard = room.read(time.perf_counter())
        return any(np.count_nonzero(abs(each.samples - 0.25) < 0.01) > 100 for each in heard)

    with sound_server() as server, closing(Microphone()) as room:
        for name, value in server.environment.items():
            monkeypatch.setenv(name, value)
        server.plug("Room")
        server.pactl("set-default-sink", server.sink("Room"))
        room.select("Room")
        settings = server.environment | {"SDL_AUDIODRIVER": "pulseaudio"}
        with desktop.mirror(sound, size="160x120", **settings) as run:
            wait_for(hums)
            desktop.xdotool("key", "q")
            assert run.wait(60) == 0


def test_speech_and_the_game_can_start_while_a_sound_file_plays(monkeypatch):
    monkeypatch.setenv("SDL_AUDIODRIVER", "dummy")
    first = Frame(NO_IMAGE, 0.0, sound=(Sound(np.zeros((160, 1), np.float32), 16_000, 0.0),))
    speaker = Loudspeaker(SimpleNamespace(is_sound=True, primed=SimpleNamespace(first=first)))
    speaker.prepare()
    with closing(AudioDevice()) as device, closing(speaker):
        device.play(np.ones(480_000, np.int16))
        assert pygame.mixer.get_busy()
