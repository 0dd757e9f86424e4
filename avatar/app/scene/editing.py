"""What differs between two scenes, and laying such differences over a third or over a file."""

import os
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec.structs import asdict, replace

from avatar.app.scene.reading import load_scene, scene_text
from avatar.app.scene.schema import Scene
from avatar.errors import MienError
from avatar.files import plan_output, replace_file

_HEADING = "# A scene for Mien. Run it with: mien --scene FILE\n"

_Table = TypeVar("_Table", bound=msgspec.Struct)


def changed(table: _Table, **keys: Any) -> _Table:
    """A scene with other values. A dictionary changes only the keys that it names in a table."""
    for key, value in keys.items():
        if isinstance(value, dict) and isinstance(inner := getattr(table, key), msgspec.Struct):
            keys[key] = changed(inner, **value)
    return replace(table, **keys)


def differences(before: _Table, after: _Table) -> dict[str, Any]:
    """What `changed` needs to make one from the other."""
    pairs = ((key, getattr(before, key), new) for key, new in asdict(after).items())
    return {
        key: differences(old, new) if isinstance(old, msgspec.Struct) and new else new
        for key, old, new in pairs
        if new != old
    }


def save_scene(scene: Scene, name: str, running: Path | None) -> Path:
    """Write a new file, or bring the `running` one up to date and keep its comments.

    What is being recorded is left as the file has it, so that no later run records unasked.
    """
    import tomlkit

    name = name if Path(name).suffix else f"{name}.toml"
    own = running is not None and os.path.realpath(name) == os.path.realpath(running)
    path = plan_output(name.replace("%", "%%"), [".toml"], force=True)
    if path.exists() and not own:
        raise MienError(f"{path}: already exists; choose another name")
    before = load_scene(str(path)) if own else Scene()
    kept = {"record": before.outputs.record, "take": before.outputs.take}
    document = tomlkit.parse(scene_text(path) if own else _HEADING)
    _enter(differences(before, changed(scene, outputs=kept)), document, path.absolute().parent)
    replace_file(path, tomlkit.dumps(document))
    return path


def _enter(keys: dict[str, Any], table: Any, folder: Path) -> None:
    for key, value in keys.items():
        if value is None:
            table.pop(key, None)
        elif isinstance(value, dict) and key in table and key not in ("gains", "faces"):
            _enter(value, table[key], folder)
        else:
            table[key] = _plain(msgspec.to_builtins(value), folder)


def _plain(value: Any, folder: Path) -> Any:
    """TOML has no null, and a scene that names its neighbours by their names can be moved."""
    if isinstance(value, dict):
        return {key: _plain(each, folder) for key, each in value.items() if each is not None}
    if isinstance(value, list | tuple):
        return [_plain(each, folder) for each in value]
    if isinstance(value, str) and Path(value).is_relative_to(folder):
        return Path(value).relative_to(folder).as_posix()
    return value
