"""The sound device."""

import pygame

from avatar.behaviour.speech.utterance import SAMPLE_RATE, Sound
from avatar.chatter import without_lines
from avatar.errors import MienError


class Loudspeaker:
    """The default device. With none, making one raises `MienError`."""

    def __init__(self) -> None:
        try:
            # With no card, ALSA writes a page about it straight to standard error.
            with without_lines(b"ALSA"):
                pygame.mixer.init(SAMPLE_RATE, size=-16, channels=1, allowedchanges=0)
        except pygame.error as error:
            raise MienError("no sound device was found") from error

    def play(self, sound: Sound) -> None:
        """Start the sound, and return at once."""
        pygame.mixer.Sound(buffer=sound.tobytes()).play()

    def close(self) -> None:
        """Let go of the device."""
        pygame.mixer.quit()
