"""Every setting, declared once. Each field is a key of a scene file, and each record a table.

The command line, the file, the panel and the control port all follow from these declarations.
The fields of `Outputs` that have a `sink` are the table of sinks.
"""

import os
from argparse import BooleanOptionalAction
from pathlib import Path
from typing import Annotated, Final, Literal

from msgspec import Meta, Struct, field

from avatar.behaviour import BEHAVIOURS
from avatar.behaviour.script import AttractLoop, CompanionRule, GameScript
from avatar.hotkeys.bindings import DEFAULT_CLEAR, DEFAULT_HOTKEYS, Hotkey
from avatar.resources import DEFAULT_CHARACTER, character_names, scene_names
from avatar.scene.settings import Setting, SinkSpec
from avatar.shape_response import ShapeResponse
from perception import names

MAX_GAIN: Final = 4
MAX_OFFSET: Final = 2.0
MIN_ZOOM, MAX_ZOOM = 0.05, 20.0
SIDES: Final = range(64, 8193)
"""The widths and heights that a frame can have, in pixels."""
SWITCH_WORDS: Final = dict.fromkeys(("on", "true", "yes"), True) | dict.fromkeys(
    ("off", "false", "no", "none", ""), False
)
"""What people write for on and off, where a name could stand."""

_Name = Annotated[str, Meta(min_length=1)]
_Side = Annotated[int, Meta(ge=SIDES[0], le=SIDES[-1])]
_Shift = Annotated[float, Meta(ge=-MAX_OFFSET, le=MAX_OFFSET)]
_Fraction = Annotated[float, Meta(ge=0, le=1)]
_Area = tuple[_Fraction, _Fraction, _Fraction, _Fraction]


def is_path(name: str, _: Path | None = None) -> bool:
    """Whether it cannot be the name of something that ships with Mien."""
    return any(sign in name for sign in "./\\")


def is_image(background: str, _: Path | None = None) -> bool:
    """Whether a background is a file. Of colours only the likes of hsl(0, 0.5%, 0%) have a dot."""
    return bool(Path(background).suffix) and not background.endswith(")")


def _exists(_: str, path: Path) -> bool:
    """A camera's name may have dots too, so only what is there counts as a file."""
    return os.path.isfile(path)  # noqa: PTH113 (it may be a long URL)


class CameraSettings(Struct, frozen=True):
    """Where frames come from."""

    source: Annotated[
        _Name | int | None,
        Setting(
            "a camera's number or name, a video, a stream URL, a photo, a take, demo, "
            "pattern, osc for what --listen receives, or a phone's app: ifacialmocap@PHONE, "
            "facemotion3d@PHONE, livelink@HOST:PORT or vmc@HOST:PORT (default: the first camera)",
            "SOURCE",
            {"nargs": "?"},
            is_file=_exists,
        ),
    ] = None
    mode: Annotated[
        tuple[_Side, _Side, Annotated[float, Meta(gt=0, le=1000)]] | None,
        Setting("a camera's width, height and frame rate"),
    ] = None
    rotate: Annotated[
        Literal[0, 90, 180, 270],
        Setting(
            "turn the source clockwise",
            "--rotate",
            panel="Camera",
            label="Rotation",
            unit="degrees",
        ),
    ] = 0
    wait: Annotated[
        bool, Setting("wait for a camera or a stream that is not there yet", "--wait")
    ] = False
    loop: Annotated[
        bool, Setting("play a file again and again, even if it is sent or saved", "--loop")
    ] = False


