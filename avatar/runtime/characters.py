"""Loading the characters that a user asks for, at the start or while the mirror runs.

Nothing slow is imported until one is loaded, since a run that draws nothing has none.
"""

import logging
import os
import time
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from avatar import rig
from avatar.concurrency import BoundedQueue
from avatar.errors import MienError

if TYPE_CHECKING:
    from avatar.rig.sidecar import Sidecar, SidecarEdits

log = logging.getLogger(__name__)

_POLL_PERIOD = 0.3
_PREVIEW_SECONDS = 0.4

type _Stamp = tuple[tuple[int, int] | None, ...]
"""The times and sizes of an avatar's file and of its sidecar."""


class LoadedCharacter(NamedTuple):
    """A character, and the sidecar that it was loaded by, with any `edits` that are not saved."""

    character: rig.Character
    sidecar: Sidecar
    edits: SidecarEdits
    stamp: _Stamp


def load_and_report(name_or_path: str, sidecar: Sidecar | None = None) -> rig.Character:
    """Load a character, and say what was found in it unless it is one of Mien's own."""
    character = rig.load_character(name_or_path, sidecar)
    if name_or_path not in rig.character_names():
        log.log(
            logging.WARNING if character.warnings else logging.INFO, "%s", rig.report(character)
        )
    return character


class CharacterLoader:
    """Holds characters, and loads others on another thread so that drawing goes on meanwhile.

    `edits` holds changes to each one's sidecar, which are shown before they are saved. One that
    cannot be loaded is undone.
    """

    def __init__(self, names: Sequence[str] = ()) -> None:
        self.loaded: dict[str, LoadedCharacter] = {}
        self.edits: dict[str, SidecarEdits] = {}
        self._loading: BoundedQueue[LoadedCharacter] | None = None
        self._loading_name = ""
        self._polled: dict[str, _Stamp] = {}
        self._next_poll = 0.0
        self._previewed, self._preview_end = "", 0.0
        self.load(names)

    @property
    def characters(self) -> list[rig.Character]:
        """Those that were last requested."""
        return [each.character for each in self.loaded.values()]

    def load(self, names: Sequence[str]) -> None:
        """Load these at once, on this thread."""
        self.loaded = {name: _load(name, {}, None) for name in names}

    def request(self, names: Sequence[str]) -> list[rig.Character] | None:
        """The characters, or None until they are loaded. A broken one raises its `MienError`."""
        if self._loading and not self._poll(self._loading, names):
            return None
        for name in names:
            if name not in self.loaded or self._is_outdated(name, _stamp(name)):
                self._loading, self._loading_name = BoundedQueue(), name
                edits, before = self.edits.get(name, {}), self.loaded.get(name)
                self._loading.fill(_load(each, edits, before) for each in [name])
                return None
        self.loaded = {name: self.loaded[name] for name in names}
        return self.characters

    def has_changed(self) -> bool:
        """Whether a character or its sidecar has been saved or edited, and wants a `request`.

        A change is debounced by one poll, since a program may empty a file before it writes.
        """
        if (now := time.perf_counter()) < self._next_poll:
            return False
        self._next_poll = now + _POLL_PERIOD
        before, self._polled = self._polled, {name: _stamp(name) for name in self.loaded}
        return any(
            stamp == before.get(name) and self._is_outdated(name, stamp)
            for name, stamp in self._polled.items()
        )

    def preview(self, control: str) -> None:
        """Have `previewed` show a control at full weight, for a moment."""
        self._previewed, self._preview_end = control, time.perf_counter() + _PREVIEW_SECONDS

    def previewed(self, pose: rig.Pose) -> rig.Pose:
        """The pose, or its head's angles with only the control that is being previewed."""
        if time.perf_counter() > self._preview_end:
            return pose
        return replace(pose, shapes={self._previewed: 1.0}, emotions={}, visemes={}, lip_sync=0.0)

    def _is_outdated(self, name: str, stamp: _Stamp) -> bool:
        """One whose file has gone stays as it is."""
        loaded = self.loaded[name]
        has_changed = (stamp, self.edits.get(name, {})) != (loaded.stamp, loaded.edits)
        return has_changed and stamp[0] is not None

    def _poll(self, loading: BoundedQueue[LoadedCharacter], names: Sequence[str]) -> bool:
        """Whether the loading is over."""
        name = self._loading_name
        try:
            if not (loaded := loading.take(0)):
                return False
            self.loaded[name] = loaded
        except MienError:
            self._loading = None
            if name in self.loaded:
                # A file that was saved broken, or a bad edit, must not refuse every later change.
                self.loaded[name] = self.loaded[name]._replace(stamp=_stamp(name))
                self.edits[name] = self.loaded[name].edits
            if name in names:
                raise
        self._loading = None
        return True


def _stamp(name: str) -> _Stamp:
    from avatar.rig.sidecar import sidecar_path

    def stamp(path: str | os.PathLike[str]) -> tuple[int, int] | None:
        try:
            status = os.stat(path)  # noqa: PTH116 (any text may come)
        except OSError, ValueError:
            return None
        return status.st_mtime_ns, status.st_size

    return stamp(name), stamp(sidecar_path(name))


def _load(name: str, edits: SidecarEdits, before: LoadedCharacter | None) -> LoadedCharacter:
    from avatar.rig.sidecar import Sidecar, read_sidecar

    stamp = _stamp(name)
    is_file = stamp[0] is not None and name not in rig.character_names()
    sidecar = read_sidecar(name, edits) if is_file else Sidecar()
    if before and (before.stamp[0], before.sidecar) == (stamp[0], sidecar):
        # What was shown has been saved, or only a comment has changed.
        return before._replace(edits=edits, stamp=stamp)
    return LoadedCharacter(load_and_report(name, sidecar), sidecar, edits, stamp)
