"""The table of OSC profiles, and destinations such as `vmc@host:39539,shapes=presets`."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from pkgutil import resolve_name
from typing import Final, NamedTuple

from avatar.errors import UsageError
from avatar.network import format_address, parse_address
from avatar.osc.frame import OscFrame

PROFILES: Final = ("mien", "vmc", "faceosc", "vrchat")
"""Each is a module of this package with a `PROFILE`, imported only when it is used."""

# A comma in a file's name starts no option.
_OPTION_SEPARATOR = re.compile(r",(?=\w+=)")

Encode = Callable[[OscFrame], Iterable[bytes]]
"""From a frame to its messages, with no I/O. One that moves arms must be given every frame."""

OptionValues = Mapping[str, str]


class ProfileOption(NamedTuple):
    """An option's default, a regular expression for its values, and those values in words."""

    default: str
    pattern: str
    description: str


def one_of(*choices: str) -> ProfileOption:
    """A choice, of which the first is the default."""
    return ProfileOption(choices[0], "|".join(choices), f"one of {', '.join(choices)}")


def any_of(choices: Sequence[str], default: Sequence[str]) -> ProfileOption:
    """Several choices, joined with `+`."""
    one = f"(?:{'|'.join(choices)})"
    description = f"any of {', '.join(choices)}, joined with +"
    return ProfileOption("+".join(default), rf"{one}(?:\+{one})*", description)


class OscProfile(NamedTuple):
    """An OSC address space: its default port, its options, and a factory for its encoder.

    `encoder` is given every option's value and the user's character, if any, and may read files. A
    profile that looks at the character sets `uses_character`. `heartbeat` makes a message from a
    count of seconds, which is sent even while no frames are.
    """

    port: int
    options: Mapping[str, ProfileOption]
    encoder: Callable[[OptionValues, Path | None], Encode]
    heartbeat: Callable[[int], bytes] | None = None
    uses_character: bool = False


class OscDestination(NamedTuple):
    """A profile, its receiver, and the options that the user gave."""

    profile: str
    host: str
    port: int
    options: tuple[tuple[str, str], ...] = ()

    def __str__(self) -> str:
        options = "".join(f",{name}={value}" for name, value in self.options)
        return f"{self.profile}@{format_address(self.host, self.port)}{options}"

    @property
    def uses_character(self) -> bool:
        """Whether the encoder depends on the character, and must be remade when that changes."""
        return load_profile(self.profile).uses_character

    def encoder(self, avatar: Path | None = None) -> Encode:
        """The profile's encoder for these options, and for the user's character if given."""
        profile = load_profile(self.profile)
        defaults = {name: option.default for name, option in profile.options.items()}
        return profile.encoder(defaults | dict(self.options), avatar)


def load_profile(name: str) -> OscProfile:
    """Import one of `PROFILES`."""
    profile: OscProfile = resolve_name(f"avatar.osc.{name}:PROFILE")
    return profile


def parse_destination(text: str) -> OscDestination:
    """Read PROFILE[@HOST:PORT][,SETTING=VALUE]..., where the host or the port may be left out."""
    target, comma, options = text.partition(",")
    name, _, address = target.partition("@")
    try:
        if name not in PROFILES:
            names = ", ".join(PROFILES)
            raise ValueError(f"unknown profile; choose from {names}, as in mien@127.0.0.1:9400")
        given = parse_options(name, options, load_profile(name).options) if comma else {}
        host, port = parse_address(address, load_profile(name).port)
    except ValueError as error:
        raise UsageError(f"--osc {text}: {error}") from error
    return OscDestination(name, host, port, tuple(sorted(given.items())))


def parse_options(owner: str, text: str, known: Mapping[str, ProfileOption]) -> dict[str, str]:
    """Read SETTING=VALUE[,SETTING=VALUE]..., or raise `ValueError`."""
    given = dict(each.partition("=")[::2] for each in _OPTION_SEPARATOR.split(text))
    for name, value in given.items():
        if name not in known:
            raise ValueError(f"{owner} has no setting {name!r}; it has {', '.join(known)}")
        if not re.fullmatch(known[name].pattern, value):
            raise ValueError(f"{name}= takes {known[name].description}")
    return given
