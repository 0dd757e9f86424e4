"""What a scene file can say. Each field is a key, and each record a table."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from avatar.app.choices import MOST_EXAGGERATION, SIDES, BehaviourName
from avatar.behaviour.rules import Rule
from avatar.rig import DEFAULT_CHARACTER

_Name = Annotated[str, Meta(min_length=1)]
_Side = Annotated[int, Meta(ge=SIDES[0], le=SIDES[-1])]
_Shift = Annotated[float, Meta(ge=-2, le=2)]


class Lamp(Struct, frozen=True):
    """Changes to one of the stage's lights."""

    direction: tuple[float, float, float] | None = None
    colour: str | None = None
    strength: Annotated[float, Meta(ge=0, le=1000)] | None = None


class Lights(Struct, frozen=True):
    """The three lights of a portrait."""

    key: Lamp = Lamp()
    fill: Lamp = Lamp()
    rim: Lamp = Lamp()


class Framing(Struct, frozen=True):
    """As in `Look`."""

    zoom: Annotated[float, Meta(ge=0.05, le=20)] = 1.0
    offset: tuple[_Shift, _Shift] = (0.0, 0.0)


class Outputs(Struct, frozen=True):
    """Each is the mirror's option of the same name."""

    size: tuple[_Side, _Side] = (1280, 720)
    osc: str | tuple[str, ...] = ()
    record: _Name | None = None
    take: _Name | None = None
    mirrored: bool = False
    headless: bool = False
    fullscreen: bool = False

    @property
    def destinations(self) -> tuple[str, ...]:
        """`osc` as a list, however it was written."""
        return (self.osc,) if isinstance(self.osc, str) else tuple(self.osc)


class Speech(Struct, frozen=True):
    """With `captions` on auto, a line is written only if it is not heard."""

    voice: _Name = "en_US-ljspeech-medium"
    captions: Literal["auto", "always", "never"] = "auto"


class Scene(Struct, frozen=True):
    """The default is plain `mien`. With no `rules`, a companion has those that Mien ships."""

    character: _Name = DEFAULT_CHARACTER
    behaviour: BehaviourName = "mirror"
    exaggeration: Annotated[float, Meta(ge=0, le=MOST_EXAGGERATION)] = 1.0
    # msgspec 0.23 crashes on a constrained string in a union with a tuple.
    background: str | tuple[str, str] = "curtain"
    overlays: tuple[Literal["inset", "bars", "circle"], ...] = ("inset", "bars", "circle")
    lights: Lights = Lights()
    framing: Framing = Framing()
    outputs: Outputs = Outputs()
    speech: Speech = Speech()
    rules: tuple[Rule, ...] | None = None
