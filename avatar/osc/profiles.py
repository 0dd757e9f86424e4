"""The OSC profiles, and how a user names one with its receiver and its settings."""

import re
from pathlib import Path
from pkgutil import resolve_name
from typing import Final, NamedTuple

from avatar.errors import UsageError
from avatar.osc.address import parse_address, spelled
from avatar.osc.settings import Encode, OscProfile

PROFILES: Final = ("mien", "vmc", "faceosc", "vrchat")
"""Each is a module here with a `PROFILE`, imported only when it is asked for."""

# A comma in a file's name starts no setting.
_NEXT_SETTING = re.compile(r",(?=\w+=)")


class Destination(NamedTuple):
    """Which profile goes where, with the settings that the user gave."""

    profile: str
    host: str
    port: int
    settings: tuple[tuple[str, str], ...] = ()

    def __str__(self) -> str:
        settings = "".join(f",{name}={value}" for name, value in self.settings)
        return f"{self.profile}@{spelled(self.host, self.port)}{settings}"

    def encoder(self, avatar: Path | None = None) -> Encode:
        """The profile's encoder for these settings, and for the user's character if given."""
        profile = profile_named(self.profile)
        defaults = {name: setting.default for name, setting in profile.settings.items()}
        return profile.encoder(defaults | dict(self.settings), avatar)


def profile_named(name: str) -> OscProfile:
    """One of `PROFILES`."""
    profile: OscProfile = resolve_name(f"avatar.osc.{name}:PROFILE")
    return profile


def parse_destination(text: str) -> Destination:
    """Read PROFILE[@HOST:PORT][,SETTING=VALUE]..., where the host or the port may be left out."""
    target, comma, settings = text.partition(",")
    name, _, address = target.partition("@")
    try:
        if name not in PROFILES:
            names = ", ".join(PROFILES)
            raise ValueError(f"unknown profile; choose from {names}, as in mien@127.0.0.1:9400")
        given = dict(_setting(name, each) for each in _NEXT_SETTING.split(settings) if comma)
        host, port = parse_address(address, profile_named(name).port)
    except ValueError as error:
        raise UsageError(f"--osc {text}: {error}") from error
    return Destination(name, host, port, tuple(sorted(given.items())))


def _setting(profile: str, text: str) -> tuple[str, str]:
    known = profile_named(profile).settings
    name, _, value = text.partition("=")
    if name not in known:
        raise ValueError(f"{profile} has no setting {name!r}; it has {', '.join(known)}")
    if not re.fullmatch(known[name].pattern, value):
        raise ValueError(f"{name}= takes {known[name].told}")
    return name, value
