"""The sound device."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pygame

from avatar.behaviour.speech.utterance import SAMPLE_RATE, Sound
from avatar.errors import MienError

_STDERR = 2


class Loudspeaker:
    """The default device. With none, making one raises `MienError`."""

    def __init__(self) -> None:
        try:
            with _hushed():
                pygame.mixer.init(SAMPLE_RATE, size=-16, channels=1, allowedchanges=0)
        except pygame.error as error:
            raise MienError("no sound device was found") from error

    def play(self, sound: Sound) -> None:
        """Start the sound, and return at once."""
        pygame.mixer.Sound(buffer=sound.tobytes()).play()

    def close(self) -> None:
        """Let go of the device."""
        pygame.mixer.quit()


@contextmanager
def _hushed() -> Iterator[None]:
    """With no card, ALSA writes a page about it straight to standard error."""
    kept = os.dup(_STDERR)
    try:
        with Path(os.devnull).open("wb") as nowhere:
            os.dup2(nowhere.fileno(), _STDERR)
        yield
    finally:
        os.dup2(kept, _STDERR)
        os.close(kept)
