"""What differs between two scenes, and laying such differences over a third or over a file."""

import os
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import asdict, replace

from avatar.errors import MienError
from avatar.files import OutputFile, claim_output
from avatar.scene.loading import load_scene
from avatar.scene.schema import Scene, is_path
from avatar.scene.settings import settings_of
from avatar.toml_files import toml_text
from avatar.urls import secrets_in, without_secrets

SHAPE_TABLES = ("gains", "shapes")
"""The tables that have a key for any blendshape."""

_HEADING = "# A scene for Mien. Run it with: mien --scene FILE\n"
_OPTIONAL = {each.name for each in settings_of(Scene).values() if each.default is None}
"""A scene may lack such a table, so no single key of one can be laid over it."""
_FILES = {each.name for each in settings_of(Scene).values() if each.is_file}


def changed[Table: msgspec.Struct](table: Table, **keys: Any) -> Table:
    """A scene with other values. A dictionary changes only the keys that it names in a table."""
    for key, value in keys.items():
        if isinstance(value, dict) and isinstance(inner := getattr(table, key), msgspec.Struct):
            keys[key] = changed(inner, **value)
    return replace(table, **keys)


def differences[Table: msgspec.Struct](before: Table, after: Table) -> dict[str, Any]:
    """What `changed` needs to make one from the other."""
    pairs = ((key, getattr(before, key), new) for key, new in asdict(after).items())
    return {
        key: differences(old, new)
        if isinstance(old, msgspec.Struct) and key not in _OPTIONAL
        else new
        for key, old, new in pairs
        if differ(old, new)
    }


def differ(one: object, other: object) -> bool:
    """Unlike `!=`, it sees the order of a table, in which a game asks for its faces."""
    return one is not other and repr(one) != repr(other)


def save_scene(scene: Scene, name: str, running: Path | None) -> OutputFile:
    """Write a new file, or bring the `running` one up to date and keep its comments.

    What is being recorded is left as the file has it, so that no later run records unasked.
    """
    from avatar.toml_editing import edited_toml

    name = name if Path(name).suffix else f"{name}.toml"
    is_running = running is not None and os.path.realpath(name) == os.path.realpath(running)
    with claim_output(name.replace("%", "%%"), [".toml"], force=True) as output:
        path = output.path
        if path.exists() and not is_running:
            raise MienError(f"{path}: already exists; choose another name")
        before = load_scene(str(path)) if is_running else Scene()
        for setting in settings_of(type(scene)).values():
            if setting.sink and not setting.sink.real_time:
                scene = setting.set(scene, setting.get(before))
        # Plain `mien` has a guest, and a saved scene may well be for a stream.
        scene = changed(scene, guest=before.guest)
        source = _storable(scene.camera.source, before.camera.source)
        if source != scene.camera.source:
            output.remark = ", without the password or key in the stream's URL"
        if scene.audio.microphone is not False:
            output.remark = f"{output.remark}; it turns the microphone on"
        if scene.outputs.clean:
            # The file may only imply it, by a background that is about to change.
            before = changed(before, outputs={"clean": None})
        for key in SHAPE_TABLES:
            # In the file's order they are changed in place.
            now = getattr(scene, key)
            order = (name for name in getattr(before, key) | now if name in now)
            scene = changed(scene, **{key: {name: now[name] for name in order}})
        changes = differences(before, changed(scene, camera={"source": source}))
        old, new = (
            _to_toml("", msgspec.to_builtins(each), path.absolute().parent)
            for each in (_replaced_by(changes, before), changes)
        )
        text = toml_text(path, "scene") if is_running else _HEADING
        try:
            text = edited_toml(text, old, new)
        except MienError as error:
            raise MienError(f"{path}: {error}") from error
        output.write_whole((text or _HEADING).encode())
    return output


def _storable(source: str | int | None, stored: str | int | None) -> str | int | None:
    """A scene gets passed around, so it has a stream's secrets only if they were put there."""
    if not isinstance(source, str) or os.path.exists(source):  # noqa: PTH110 (it may be a long URL)
        return source
    if {*secrets_in(source)} <= {*secrets_in(str(stored))}:
        return source
    plain = without_secrets(source)
    return stored if without_secrets(str(stored)) == plain else plain


def _replaced_by(changes: dict[str, Any], table: msgspec.Struct) -> dict[str, Any]:
    """The values that `changed` would replace."""
    return {
        key: _replaced_by(changes[key], old)
        if isinstance(old, msgspec.Struct) and isinstance(changes[key], dict)
        else old
        for key, old in asdict(table).items()
        if key in changes
    }


def _to_toml(key: str, value: Any, folder: Path) -> Any:
    """TOML has no null."""
    if isinstance(value, dict):
        return {name: _to_toml(name, v, folder) for name, v in value.items() if v is not None}
    if isinstance(value, list | tuple):
        return [_to_toml(key, each, folder) for each in value]
    return _relative_to(folder, value) if key in _FILES and isinstance(value, str) else value


def _relative_to(folder: Path, name: str) -> str:
    """An option names a file from the current folder. A scene beside its files can be moved."""
    if is_path(name) and os.path.exists(name):  # noqa: PTH110 (it may be a long URL)
        name = os.path.abspath(name)  # noqa: PTH100 (it must lose any `..`)
    if not Path(name).is_relative_to(folder):
        return name
    relative = Path(name).relative_to(folder).as_posix()
    return relative if is_path(relative) else f"./{relative}"
