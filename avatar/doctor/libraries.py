"""Whether the compiled libraries load, and whether two builds of one have overwritten each other.

pip lets distributions with different names install the same package. The last one's files win,
and uninstalling either takes the files of both.
"""

import re
from collections.abc import Iterator
from importlib import import_module, metadata
from importlib.machinery import PathFinder
from typing import NamedTuple

from avatar.doctor.checks import REINSTALL, CheckResult, CheckStatus, pip, result_from_error
from perception.native import LibraryMissing, naming_missing_libraries

_COMPILED = ("cv2", "ai_edge_litert.interpreter", "av", "pygame", "skia", "imgui_bundle")


class _Family(NamedTuple):
    """The builds of one package. Mien depends on `own`, in these `versions`."""

    title: str
    package: str
    own: str
    versions: str = ""


_OPENCV = _Family("OpenCV", "cv2", "opencv-python", "<5")
_PYGAME = _Family("pygame", "pygame", "pygame-ce")


def check() -> Iterator[CheckResult]:
    """Each library is imported, so this also finds what the system lacks."""
    yield from (_of_builds(family) for family in (_OPENCV, _PYGAME))
    gone = [each.package for each in (_OPENCV, _PYGAME) if not _is_present(each.package)]
    found = (_load_fault(name) for name in _COMPILED if name not in gone)
    # One missing system library stops several.
    faults = {(*fault.commands,) or fault.message: fault for fault in found if fault}
    yield from faults.values()
    if not (faults or gone):
        yield CheckResult(CheckStatus.OK, "The compiled libraries load")


def _of_builds(family: _Family) -> CheckResult:
    builds = _installed(family.package)
    listed = " and ".join(f"{name} {version}" for name, version in builds.items())
    if not _is_present(family.package):
        verdict, fact = CheckStatus.FAULT, f"The files of {listed or family.own} are missing"
    elif family == _PYGAME and _is_plain_pygame():
        verdict, fact = CheckStatus.FAULT, f"Found {listed or 'pygame'}; Mien needs pygame-ce alone"
    elif len(builds) > 1:
        verdict, fact = CheckStatus.WARNING, f"{listed} have overwritten each other's files"
    else:
        return CheckResult(
            CheckStatus.OK, f"{family.title} has one build: {listed or 'not from pip'}"
        )
    # Whoever installed OpenCV's extra modules keeps them.
    kept = "opencv-contrib-python" if "contrib" in listed else family.own
    version = f"=={builds[family.own]}" if family.own in builds else family.versions
    removal = [pip(f"uninstall -y {' '.join(builds)}")] if builds else []
    commands = [*removal, pip(f'install "{kept}{version}"')]
    return CheckResult(verdict, fact, f"Install {kept} afresh, as the only build:", commands)


def _installed(package: str) -> dict[str, str]:
    """Each build's version. Those in a later folder of the path are hidden, and do no harm."""
    folders: dict[str, dict[str, str]] = {}
    for each in metadata.distributions():
        # Unlike `files`, the record still lists what has been deleted.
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


def _load_fault(name: str) -> CheckResult | None:
    try:
        with naming_missing_libraries():
            import_module(name)
    except LibraryMissing as error:
        return result_from_error(error)
    except ImportError as error:
        return CheckResult(CheckStatus.FAULT, f"{name} will not load: {error}", REINSTALL)
    return None
