"""Whether the compiled libraries load, and whether two builds of one have overwritten each other.

pip lets distributions with different names install the same package. The last one's files win,
and uninstalling either takes the files of both.
"""

import re
from collections.abc import Iterator
from importlib import import_module, metadata
from importlib.machinery import PathFinder
from typing import NamedTuple

from avatar.doctor.checks import (
    REINSTALL,
    CheckResult,
    fault,
    ok,
    pip_command,
    result_from_error,
    warning,
)
from perception.native import LibraryMissing, naming_missing_libraries

_COMPILED = (
    "cv2",
    "ai_edge_litert.interpreter",
    "av",
    "pygame",
    "skia",
    "imgui_bundle",
    "miniaudio",
)


class _Library(NamedTuple):
    """A package that several distributions install. Mien needs this one, in these `versions`."""

    title: str
    package: str
    distribution: str
    versions: str = ""


_OPENCV = _Library("OpenCV", "cv2", "opencv-python", "<5")
_PYGAME = _Library("pygame", "pygame", "pygame-ce")


def check() -> Iterator[CheckResult]:
    """Each library is imported, so this also finds what the system lacks."""
    yield from map(_check_builds, (_OPENCV, _PYGAME))
    missing = [each.package for each in (_OPENCV, _PYGAME) if not _is_present(each.package)]
    found = (_import_fault(name) for name in _COMPILED if name not in missing)
    # One missing system library breaks several imports, and is reported once.
    faults = {(*each.commands,) or each.message: each for each in found if each}
    yield from faults.values()
    if not (faults or missing):
        yield ok("The compiled libraries load")


def _check_builds(library: _Library) -> CheckResult:
    builds = _installed_builds(library.package)
    listed = " and ".join(f"{name} {version}" for name, version in builds.items())
    wanted = library.distribution
    if not _is_present(library.package):
        report, message = fault, f"The files of {listed or wanted} are missing"
    elif library == _PYGAME and _is_plain_pygame():
        report, message = fault, f"Found {listed or 'pygame'}; Mien needs pygame-ce alone"
    elif len(builds) > 1:
        report, message = warning, f"{listed} have overwritten each other's files"
    else:
        return ok(f"{library.title} has one build: {listed or 'not from pip'}")
    # Whoever installed OpenCV's extra modules keeps them.
    kept = "opencv-contrib-python" if "contrib" in listed else wanted
    version = f"=={builds[wanted]}" if wanted in builds else library.versions
    removal = [pip_command(f"uninstall -y {' '.join(builds)}")] if builds else []
    commands = [*removal, pip_command(f'install "{kept}{version}"')]
    return report(message, f"Install {kept} afresh, as the only build:", commands)


def _installed_builds(package: str) -> dict[str, str]:
    """Each distribution's version. Those later in `sys.path` are shadowed, and do no harm."""
    folders: dict[str, dict[str, str]] = {}
    for each in metadata.distributions():
        # Unlike `files`, RECORD still lists what has been deleted.
        if re.search(f"(?m)^{package}/__init__.py,", each.read_text("RECORD") or ""):
            name = each.name.lower().replace("_", "-")
            folders.setdefault(str(each.locate_file("")), {})[name] = each.version
    return dict(sorted(next(iter(folders.values()), {}).items()))


def _is_present(package: str) -> bool:
    spec = PathFinder.find_spec(package)
    return bool(spec and spec.origin)


def _is_plain_pygame() -> bool:
    try:
        return not hasattr(import_module("pygame"), "IS_CE")
    except ImportError:
        return False


def _import_fault(name: str) -> CheckResult | None:
    try:
        with naming_missing_libraries():
            import_module(name)
    except LibraryMissing as error:
        return result_from_error(error)
    except ImportError as error:
        return fault(f"{name} will not load: {error}", REINSTALL)
    return None
