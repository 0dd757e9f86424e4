"""What each example consists of, and where its files go."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Final, NamedTuple

from avatar.examples.unity_character import encode_character
from avatar.resources import CHARACTERS, DEFAULT_CHARACTER, SCENES
from avatar.rig import load_character

Files = dict[Path, bytes]


class EngineExample(NamedTuple):
    """Each file's content by its destination, and what the user should do next."""

    files: Files
    next_step: str


def godot(folder: Path, character: str, program: str) -> EngineExample:
    """A project; or the add-on and the demo alone, if `folder` is a project already."""
    files = _shipped_files("godot", folder)
    _set_program_path(files, folder / "addons/mien/installed.gd", program)
    _set_figure(files, folder / "mien_demo/demo.tscn", character)
    glb = CHARACTERS / f"{character}.glb"
    files[folder / "mien_demo/character.glb"] = glb.read_bytes()
    if not (folder / "project.godot").exists():
        return EngineExample(files, "import its project.godot in Godot 4, and press F5")
    inside = {path: content for path, content in files.items() if path.parent != folder}
    return EngineExample(inside, "open mien_demo/demo.tscn in Godot, and press F6")


def unity(folder: Path, character: str, program: str) -> EngineExample:
    """A package, which goes among the others if `folder` is a Unity project."""
    step = "add its package.json from disk"
    if (folder / "ProjectSettings/ProjectVersion.txt").exists():
        folder, step = folder / "Packages/org.mien.face", "choose Mien"
    files = _shipped_files("unity", folder)
    _set_program_path(files, folder / "Runtime/Core/Installed.cs", program)
    _set_figure(files, folder / "Samples~/Mirror/Mirror.unity", character)
    files[folder / "Samples~/Mirror/Character.bytes"] = encode_character(load_character(character))
    return EngineExample(files, f"in Unity's Package Manager, {step}, and import the sample Mirror")


def puredata(folder: Path, _character: str, _program: str) -> EngineExample:
    """An abstraction, and its help patch as the example."""
    files = _shipped_files("puredata", folder)
    return EngineExample(files, "open mien-help.pd, and run: mien --osc mien")


EXAMPLES: Final[dict[str, Callable[[Path, str, str], EngineExample]]] = {
    each.__name__: each for each in (godot, unity, puredata)
}


def _shipped_files(name: str, folder: Path) -> Files:
    # Godot leaves its cache in a checkout whose project has been opened.
    paths = (path.relative_to(SCENES / name) for path in sorted((SCENES / name).rglob("*")))
    return {
        folder / path: (SCENES / name / path).read_bytes()
        for path in paths
        if (SCENES / name / path).is_file() and ".godot" not in path.parts
    }


def _set_figure(files: Files, scene: Path, character: str) -> None:
    """Have the scene's launcher ask for arms that fit this character."""
    files[scene] = files[scene].replace(DEFAULT_CHARACTER.encode(), character.encode())


def _set_program_path(files: Files, source: Path, program: str) -> None:
    """Fill in the source's empty string. A JSON string is also valid in GDScript and C#."""
    files[source] = files[source].replace(b'""', json.dumps(program).encode())
