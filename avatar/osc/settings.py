"""What may follow a destination after commas, as in `vmc,shapes=presets`."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from avatar.osc.room import Room

Encode = Callable[[Room], Iterable[bytes]]
"""A pure function from a frame to its messages."""

Settings = Mapping[str, str]


class Setting(NamedTuple):
    """A setting's default, a pattern for what else it takes, and the same in words."""

    default: str
    pattern: str
    told: str


def one_of(*choices: str) -> Setting:
    """A choice, of which the first is the default."""
    return Setting(choices[0], "|".join(choices), f"one of {', '.join(choices)}")


def any_of(choices: Sequence[str], default: Sequence[str]) -> Setting:
    """Several choices, joined with `+`."""
    one = f"(?:{'|'.join(choices)})"
    told = f"any of {', '.join(choices)}, joined with +"
    return Setting("+".join(default), rf"{one}(?:\+{one})*", told)


class OscProfile(NamedTuple):
    """A vocabulary: its usual port, its settings, and what makes its encoder.

    `encoder` is given every setting and the user's character, if any, and may read files.
    `heartbeat` turns a count of seconds into a message that goes out even if no frame does.
    """

    port: int
    settings: Mapping[str, Setting]
    encoder: Callable[[Settings, Path | None], Encode]
    heartbeat: Callable[[int], bytes] | None = None
