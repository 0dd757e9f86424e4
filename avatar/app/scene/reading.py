"""Finding a scene by name or path, and saying in one line what is wrong with it."""

import re
import tomllib
from pathlib import Path
from typing import Final

import msgspec
from charset_normalizer import from_bytes
from msgspec.structs import replace

from avatar.app.scene.dressing import look_of, names_a_picture
from avatar.app.scene.schema import Scene
from avatar.app.scene.spelling import check_spelling, not_one_of
from avatar.behaviour.rules import CUES, TAUGHT
from avatar.errors import MienError, UsageError, blaming
from avatar.files import check_input
from avatar.osc.profiles import parse_destination
from avatar.resources import SCENES
from avatar.rig import character_names

_MOST_BYTES: Final = 1_000_000
_ENCODINGS: Final = ["utf_8", "utf_16", "cp1252"]
_BACKSLASHES: Final = r"write a path that has backslashes in single quotes, as in 'C:\me.vrm'"
_NOT_A_NAME: Final = re.compile(r"[./\\]")


def scene_names() -> list[str]:
    """The scenes that ship with Mien."""
    return sorted(path.stem for path in SCENES.glob("*.toml"))


def load_scene(name_or_path: str) -> Scene:
    """One of Mien's scenes by name, or any file. The files that it names are found from there."""
    path = Path(name_or_path)
    if name_or_path in scene_names():
        path = SCENES / f"{name_or_path}.toml"
    with blaming(path, "cannot be read"):
        if not (_NOT_A_NAME.search(name_or_path) or path.is_file()):
            raise UsageError(str(not_one_of("--scene", name_or_path, scene_names())))
        check_input(path)
        with path.open("rb") as file:
            content = file.read(_MOST_BYTES + 1)
    try:
        scene = _placed(_parsed(content), path.parent)
        _check_words(scene)
    except MienError as error:
        raise MienError(f"{path}: {error}") from error
    return scene


def _parsed(content: bytes) -> Scene:
    if len(content) > _MOST_BYTES:
        raise MienError("is over 1 MB, which is too large for a scene")
    text = from_bytes(content, cp_isolation=_ENCODINGS, threshold=1.0).best()
    if text is None:
        raise MienError("is not text; a scene is a TOML file")
    try:
        table = tomllib.loads(str(text))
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

    character, background, voice = scene.character, scene.background, scene.speech.voice
    if _NOT_A_NAME.search(character):
        scene = replace(scene, character=beside(character))
    elif character not in character_names():
        raise not_one_of("character", character, character_names())
    if isinstance(background, str) and names_a_picture(background):
        scene = replace(scene, background=beside(background))
    if _NOT_A_NAME.search(voice):
        scene = replace(scene, speech=replace(scene.speech, voice=beside(voice)))
    return scene


def _check_words(scene: Scene) -> None:
    """The values whose choices the schema cannot list."""
    look_of(scene)
    for destination in scene.outputs.destinations:
        try:
            parse_destination(destination)
        except UsageError as error:
            raise MienError(f"outputs.osc {str(error).removeprefix('--osc ')}") from error
    answered = set()
    for index, rule in enumerate(scene.rules or ()):
        if rule.when not in CUES and not rule.when.startswith(TAUGHT):
            raise not_one_of(f"rules[{index}].when", rule.when, [*CUES, f"{TAUGHT}NAME"])
        if rule.when in answered:
            raise MienError(f"rules[{index}].when: an earlier rule answers {rule.when!r}")
        answered.add(rule.when)
