"""Turning a compiled dependency's import error into the system package to install."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

# The loaders' own words. Python writes the Windows ones in English whatever the system's language.
_WINDOWS = "DLL load failed"
_LINUX = re.compile(r"(lib[\w.+-]+\.so[\d.]*): cannot open shared object file")
# What OpenCV, Skia and Dear ImGui link to and do not bundle. The packages below bring them all.
_DESKTOP = re.compile(r"lib(E?GL|glib|gthread|X|xcb|expat)")
_PACKAGES = "libgl1 libegl1 libglib2.0-0"
_REDISTRIBUTABLE = (
    "the latest Microsoft Visual C++ Redistributable; to do so, run: "
    "winget install Microsoft.VCRedist.2015+.x64"
)


class LibraryMissing(ImportError):
    """A system library is absent. The message is the fact and then the remedy, in one line."""


@contextmanager
def naming_missing_libraries() -> Iterator[None]:
    """In the block, an import that fails for want of a system library raises `LibraryMissing`."""
    try:
        yield
    except LibraryMissing:
        raise
    except ImportError as error:
        if message := _explanation(error):
            raise LibraryMissing(message, name=error.name, path=error.path) from error
        raise


def _explanation(error: ImportError) -> str | None:
    text = " ".join(str(error).split())
    if _WINDOWS in text:
        fact = text[text.index(_WINDOWS) :].partition(". ")[0].rstrip(".")
        also = "the Media Feature Pack if Windows is an N edition, and " * (error.name == "cv2")
        return f"{fact}. Install {also}{_REDISTRIBUTABLE}"
    if not (missing := _LINUX.search(text)):
        return None
    fact = f"The system library {missing[1]} is missing"
    if _DESKTOP.match(missing[1]):
        return f"{fact}. On Debian or Ubuntu, run: sudo apt install {_PACKAGES}"
    return f"{fact}. Install the system's package that has it"
