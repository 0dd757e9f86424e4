"""Finding a scene by name or path, and saying in one line what is wrong with it."""

import os
import re
import tomllib
from pathlib import Path
from typing import Any, Final

import msgspec
from charset_normalizer import from_bytes
from msgspec.structs import replace

from avatar.behaviour.script import TAUGHT_PREFIX, TRIGGERS
from avatar.errors import MienError, UsageError, wrap_os_errors
from avatar.files import check_input, has_date_codes
from avatar.osc.control import parse_listen
from avatar.osc.profiles import parse_destination
from avatar.resources import SCENES, character_names
from avatar.scene.appearance import is_for_keying, look_of, names_a_picture
from avatar.scene.schema import Scene
from avatar.scene.spelling import check_spelling, not_one_of
from avatar.scene.tracking import check_tracking
from avatar.urls import register_secrets
from perception.names import BLENDSHAPES

_MOST_BYTES: Final = 1_000_000
_ENCODINGS: Final = ["utf_8", "utf_16", "cp1252"]
_QUOTED: Final = re.compile(r"\"([^\"\n]*)\"|'([^'\n]*)'")
_BACKSLASHES: Final = r"write a path that has backslashes in single quotes, as in 'C:\me.vrm'"


def is_path(name: str) -> bool:
    """Whether it cannot be the name of something that ships with Mien."""
    return any(sign in name for sign in "./\\")


def scene_names() -> list[str]:
    """The scenes that ship with Mien."""
    return sorted(path.stem for path in SCENES.glob("*.toml"))


def scene_path(name_or_path: str) -> Path:
    """The file of one of Mien's scenes, or of any other."""
    path = Path(name_or_path)
    if name_or_path in scene_names():
        return SCENES / f"{name_or_path}.toml"
    with wrap_os_errors(path, "cannot be read"):
        if not (is_path(name_or_path) or path.is_file()):
            raise UsageError(str(not_one_of("--scene", name_or_path, scene_names())))
    return path


def load_scene(name_or_path: str) -> Scene:
    """One of Mien's scenes by name, or any file. The files that it names are found from there."""
    path = scene_path(name_or_path)
    text = scene_text(path)
    register_secrets(basic or literal for basic, literal in _QUOTED.findall(text))
    try:
        scene = _placed(_parsed(text), path.parent)
        check_scene(scene)
    except MienError as error:
        raise MienError(f"{path}: {error}") from error
    if scene.outputs.clean is None and not scene.overlays and is_for_keying(scene):
        # Such a scene is going into a stream, whether or not its author knows of the key.
        return replace(scene, outputs=replace(scene.outputs, clean=True))
    return scene


def scene_text(path: Path) -> str:
    """What the file says, in whichever encoding it was saved."""
    check_input(path)
    with wrap_os_errors(path, "cannot be read"), path.open("rb") as file:
        content = file.read(_MOST_BYTES + 1)
    if len(content) > _MOST_BYTES:
        raise MienError(f"{path}: is over 1 MB, which is too large for a scene")
    text = from_bytes(content, cp_isolation=_ENCODINGS, threshold=1.0).best()
    if text is None:
        raise MienError(f"{path}: is not text; a scene is a TOML file")
    return str(text)


def check_scene(scene: Scene) -> None:
    """Raise `MienError` for the faults that the schema cannot describe."""
    look_of(scene)
    check_tracking(scene.tracking)
    try:
        check_outputs(scene)
    except UsageError as error:
        words = str(error).replace("--osc ", "outputs.osc ").replace("--listen ", "control.listen ")
        raise MienError(words) from error
    for shape in scene.gains.keys() - BLENDSHAPES:
        raise not_one_of("a key of [gains]", shape, BLENDSHAPES, ["the 52 ARKit shapes"])
    answered = set()
    for index, rule in enumerate(scene.rules or ()):
        if rule.when not in TRIGGERS and not rule.when.startswith(TAUGHT_PREFIX):
            raise not_one_of(f"rules[{index}].when", rule.when, [*TRIGGERS, f"{TAUGHT_PREFIX}NAME"])
        if rule.when in answered:
            raise MienError(f"rules[{index}].when: an earlier rule answers {rule.when!r}")
        answered.add(rule.when)


def check_outputs(scene: Scene) -> None:
    """Raise `UsageError` for an address or a recording that is wrongly named."""
    outputs = scene.outputs
    for destination in outputs.destinations:
        parse_destination(destination)
    if scene.control.listen is not None:
        parse_listen(str(scene.control.listen))
    if (outputs.split or outputs.keep) and outputs.record and not has_date_codes(outputs.record):
        needed = "a time in the name, as %F-%H%M, and no % that is not a date code"
        raise UsageError(f"{outputs.record}: split and keep need {needed}")


def _parsed(text: str) -> Scene:
    try:
        table = tomllib.loads(text)
        check_spelling(table, Scene)
        return msgspec.convert(table, Scene)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        escape = any(sign in str(error) for sign in ("Unescaped", "hex value"))
        raise MienError(f"is not valid TOML: {error}" + escape * f"; {_BACKSLASHES}") from error
    except msgspec.ValidationError as error:
        fault, _, place = str(error).replace(" | null", "").replace("`", "").partition(" - at $.")
        raise MienError(f"{place}: {fault[:1].lower()}{fault[1:]}") from error


def _placed(scene: Scene, folder: Path) -> Scene:
    def beside(name: str) -> str:
        if re.search(r"[\x00-\x1f]", name):
            raise MienError(f"{name!r} is not a file's name; {_BACKSLASHES}")
        # Forward slashes work everywhere, so a scene written on Windows does too.
        return str(folder.absolute() / name.replace("\\", "/"))

    def chosen(place: str, name: str, own: list[str]) -> str:
        if not (is_path(name) or name in own):
            raise not_one_of(place, name, own)
        return name if name in own else beside(name)

    def listed(place: str, names: tuple[str, ...] | None, own: list[str]) -> Any:
        return names and tuple(chosen(place, name, own) for name in names)

    characters, control, camera = character_names(), scene.control, scene.camera
    scene = replace(
        scene,
        character=chosen("character", scene.character, characters),
        cast=listed("cast", scene.cast, characters),
        control=replace(
            control,
            characters=listed("control.characters", control.characters, characters),
            scenes=listed("control.scenes", control.scenes, scene_names()),
        ),
    )
    if isinstance(scene.background, str) and names_a_picture(scene.background):
        scene = replace(scene, background=beside(scene.background))
    if is_path(voice := scene.speech.voice):
        scene = replace(scene, speech=replace(scene.speech, voice=beside(voice)))
    destinations = [
        re.sub(r"(?<=,parameters=).+?(?=,\w+=|$)", lambda found: beside(found[0]), each)
        for each in scene.outputs.destinations
    ]
    if destinations != list(scene.outputs.destinations):
        scene = replace(scene, outputs=replace(scene.outputs, osc=tuple(destinations)))
    # A camera's name may have dots too, so only what is there counts as a file.
    if isinstance(camera.source, str) and os.path.isfile(file := beside(camera.source)):  # noqa: PTH113
        scene = replace(scene, camera=replace(camera, source=file))
    return scene
