"""Loading the character that a user asks for, at the start or while the mirror runs."""

import logging
from collections.abc import Generator

from avatar.mailbox import Mailbox
from avatar.rig import Character, character_names, load_character, report

log = logging.getLogger(__name__)


def load_reporting(name_or_path: str) -> Character:
    """Load a character, and say what was found in it unless it is one of Mien's own."""
    character = load_character(name_or_path)
    if name_or_path not in character_names():
        log.info("%s", report(character))
    return character


class Wardrobe:
    """Loads files one at a time on another thread, so that the picture goes on meanwhile."""

    def __init__(self) -> None:
        self._loading: Mailbox[Character] | None = None
        self._wanted: str | None = None

    def ask_for(self, path: str) -> None:
        """Load this next, in place of any file that is still waiting its turn."""
        self._wanted = path

    def take(self) -> Character | None:
        """A character that has become ready. Raises the `MienError` of one that is broken."""
        if self._wanted is not None and (self._loading is None or self._loading.finished):
            self._loading = Mailbox()
            self._loading.fill(_loaded(self._wanted))
            self._wanted = None
        return self._loading.take(0) if self._loading else None


def _loaded(path: str) -> Generator[Character]:
    yield load_reporting(path)
