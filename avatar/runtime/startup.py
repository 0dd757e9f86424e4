"""Loading the libraries: quickly, quietly, and with a one-line reason if one will not load."""

import gc
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from avatar.errors import MienError
from avatar.stderr import suppress_stderr_lines
from perception.native import LibraryMissing, naming_missing_libraries

_GC_THRESHOLD = 200_000
_CONFLICTING = ("cv2", "pygame")
_OVERLAPPING = ("av", *_CONFLICTING)


@contextmanager
def loading() -> Iterator[None]:
    """What is made inside is never searched for garbage, which would stall a later frame."""
    threshold = gc.get_threshold()
    gc.set_threshold(_GC_THRESHOLD)
    try:
        yield
    finally:
        gc.freeze()
        gc.set_threshold(*threshold)


@contextmanager
def guarded_imports() -> Iterator[None]:
    """Wraps a whole command, since each part of one imports its libraries when it is needed."""
    sys.meta_path.insert(0, finder := _ImportGuard())
    try:
        with naming_missing_libraries():
            yield
    except LibraryMissing as error:
        raise MienError(str(error)) from error
    finally:
        sys.meta_path.remove(finder)


class _ImportGuard:
    """Checks the import of the packages whose wheels overlap, whichever comes first."""

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in _OVERLAPPING:
            return None
        others = (each for each in sys.meta_path if not isinstance(each, _ImportGuard))
        spec = next(filter(None, (each.find_spec(name, path, target) for each in others)), None)
        # Uninstalling one of two builds takes the files of both, and may leave an empty package.
        if name in _CONFLICTING and not (spec and spec.origin):
            raise LibraryMissing(
                f"The package {name} is missing or damaged. "
                "For the commands that mend it, run: mien doctor --only libraries"
            )
        if spec and sys.platform == "darwin":
            # OpenCV bundles the SDL and libavdevice that pygame and PyAV do, and the Objective-C
            # runtime warns of each class that it meets twice. Mien uses neither of OpenCV's.
            loader: Any = spec.loader
            loader.exec_module = suppress_stderr_lines(b"objc[")(loader.exec_module)
        return spec