class Tracking(Struct, frozen=True):
    """As in `Perceiver`, except that `zone` and `masks` are seen as in a mirror."""

    tracker: Annotated[
        str, Setting("how faces are found and followed", "--tracker", choices=names.TRACKERS)
    ] = "mesh"
    classifier: Annotated[
        str,
        Setting(
            "how the emotion is read", "--classifier", choices=names.CLASSIFIERS, panel="Reading"
        ),
    ] = "default"
    valence: Annotated[
        str,
        Setting(
            "how the valence is read",
            "--valence",
            choices=names.VALENCE_CLASSIFIERS,
            panel="Reading",
        ),
    ] = "default"
    mouth: Annotated[
        str,
        Setting(
            "how the mouth's shape is read",
            "--mouth",
            choices=names.MOUTH_CLASSIFIERS,
            panel="Reading",
        ),
    ] = "default"
    hands: Annotated[
        bool | None,
        Setting(
            "follow hands and arms too (default: only in the mirror's window)",
            "--hands",
            {"action": BooleanOptionalAction},
            panel="Reading",
            label="Hands and arms",
        ),
    ] = None
    smoothing: Annotated[
        float,
        Meta(ge=0, le=names.MOST_SMOOTHING),
        Setting("how much jitter is filtered out", "--smoothing X", panel="Reading"),
    ] = 1.0
    person: Annotated[
        _Name | None,
        Setting("use this person's saved neutral and taught expressions", "--person NAME"),
    ] = None
    faces: Annotated[
        Annotated[int, Meta(ge=1, le=names.MOST_FACES)] | None,
        Setting(
            "the most faces to read (default: 1, and all in a photo)", "--faces N", panel="Visitors"
        ),
    ] = None
    smallest: Annotated[
        _Fraction,
        Setting(
            "the least height of a face, as a fraction of the frame's",
            panel="Visitors",
            label="Smallest face",
            slider_max=0.5,
        ),
    ] = 0.0
    liveness: Annotated[
        str,
        Setting("when a picture of a face is ignored", choices=names.LIVENESS, panel="Visitors"),
    ] = "assumed"
    zone: Annotated[_Area, Setting("the area in which a face counts")] = (0.0, 0.0, 1.0, 1.0)
    masks: Annotated[tuple[_Area, ...], Setting("areas in which no face counts")] = ()

    def __post_init__(self) -> None:
        masks = ((f"masks[{index}]", mask) for index, mask in enumerate(self.masks))
        for name, (left, top, right, bottom) in (("the zone", self.zone), *masks):
            if left >= right or top >= bottom:
                raise ValueError(f"{name} is [left, top, right, bottom], and this one is empty")


class Audio(Struct, frozen=True):
    """What is listened to: the microphone if it is on, and else the source's own sound."""

    microphone: Annotated[
        _Name | bool,
        Setting(
            "listen to the microphone with this in its name, or off (default: the system's choice)",
            "--microphone NAME",
            {"nargs": "?", "const": True},
        ),
    ] = False
    lip_sync: Annotated[
        bool,
        Setting(
            "let the sound move the lips",
            "--lip-sync",
            {"action": BooleanOptionalAction},
            panel="Lips",
        ),
    ] = True

    def __post_init__(self) -> None:
        # "off" would match a microphone named Office.
        if isinstance(self.microphone, str) and self.microphone.strip().lower() in SWITCH_WORDS:
            raise ValueError("microphone is a name, or true or false with no quotes")


class Control(Struct, frozen=True):
    """The control port. With no list of files, it may switch to those that ship with Mien."""

    listen: Annotated[
        _Name | int | None,
        Setting(
            "take OSC commands (default: port 9401, from this computer only)",
            "--listen [HOST:]PORT",
            {"nargs": "?", "const": "9401"},
            restart=True,
        ),
    ] = None
    characters: Annotated[
        tuple[_Name, ...] | None,
        Setting("the characters that it may switch to", is_file=is_path, presets=character_names),
    ] = None
    scenes: Annotated[
        tuple[_Name, ...] | None,
        Setting("the scenes that it may switch to", is_file=is_path, presets=scene_names),
    ] = None


class Hotkeys(Struct, frozen=True):
    """Keys that show an expression. No scene switch from the control port changes any of this."""

    system_wide: Annotated[
        bool,
        Setting("let hotkeys work while another program has the focus", "--system-hotkeys"),
    ] = False
    guard: Annotated[
        bool, Setting("make a letter or digit take Ctrl+Alt in other programs and a clean output")
    ] = True
    clear: Annotated[str | int, Setting("the key that turns all hotkeys off")] = DEFAULT_CLEAR
    bindings: Annotated[
        tuple[Hotkey, ...], Setting("the hotkeys, in place of the digits for the emotions")
    ] = DEFAULT_HOTKEYS


class LightSettings(Struct, frozen=True):
    """Changes to one of the stage's lights."""

    direction: tuple[float, float, float] | None = None
    colour: str | None = None
    strength: Annotated[float, Meta(ge=0, le=1000)] | None = None


class Lights(Struct, frozen=True):
    """Three-point lighting."""

    key: Annotated[LightSettings, Setting("the main light", remote=True)] = LightSettings()
    fill: Annotated[LightSettings, Setting("the shadows' light", remote=True)] = LightSettings()
    rim: Annotated[LightSettings, Setting("the back light", remote=True)] = LightSettings()


