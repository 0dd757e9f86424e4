"""Loading the characters that a user asks for, at the start or while the mirror runs."""

import logging
import os
from collections.abc import Sequence
from typing import NamedTuple

from avatar.concurrency import BoundedQueue
from avatar.errors import MienError
from avatar.rig import Character, character_names, load_character, report

log = logging.getLogger(__name__)


class _Loaded(NamedTuple):
    mtime: float | None
    character: Character


def load_and_report(name_or_path: str) -> Character:
    """Load a character, and say what was found in it unless it is one of Mien's own."""
    character = load_character(name_or_path)
    if name_or_path not in character_names():
        log.info("%s", report(character))
    return character


class CharacterLoader:
    """Holds characters, and loads others on another thread so that drawing goes on meanwhile."""

    def __init__(self, names: Sequence[str]) -> None:
        self._loaded = {name: _load(name) for name in names}
        self._loading: BoundedQueue[_Loaded] | None = None
        self._loading_name = ""

    @property
    def characters(self) -> list[Character]:
        """Those that were last requested."""
        return [each.character for each in self._loaded.values()]

    def request(self, names: Sequence[str]) -> list[Character] | None:
        """The characters, or None until they are loaded. A broken one raises its `MienError`."""
        if self._loading and not self._poll(self._loading, names):
            return None
        for name in names:
            # One that has been saved again is loaded again, and one whose file has gone stays.
            if name not in self._loaded or _mtime(name) not in (None, self._loaded[name].mtime):
                self._loading, self._loading_name = BoundedQueue(), name
                self._loading.fill(_load(each) for each in [name])
                return None
        self._loaded = {name: self._loaded[name] for name in names}
        return self.characters

    def _poll(self, loading: BoundedQueue[_Loaded], names: Sequence[str]) -> bool:
        """Whether the loading is over."""
        name = self._loading_name
        try:
            if not (loaded := loading.take(0)):
                return False
            self._loaded[name] = loaded
        except MienError:
            self._loading = None
            if name in self._loaded:
                # A file that was saved broken must not refuse every later change.
                self._loaded[name] = self._loaded[name]._replace(mtime=_mtime(name))
            if name in names:
                raise
        self._loading = None
        return True


def _mtime(name: str) -> float | None:
    try:
        return os.path.getmtime(name)  # noqa: PTH204 (any text may come)
    except OSError, ValueError:
        return None


def _load(name: str) -> _Loaded:
    return _Loaded(_mtime(name), load_and_report(name))
