"""Finding a character by name or path, and saying in one line why it cannot be loaded."""

import struct
from pathlib import Path
from typing import Final

import numpy as np

from avatar.errors import MienError, UsageError
from avatar.resources import CHARACTERS, character_names
from avatar.rig.character import Character
from avatar.rig.gltf.document import Document
from avatar.rig.gltf.faults import BadGltf
from avatar.rig.gltf.scene import read_character

# pygltflib does not check fields against the schema, so a wrong one fails where it is first used.
_MALFORMED: Final = (
    ArithmeticError,
    AttributeError,
    LookupError,
    RecursionError,
    TypeError,
    ValueError,
    struct.error,
)


def load_character(name_or_path: str | Path) -> Character:
    """One of Mien's own characters by name, or any .vrm, .glb or .gltf file."""
    path = Path(name_or_path)
    if name_or_path in character_names():
        path = CHARACTERS / f"{name_or_path}.glb"
    try:
        if not path.exists() and not path.suffix and len(path.parts) == 1:
            known = ", ".join(character_names())
            raise UsageError(
                f"There is no character {path}. Choose {known}, or a VRM or glTF file."
            )
        if not path.is_file():
            raise BadGltf("it is not a file" if path.exists() else "there is no such file")
        with np.errstate(all="raise", under="ignore"):
            return read_character(Document(path), path.stem)
    except BadGltf as error:
        cause = str(error)
    except OSError as error:
        cause = error.strerror or str(error)
    except _MALFORMED as error:
        cause = f"it is not valid glTF ({type(error).__name__}: {str(error)[:100]})"
    raise MienError(f"Cannot load the avatar {path}: {' '.join(cause.split())}.")
