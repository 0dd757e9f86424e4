"""What a scene file can say. Each field is a key, and each record a table."""

from typing import Annotated, Literal

from msgspec import Meta, Struct, field

from avatar.app.choices import MOST_EXAGGERATION, MOST_GAIN, SIDES, BehaviourName
from avatar.behaviour.script import AttractLoop, CompanionRule, GameScript
from avatar.resources import DEFAULT_CHARACTER
from perception.names import MOST_FACES, MOST_SMOOTHING

_Name = Annotated[str, Meta(min_length=1)]
_Side = Annotated[int, Meta(ge=SIDES[0], le=SIDES[-1])]
_Shift = Annotated[float, Meta(ge=-2, le=2)]
_Share = Annotated[float, Meta(ge=0, le=1)]
_Area = tuple[_Share, _Share, _Share, _Share]


class CameraSettings(Struct, frozen=True):
    """Where pictures come from. `mode` is a camera's width, height and frames a second."""

    source: _Name | int | None = None
    mode: tuple[_Side, _Side, Annotated[float, Meta(gt=0, le=1000)]] | None = None
    rotate: Literal[0, 90, 180, 270] = 0
    wait: bool = False
    loop: bool = False


class Tracking(Struct, frozen=True):
    """As in `Perceiver`, except that `zone` and `masks` are seen as in a mirror.

    With no number of `faces`, it is one, and all in a photo.
    """

    tracker: str = "mesh"
    classifier: str = "default"
    valence: str = "default"
    mouth: str = "default"
    faces: Annotated[int, Meta(ge=1, le=MOST_FACES)] | None = None
    person: _Name | None = None
    smoothing: Annotated[float, Meta(ge=0, le=MOST_SMOOTHING)] = 1.0
    zone: _Area = (0.0, 0.0, 1.0, 1.0)
    smallest: _Share = 0.0
    masks: tuple[_Area, ...] = ()
    liveness: str = "assumed"

    def __post_init__(self) -> None:
        masks = ((f"masks[{place}]", mask) for place, mask in enumerate(self.masks))
        for name, (left, top, right, bottom) in (("the zone", self.zone), *masks):
            if left >= right or top >= bottom:
                raise ValueError(f"{name} is [left, top, right, bottom], and this one is empty")


class Control(Struct, frozen=True):
    """The control port, and the files that it may switch to, each by its name without a suffix.

    With no list, those that ship with Mien are available.
    """

    listen: _Name | int | None = None
    characters: tuple[_Name, ...] | None = None
    scenes: tuple[_Name, ...] | None = None


class LightSettings(Struct, frozen=True):
    """Changes to one of the stage's lights."""

    direction: tuple[float, float, float] | None = None
    colour: str | None = None
    strength: Annotated[float, Meta(ge=0, le=1000)] | None = None


class Lights(Struct, frozen=True):
    """The three lights of a portrait."""

    key: LightSettings = LightSettings()
    fill: LightSettings = LightSettings()
    rim: LightSettings = LightSettings()


class Framing(Struct, frozen=True):
    """As in `Look`."""

    zoom: Annotated[float, Meta(ge=0.05, le=20)] = 1.0
    offset: tuple[_Shift, _Shift] = (0.0, 0.0)


class Outputs(Struct, frozen=True):
    """Most are the mirror's options of the same name.

    A recording starts a new file every `split` minutes, and the newest `keep` of them stay.
    A `clean` picture has nothing in it that is meant for the operator, who gets a second window.
    """

    size: tuple[_Side, _Side] = (1280, 720)
    osc: str | tuple[str, ...] = ()
    record: _Name | None = None
    split: Annotated[float, Meta(ge=0.01, le=100_000)] | None = None
    keep: Annotated[int, Meta(ge=1)] | None = None
    preferential: bool = False
    webcam: bool = False
    take: _Name | None = None
    log: _Name | None = None
    mirrored: bool = False
    clean: bool | None = None
    headless: bool = False
    fullscreen: bool = False
    display: Annotated[int, Meta(ge=1, le=64)] = 1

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
    cast: Annotated[tuple[_Name, ...], Meta(max_length=MOST_FACES)] = ()
    behaviour: BehaviourName = "mirror"
    exaggeration: Annotated[float, Meta(ge=0, le=MOST_EXAGGERATION)] = 1.0
    # msgspec 0.23 crashes on a constrained string in a union with a tuple.
    background: str | tuple[str, str] = "curtain"
    overlays: tuple[Literal["inset", "bars", "circle"], ...] = ("inset", "bars", "circle")
    notices: bool = True
    font: _Name | None = None
    watchdog: Annotated[float, Meta(ge=2, le=3600)] | None = None
    camera: CameraSettings = CameraSettings()
    tracking: Tracking = Tracking()
    gains: dict[str, Annotated[float, Meta(ge=0, le=MOST_GAIN)]] = field(default_factory=dict)
    lights: Lights = Lights()
    framing: Framing = Framing()
    outputs: Outputs = Outputs()
    speech: Speech = Speech()
    control: Control = Control()
    attract: AttractLoop | None = None
    game: GameScript | None = None
    rules: tuple[CompanionRule, ...] | None = None

    @property
    def crowded(self) -> bool:
        """Whether characters stand where the visitors do, and not one in the middle."""
        return (self.tracking.faces or 1) > 1 or self.game is not None

    @property
    def characters(self) -> tuple[str, ...]:
        """All that are drawn, each once, `character` first."""
        return tuple(dict.fromkeys((self.character, *(self.cast if self.crowded else ()))))
