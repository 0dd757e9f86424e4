"""`mien export`: write an engine's example project, with the character, into a folder."""

import logging
import os
import shutil
import sys
import sysconfig
from argparse import Namespace
from pathlib import Path

from avatar.errors import MienError, UsageError, wrap_os_errors
from avatar.examples.contents import EXAMPLES, Files
from avatar.files import OutputFile, locked, replace_file, temp_dir_beside
from avatar.rig import DEFAULT_CHARACTER, character_names

log = logging.getLogger(__name__)


def run(options: Namespace) -> int:
    """Write every file, or none if any is in the way."""
    character = options.avatar or DEFAULT_CHARACTER
    if character not in character_names():
        raise UsageError(
            f"--avatar {character}: choose {' or '.join(character_names())}; "
            "import a character of your own in the engine, and give it a MienDriver"
        )
    with wrap_os_errors(options.folder, "cannot be written"), locked(options.folder):
        example = EXAMPLES[options.example](options.folder, character, _mien_executable())
        changes = _changed_files(example.files, options.force)
        options.folder.mkdir(parents=True, exist_ok=True)
        _write_all(changes, options.folder)
    log.info("saved %s; %s", options.folder.resolve(), example.next_step)
    return 0


def _write_all(files: Files, folder: Path) -> None:
    """Stage every file in a hidden folder, which engines ignore, and then move each into place."""
    with temp_dir_beside(folder / "project") as staging:
        staged = {path: staging / f"{number}-{path.name}" for number, path in enumerate(files)}
        for path, content in files.items():
            replace_file(staged[path], content)
        for path, finished in staged.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            # Writing through a link would change a file outside the folder.
            if path.is_symlink():
                path.unlink()
            with OutputFile(path) as output:
                output.adopt(finished)


def _changed_files(files: Files, force: bool) -> Files:
    changes = {}
    for path, content in files.items():
        if path.is_file() and path.read_bytes() == content:
            continue
        if path.is_dir():
            raise MienError(f"{path}: is a folder, not a file")
        if os.path.lexists(path) and not force:
            raise MienError(f"{path}: already exists and differs; add --force to replace it")
        for folder in path.parents:
            if os.path.lexists(folder) and not folder.is_dir():
                raise MienError(f"{folder}: is a file, not a folder")
        changes[path] = content
    return changes


def _mien_executable() -> str:
    """The `mien` program of this installation, or "" if it has none."""
    folders = [str(Path(sys.argv[0]).absolute().parent), sysconfig.get_path("scripts")]
    found = shutil.which("mien", path=os.pathsep.join(folders))
    return str(Path(found).absolute()) if found else ""
