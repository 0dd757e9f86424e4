"""The OSC profiles, and how a user names one with its receiver and its settings."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from pkgutil import resolve_name
from typing import Final, NamedTuple

from avatar.errors import UsageError
from avatar.network import format_address, parse_address
from avatar.osc.frame import OscFrame

# MERGED from avatar.osc.settings:
# What may follow a destination after commas, as in `vmc,shapes=presets`.

Encode = Callable[[OscFrame], Iterable[bytes]]
"""A pure function from a frame to its messages."""

OptionValues = Mapping[str, str]


class ProfileOption(NamedTuple):
    """A setting's default, a pattern for what else it takes, and the same in words."""

    default: str
    pattern: str
    told: str


def one_of(*choices: str) -> ProfileOption:
    """A choice, of which the first is the default."""
    return ProfileOption(choices[0], "|".join(choices), f"one of {', '.join(choices)}")


def any_of(choices: Sequence[str], default: Sequence[str]) -> ProfileOption:
    """Several choices, joined with `+`."""
    one = f"(?:{'|'.join(choices)})"
    told = f"any of {', '.join(choices)}, joined with +"
    return ProfileOption("+".join(default), rf"{one}(?:\+{one})*", told)


class OscProfile(NamedTuple):
    """A vocabulary: its usual port, its settings, and what makes its encoder.

    `encoder` is given every setting and the user's character, if any, and may read files.
    `heartbeat` turns a count of seconds into a message that goes out even if no frame does.
    """

    port: int
    settings: Mapping[str, ProfileOption]
    encoder: Callable[[OptionValues, Path | None], Encode]
    heartbeat: Callable[[int], bytes] | None = None


PROFILES: Final = ("mien", "vmc", "faceosc", "vrchat")
"""Each is a module here with a `PROFILE`, imported only when it is asked for."""

# A comma in a file's name starts no setting.
_NEXT_SETTING = re.compile(r",(?=\w+=)")


class OscDestination(NamedTuple):
    """Which profile goes where, with the settings that the user gave."""

    profile: str
    host: str
    port: int
    settings: tuple[tuple[str, str], ...] = ()

    def __str__(self) -> str:
        settings = "".join(f",{name}={value}" for name, value in self.settings)
        return f"{self.profile}@{format_address(self.host, self.port)}{settings}"

    def encoder(self, avatar: Path | None = None) -> Encode:
        """The profile's encoder for these settings, and for the user's character if given."""
        profile = load_profile(self.profile)
        defaults = {name: setting.default for name, setting in profile.settings.items()}
        return profile.encoder(defaults | dict(self.settings), avatar)


def load_profile(name: str) -> OscProfile:
    """One of `PROFILES`."""
    profile: OscProfile = resolve_name(f"avatar.osc.{name}:PROFILE")
    return profile


def parse_destination(text: str) -> OscDestination:
    """Read PROFILE[@HOST:PORT][,SETTING=VALUE]..., where the host or the port may be left out."""
    target, comma, settings = text.partition(",")
    name, _, address = target.partition("@")
    try:
        if name not in PROFILES:
            names = ", ".join(PROFILES)
            raise ValueError(f"unknown profile; choose from {names}, as in mien@127.0.0.1:9400")
        given = dict(_setting(name, each) for each in _NEXT_SETTING.split(settings) if comma)
        host, port = parse_address(address, load_profile(name).port)
    except ValueError as error:
        raise UsageError(f"--osc {text}: {error}") from error
    return OscDestination(name, host, port, tuple(sorted(given.items())))


def _setting(profile: str, text: str) -> tuple[str, str]:
    known = load_profile(profile).settings
    name, _, value = text.partition("=")
    if name not in known:
        raise ValueError(f"{profile} has no setting {name!r}; it has {', '.join(known)}")
    if not re.fullmatch(known[name].pattern, value):
        raise ValueError(f"{name}= takes {known[name].told}")
    return name, value
