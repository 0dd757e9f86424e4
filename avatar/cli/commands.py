"""The table of commands, and each one's options. Nothing heavy is imported, so help is instant."""

import argparse
from collections.abc import Callable
from typing import Final, NamedTuple

from avatar.cameraman.style import MAX_CROP_ZOOM, FramingStyle
from avatar.cli import arguments
from avatar.cli.arguments import CAMERA_POSITIONS, add_setting, add_settings, between, size
from avatar.doctor.checks import CHECKS
from avatar.scene.schema import Scene
from avatar.scene.settings import settings_of
from avatar.video.settings import CODECS, CRF_RANGE, PRESETS, EncoderSettings
from perception.names import MOST_FACES, Emotion

_BITRATE_RANGE = (5, 500_000)
_STYLE = (
    ("face_size", 0.05, 0.9, "the face's height, as a share of the picture's"),
    ("lift", -0.3, 0.3, "how far above the middle the face sits, in picture heights"),
    ("dead_zone", 0.01, 0.4, "how far the face may stray, in picture heights"),
    ("pace", 0.1, 1, "less is lazier"),
)


def _mirror(parser: argparse.ArgumentParser) -> None:
    add, settings = parser.add_argument, settings_of(Scene)
    _add_scene(parser)
    for setting in settings.values():
        if setting.option:
            add_setting(parser, setting, default=False)
    _add_landmarks(parser)
    add("--no-overlays", action="store_true", help="show the character alone")
    modes = parser.add_mutually_exclusive_group()
    for mode, text in (
        ("fullscreen", settings["outputs.fullscreen"].help),
        ("headless", settings["outputs.headless"].help),
        ("windowed", "open a plain window, whatever the scene says"),
    ):
        modes.add_argument(
            f"--{mode}", action="store_const", dest="window_mode", const=mode, help=text
        )
    add("--parent", type=between(1, 2**31, int), metavar="PID", help="stop when this process ends")
    _add_force(parser)


def _analyze(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "inputs",
        nargs="+",
        metavar="INPUT",
        help="a photo, a video, a sound file, a take, a folder, a pattern such as *.jpg, or demo",
    )
    add(
        "-o",
        "--output",
        required=True,
        metavar="OUT",
        help="a take (.jsonl), a table (.csv) or an animated character (.glb)",
    )
    add("--avatar", metavar="NAME|FILE", help="for a .glb: walter, maxine, or a VRM or glTF file")
    methods = ("person", "tracker", "classifier", "valence", "mouth", "faces", "hands")
    add_settings(parser, *(f"tracking.{each}" for each in methods))
    add_settings(parser, "audio.lip_sync", "outputs.mirrored")
    _add_landmarks(parser)
    _add_force(parser)


