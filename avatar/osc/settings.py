"""What may follow a destination after commas, as in `vmc,shapes=presets`."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from avatar.osc.room import Room

Encode = Callable[[Room], Iterable[bytes]]
"""A pure function from a frame to its messages."""

Settings = Mapping[str, str]


class Setting(NamedTuple):
    """A setting's default and its choices, of which `several` may be joined with `+`.

    One with no choices names a file.
    """

    default: str
    choices: tuple[str, ...] = ()
    several: bool = False

    def allows(self, value: str) -> bool:
        parts = value.split("+") if self.several else [value]
        return set(parts) <= set(self.choices) if self.choices else bool(value)

    def __str__(self) -> str:
        if not self.choices:
            return "a file's name"
        return f"{'any' if self.several else 'one'} of {', '.join(self.choices)}" + (
            ", joined with +" if self.several else ""
        )


class OscProfile(NamedTuple):
    """A vocabulary: its usual port, its settings, and what makes its encoder.

    `encoder` is given every setting and the user's character, if any, and may read files.
    `heartbeat` turns a count of seconds into a message that goes out even if no frame does.
    """

    port: int
    settings: Mapping[str, Setting]
    encoder: Callable[[Settings, Path | None], Encode]
    heartbeat: Callable[[int], bytes] | None = None