class Framing(Struct, frozen=True):
    """Where the character is in the frame."""

    zoom: Annotated[
        float, Meta(ge=MIN_ZOOM, le=MAX_ZOOM), Setting("2 doubles the head", remote=True)
    ] = 1.0
    offset: Annotated[
        tuple[_Shift, _Shift], Setting("right and up, in the frame's sides", remote=True)
    ] = (0.0, 0.0)
    hands: Annotated[bool, Setting("draw back to show raised hands", remote=True)] = True


class Outputs(Struct, frozen=True):
    """The window and the sinks. Sinks are written to in this order, and so OSC first."""

    osc: Annotated[
        str | tuple[str, ...],
        Setting(
            "send readings as mien, vmc, faceosc or vrchat; "
            "--osc mien goes to 127.0.0.1:9400 (repeatable)",
            "--osc PROFILE[@HOST:PORT]",
            {"action": "append"},
            sink=SinkSpec("osc:OscSink", "readings", real_time=True, switchable=True),
        ),
    ] = ()
    webcam: Annotated[
        bool,
        Setting(
            "show the picture to other programs as a virtual webcam",
            "--webcam",
            restart=True,
            sink=SinkSpec("webcam:WebcamSink", "frames", real_time=True),
        ),
    ] = False
    ndi: Annotated[
        _Name | None,
        Setting(
            "offer the picture, with its alpha, to the local network over NDI (default name: Mien)",
            "--ndi NAME",
            {"nargs": "?", "const": "Mien"},
            restart=True,
            sink=SinkSpec("ndi:NdiSink", "frames", real_time=True),
        ),
    ] = None
    record: Annotated[
        _Name | None,
        Setting(
            "record what is shown, to .mp4, .mov, .mkv or .webm",
            "--record FILE",
            restart=True,
            sink=SinkSpec("recording:RecordingSink", "frames", switchable=True),
        ),
    ] = None
    record_sound: Annotated[
        bool,
        Setting(
            "put the microphone's or the source's sound in the recording",
            "--record-sound",
            panel="Recording",
        ),
    ] = False
    take: Annotated[
        _Name | None,
        Setting(
            "save the readings, to .jsonl or .csv",
            "--take FILE",
            restart=True,
            sink=SinkSpec("take:TakeSink", "readings"),
        ),
    ] = None
    size: Annotated[tuple[_Side, _Side], Setting("the resolution", "--size WxH", restart=True)] = (
        1280,
        720,
    )
    split: Annotated[
        Annotated[float, Meta(ge=0.01, le=100_000)] | None,
        Setting("the minutes after which a recording starts a new file", restart=True),
    ] = None
    keep: Annotated[
        Annotated[int, Meta(ge=1)] | None,
        Setting("how many of the newest recordings stay", restart=True),
    ] = None
    preferential: Annotated[
        bool,
        Setting(
            "spend the recording's bits on the character's face", "--preferential", restart=True
        ),
    ] = False
    log: Annotated[
        _Name | None,
        Setting(
            "also add all messages to this .log file, which rotates", "--log FILE", restart=True
        ),
    ] = None
    mirrored: Annotated[
        bool,
        Setting(
            "swap left and right in takes and OSC",
            "--mirrored",
            {"action": BooleanOptionalAction},
            panel="OSC",
            label="Swap left and right",
        ),
    ] = False
    clean: Annotated[
        bool | None, Setting("keep what is meant for the operator in a second window")
    ] = None
    headless: Annotated[
        bool, Setting("open no window, and print the emotion codes", restart=True)
    ] = False
    fullscreen: Annotated[bool, Setting("start in full screen", restart=True)] = False
    display: Annotated[
        int, Meta(ge=1, le=64), Setting("which display", "--display N", restart=True)
    ] = 1

    @property
    def destinations(self) -> tuple[str, ...]:
        """`osc` as a tuple, however it was written."""
        return (self.osc,) if isinstance(self.osc, str) else tuple(self.osc)


class Speech(Struct, frozen=True):
    """The character's voice."""

    voice: Annotated[
        _Name,
        Setting(
            "the companion's Piper voice, or its file or folder",
            "--voice NAME|FILE",
            restart=True,
            is_file=is_path,
        ),
    ] = "en_US-ljspeech-medium"
    captions: Annotated[
        Literal["auto", "always", "never"],
        Setting("when a line is written; on auto, only if it is not heard"),
    ] = "auto"


