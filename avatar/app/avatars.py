"""Loading the characters that a user asks for, at the start or while the mirror runs."""

import logging
import os
from collections.abc import Generator, Sequence

from avatar.mailbox import Mailbox
from avatar.rig import Character, character_names, load_character, report

log = logging.getLogger(__name__)

_Version = tuple[str, float]


def load_reporting(name_or_path: str) -> Character:
    """Load a character, and say what was found in it unless it is one of Mien's own."""
    character = load_character(name_or_path)
    if name_or_path not in character_names():
        log.info("%s", report(character))
    return character


class Wardrobe:
    """Holds a cast, and loads the next on another thread so that the picture goes on meanwhile."""

    def __init__(self, names: Sequence[str]) -> None:
        self._held = {each: load_reporting(each[0]) for each in map(_version, names)}
        self._loading: Mailbox[dict[_Version, Character]] | None = None

    @property
    def worn(self) -> list[Character]:
        """The cast that was last asked for."""
        return list(self._held.values())

    def cast(self, names: Sequence[str]) -> list[Character] | None:
        """The characters, or None until they are loaded. A broken one raises its `MienError`."""
        if self._loading:
            loading, self._loading = self._loading, None
            if (loaded := loading.take(0)) is None:
                self._loading = loading
                return None
            self._held |= loaded
        wanted = [_version(name) for name in names]
        if missing := [each for each in wanted if each not in self._held]:
            self._loading = Mailbox()
            self._loading.fill(_loaded(missing))
            return None
        self._held = {each: self._held[each] for each in wanted}
        return self.worn


def _version(name: str) -> _Version:
    """A file that has been saved again is loaded again."""
    try:
        return name, os.path.getmtime(name)  # noqa: PTH204 (any text may come)
    except (OSError, ValueError):
        return name, 0.0


def _loaded(versions: list[_Version]) -> Generator[dict[_Version, Character]]:
    yield {each: load_reporting(each[0]) for each in versions}