def _portrait(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("-o", "--output", required=True, metavar="OUT", help="a .png, .jpg or .webp file")
    _add_scene(parser)
    add_settings(parser, "character", "background")
    add("--size", type=size, default=(1024, 1024), metavar="WxH", help="default: 1024x1024")
    add("--emotion", choices=[each.value for each in Emotion], default=Emotion.NEUTRAL.value)
    add(
        "--shape",
        type=arguments.blendshape_weight,
        action="append",
        default=[],
        metavar="NAME=WEIGHT",
        help="set an ARKit shape from 0 to 1, as in jawOpen=0.5 (repeatable)",
    )
    _add_force(parser)


def _teach(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "A lesson adds to what was taught before. With --force it replaces the earlier examples "
        "of the same expressions."
    )
    add = parser.add_argument
    add(
        "folder",
        nargs="?",
        metavar="FOLDER",
        help="the person's pictures, in a folder for each expression (default: use the camera)",
    )
    add("--person", required=True, metavar="NAME", help="whose profile to add to")
    add(
        "--add",
        action="append",
        default=[],
        metavar="NAME",
        help="teach an expression of your own, which gets a code from 8 up; "
        "the window then asks only for those named (repeatable)",
    )
    add(
        "--forget",
        action="append",
        default=[],
        metavar="NAME",
        help="remove the examples of an expression (repeatable)",
    )
    add(
        "--source",
        metavar="SOURCE",
        help="a camera, a stream or a video (default: the first camera)",
    )
    add_settings(parser, "character", "outputs.size", defaults=True)
    _add_force(parser)


def _evaluate(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", metavar="FOLDER", help="has a folder for each class, or a labels.csv; or a table")
    add_settings(parser, "tracking.classifier", defaults=True)
    add(
        "-o",
        "--output",
        default="mien-confusion-%Y%m%d-%H%M%S.png",
        metavar="OUT",
        help="the confusion matrix, as .png, .jpg or .webp (default: mien-confusion-DATE-TIME.png)",
    )
    add("--no-neutral", action="store_true", help="read each picture without its person's neutral")
    fitting = parser.add_mutually_exclusive_group()
    fitting.add_argument(
        "--fit", action="store_true", help="fit the classifier on some people, and test on the rest"
    )
    fitting.add_argument("--person", metavar="NAME", help="use what this person has taught")
    add("--folds", type=int, metavar="N", help="with --fit, how many groups of people (default: 3)")
    _add_force(parser)


def _export(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("example", choices=("godot", "unity", "puredata"))
    add(
        "folder",
        type=arguments.folder,
        metavar="FOLDER",
        help="a new folder, or your own project's",
    )
    add("--avatar", metavar="NAME", help="walter (the default) or maxine")
    _add_force(parser)
    parser.epilog = None


def _encode(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "input",
        metavar="INPUT",
        help="a video, a photo, a camera's number or name, a stream URL, or demo",
    )
    add(
        "-o",
        "--output",
        required=True,
        metavar="OUT",
        help=".mp4, .mov, .mkv, .webm or .ts; an rtmp, rtmps, rtsp, rtp, udp or tcp URL; "
        "for a photo, .jpg or .webp",
    )
    add_encoder_options(parser)
    add(
        "--compare",
        action="store_true",
        help="write a plain and a preferential encode of equal size side by side, and measure both",
    )
    add_settings(parser, "tracking.tracker", "outputs.record_sound", defaults=True)
    _add_force(parser)


def _cameraman(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    _add_camera_options(parser, "a video, a stream URL")
    add("-o", "--output", "--record", metavar="OUT", help="a video file, or a stream URL")
    shape = parser.add_mutually_exclusive_group()
    shape.add_argument("--size", type=size, metavar="WxH", help="default: the source's, to 1080p")
    shape.add_argument(
        "--aspect", type=arguments.aspect_ratio, metavar="W:H", help="a shape, such as 9:16"
    )
    for name, low, high, text in _STYLE:
        add(
            f"--{name.replace('_', '-')}",
            type=between(low, high),
            default=getattr(FramingStyle(), name),
            metavar="X",
            help=f"{text}; from {low} to {high} (default: %(default)s)",
        )
    add(
        "--max-zoom",
        type=between(1, 30),
        metavar="X",
        help=f"the most magnification (default: {MAX_CROP_ZOOM}, and a PTZ camera's own)",
    )
    add(
        "--faces",
        type=int,
        choices=range(1, MOST_FACES + 1),
        default=4,
        metavar="N",
        help=f"frame up to N people, from 1 to {MOST_FACES} (default: %(default)s)",
    )
    add_encoder_options(parser)


def _window(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    _add_camera_options(parser, "a video, a stream URL, a take")
    world = parser.add_mutually_exclusive_group()
    world.add_argument(
        "--avatar",
        metavar="NAME|FILE",
        help="who is in the room: walter (the default), maxine, or a VRM or glTF file",
    )
    world.add_argument(
        "--view",
        metavar="SOURCE",
        help="in place of the room: a panorama, a wide video, or the PTZ camera's picture",
    )
    add(
        "--span",
        type=between(20, 360),
        metavar="DEGREES",
        help="how wide the view is (default: 360 for a 2:1 picture, and otherwise by its shape)",
    )
    add(
        "--screen",
        type=between(4, 400),
        default=24.0,
        metavar="INCHES",
        help="the screen's diagonal (default: 24)",
    )
    add(
        "--fov",
        type=between(10, 170),
        metavar="DEGREES",
        help="the camera's field of view across its picture's longer side (default: 62)",
    )
    add(
        "--camera-at",
        type=arguments.camera_position,
        default=CAMERA_POSITIONS[0],
        metavar="PLACE",
        help=f"{', '.join(CAMERA_POSITIONS)}, or X,Y in cm from the middle (default: top)",
    )
    add(
        "--camera-tilt",
        type=between(-80, 80),
        metavar="DEGREES",
        help="how far the camera looks down (default: at a viewer who faces the screen's middle)",
    )
    add_settings(parser, "outputs.size", "outputs.record", defaults=True)


def _doctor(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--only",
        action="append",
        dest="checks",
        choices=CHECKS,
        metavar="CHECK",
        help=f"run just this check, of {', '.join(CHECKS)} (repeatable)",
    )
    parser.epilog = "The exit status is 1 if there is a fault. Warnings leave it at 0."


def _add_scene(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--scene",
        metavar="NAME|FILE",
        help="mirror, mimic, companion, stream, installation or a TOML file; options override it",
    )


def _add_landmarks(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--landmarks", action="store_true", help="put the tracked points in the take"
    )


def _add_force(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--force", action="store_true", help="replace an existing output")


def add_encoder_options(parser: argparse.ArgumentParser) -> None:
    """Add the options that `encoder_settings` reads."""
    default, add = EncoderSettings(), parser.add_argument
    amount = parser.add_mutually_exclusive_group()
    amount.add_argument(
        "--crf",
        type=between(*CRF_RANGE),
        default=default.crf,
        metavar="N",
        help="the faces' quality, from {}, the best, to {} (default: %(default)s)".format(
            *CRF_RANGE
        ),
    )
    amount.add_argument(
        "--bitrate",
        type=between(*_BITRATE_RANGE),
        metavar="KBPS",
        help="the video's kilobits a second, without the sound",
    )
    add("--codec", choices=CODECS, help="default: h264, and vp9 for .webm")
    add(
        "--preset",
        choices=PRESETS,
        default=default.preset,
        metavar="NAME",
        help=f"from {PRESETS[0]} to {PRESETS[-1]}, as in x264 (default: {default.preset})",
    )
    add("--uniform", action="store_true", help="a plain encode, which does not favour faces")


def _add_camera_options(parser: argparse.ArgumentParser, sources: str) -> None:
    """What `cameraman` and `window` share. `sources` is what else SOURCE may be."""
    add = parser.add_argument
    add(
        "source",
        nargs="?",
        default="camera",
        metavar="SOURCE",
        help=f"a camera's number or name, {sources}, or demo (default: the first camera)",
    )
    add(
        "--ptz",
        type=arguments.visca_address,
        metavar="ADDRESS",
        help="move a VISCA camera: sony://HOST, udp://HOST or tcp://HOST, with :PORT if need be",
    )
    add("--calibrate", action="store_true", help="measure the PTZ camera again")
    add(
        "--reach",
        type=between(0, 5),
        default=1.0,
        metavar="N",
        help="how far the PTZ camera may turn from where it starts, in wide pictures (default: 1)",
    )
    for setting in settings_of(Scene).values():
        # The camera man records with its own encoder.
        draws = setting.sink and setting.sink.consumes == "frames"
        if draws and setting.option and setting.name != "record":
            add_setting(parser, setting, default=True)
    screen = parser.add_mutually_exclusive_group()
    screen.add_argument("--fullscreen", action="store_true", help="start in full screen")
    screen.add_argument("--headless", action="store_true", help="open no window")
    add_settings(parser, "tracking.tracker", "outputs.record_sound", defaults=True)
    _add_force(parser)


class CliCommand(NamedTuple):
    """The module under `avatar` whose `run(options)` is the command, its options and its help."""

    module: str
    add_options: Callable[[argparse.ArgumentParser], None]
    summary: str


COMMANDS: Final = {
    "mirror": CliCommand(
        "mirror.command", _mirror, "show a character that copies the face in a camera or a video"
    ),
    "analyze": CliCommand(
        "analysis.command",
        _analyze,
        "read photos, videos or speech into a take, a table or an animation",
    ),
    "portrait": CliCommand("cli.portrait", _portrait, "draw one picture of a character"),
    "teach": CliCommand(
        "teaching.command", _teach, "learn one person's expressions, in the window or from pictures"
    ),
    "evaluate": CliCommand(
        "evaluation.command", _evaluate, "score a classifier on labelled pictures"
    ),
    "export": CliCommand(
        "cli.export", _export, "write the Godot, Unity or Pure Data example to a folder"
    ),
    "encode": CliCommand(
        "cli.encode", _encode, "compress a video or a photo, spending the bits on faces"
    ),
    "cameraman": CliCommand(
        "cameraman.command", _cameraman, "keep faces framed, by cropping or with a PTZ camera"
    ),
    "window": CliCommand(
        "portal.command", _window, "turn the screen into a window that you look through"
    ),
    "doctor": CliCommand(
        "doctor.command", _doctor, "check this computer's cameras, OpenGL, ports and speed"
    ),
}
