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
    saved: float | None
    character: Character


def load_and_report(name_or_path: str) -> Character:
    """Load a character, and say what was found in it unless it is one of Mien's own."""
    character = load_character(name_or_path)
    if name_or_path not in character_names():
        log.info("%s", report(character))
    return character


class CharacterLoader:
    """Holds a cast, and loads the next on another thread so that the picture goes on meanwhile."""

    def __init__(self, names: Sequence[str]) -> None:
        self._held = {name: _load(name) for name in names}
        self._loading: BoundedQueue[_Loaded] | None = None
        self._awaited = ""

    @property
    def worn(self) -> list[Character]:
        """The cast that was last asked for."""
        return [each.character for each in self._held.values()]

    def cast(self, names: Sequence[str]) -> list[Character] | None:
        """The characters, or None until they are loaded. A broken one raises its `MienError`."""
        if self._loading and not self._collect(self._loading, names):
            return None
        for name in names:
            # One that has been saved again is loaded again, and one whose file has gone stays.
            if name not in self._held or _saved(name) not in (None, self._held[name].saved):
                self._loading, self._awaited = BoundedQueue(), name
                self._loading.fill(_load(each) for each in [name])
                return None
        self._held = {name: self._held[name] for name in names}
        return self.worn

    def _collect(self, loading: BoundedQueue[_Loaded], names: Sequence[str]) -> bool:
        """Whether the loading is over."""
        name = self._awaited
        try:
            if not (outfit := loading.take(0)):
                return False
            self._held[name] = outfit
        except MienError:
            self._loading = None
            if name in self._held:
                # A file that was saved broken must not refuse every later change.
                self._held[name] = self._held[name]._replace(saved=_saved(name))
            if name in names:
                raise
        self._loading = None
        return True


def _saved(name: str) -> float | None:
    try:
        return os.path.getmtime(name)  # noqa: PTH204 (any text may come)
    except OSError, ValueError:
        return None


def _load(name: str) -> _Loaded:
    return _Loaded(_saved(name), load_and_report(name))