class Scene(Struct, frozen=True):
    """All the settings. The default is plain `mien`."""

    character: Annotated[
        _Name,
        Setting(
            "walter, maxine, or a VRM or glTF file",
            "--avatar NAME|FILE",
            remote=True,
            is_file=is_path,
            presets=character_names,
        ),
    ] = DEFAULT_CHARACTER
    cast: Annotated[
        tuple[_Name, ...],
        Meta(max_length=names.MOST_FACES),
        Setting(
            "the characters of several visitors",
            remote=True,
            is_file=is_path,
            presets=character_names,
        ),
    ] = ()
    guest: Annotated[
        bool,
        Setting("give a second person a character, unless the picture or the readings go out"),
    ] = False
    behaviour: Annotated[
        str,
        Setting(
            "what the character does",
            "--behaviour",
            choices=tuple(BEHAVIOURS),
            panel="Character",
            remote=True,
        ),
    ] = "mirror"
    exaggeration: Annotated[
        float,
        Meta(ge=0, le=3),
        Setting(
            "how strongly the face is copied", "--exaggeration X", panel="Character", remote=True
        ),
    ] = 1.0
    emotion_boost: Annotated[
        float,
        Meta(ge=0, le=2),
        Setting(
            "how much an emotion strengthens what the face does; 0 turns it off",
            "--emotion-boost X",
            panel="Character",
            remote=True,
        ),
    ] = 0.3
    lean: Annotated[
        float,
        Meta(ge=0, le=2),
        Setting(
            "how far the character leans as you move",
            "--lean X",
            panel="Character",
            remote=True,
        ),
    ] = 1.0
    # msgspec 0.23 crashes on a constrained string in a union with a tuple.
    background: Annotated[
        str | tuple[str, str],
        Setting(
            "curtain, green, transparent, a colour or a picture",
            "--background WHAT",
            remote=True,
            is_file=is_image,
        ),
    ] = "curtain"
    despill: Annotated[
        bool,
        Setting(
            "on a green screen, mute the character's own greens, which a chroma key would cut out",
            remote=True,
        ),
    ] = True
    overlays: Annotated[
        tuple[Literal["inset", "bars", "circle"], ...],
        Setting("what is drawn over the character", remote=True),
    ] = ("inset", "bars", "circle")
    notices: Annotated[bool, Setting("show Mien's own messages in the window")] = True
    sounds: Annotated[
        bool,
        Setting(
            "play the game's sounds",
            "--sounds",
            {"action": BooleanOptionalAction},
            panel="Visitors",
            label="Game sounds",
        ),
    ] = True
    font: Annotated[_Name | None, Setting("the captions' font family", remote=True)] = None
    watchdog: Annotated[
        Annotated[float, Meta(ge=2, le=3600)] | None,
        Setting("exit with an error if Mien hangs for this many seconds", "--watchdog SECONDS"),
    ] = None
    camera: CameraSettings = CameraSettings()
    tracking: Tracking = Tracking()
    audio: Audio = Audio()
    gains: Annotated[
        dict[str, Annotated[float, Meta(ge=0, le=MAX_GAIN)]],
        Setting("a factor for any blendshape, on the character and in OSC"),
    ] = field(default_factory=dict)
    shapes: Annotated[
        dict[str, ShapeResponse],
        Setting("any blendshape's range, curve, limits and smoothing, wherever gains apply"),
    ] = field(default_factory=dict)
    lights: Lights = Lights()
    framing: Framing = Framing()
    outputs: Outputs = Outputs()
    speech: Speech = Speech()
    control: Control = Control()
    hotkeys: Hotkeys = Hotkeys()
    attract: Annotated[AttractLoop | None, Setting("what an empty room sees", remote=True)] = None
    game: Annotated[GameScript | None, Setting("the game of making faces", remote=True)] = None
    rules: Annotated[
        tuple[CompanionRule, ...] | None,
        Setting("the companion's rules, in place of those that Mien ships", remote=True),
    ] = None

    @property
    def players(self) -> tuple[str, ...]:
        """The characters that people get: the `cast`, or else `character` and then Mien's own."""
        faces = self.tracking.faces or 1 + self.guest
        if self.cast and (faces > 1 or self.game is not None):
            return self.cast
        return tuple(dict.fromkeys((self.character, *character_names())))[:faces]

    @property
    def characters(self) -> tuple[str, ...]:
        """All that are drawn, each once, `character` first."""
        return tuple(dict.fromkeys((self.character, *self.players)))


DEFAULT_TRACKING: Final = Tracking()
