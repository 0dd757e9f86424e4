"""Characters: their meshes, materials and skeletons, how they load, and how a pose moves them."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from avatar.resources import DEFAULT_CHARACTER, character_names
from avatar.rig.pose import Pose
from perception.names import VOWELS

if TYPE_CHECKING:
    from avatar.rig.character import Character
    from avatar.rig.gltf.loader import load_character
    from avatar.rig.reporting import report

__all__ = [
    "DEFAULT_CHARACTER", "VOWELS", "Character", "Pose", "character_names", "load_character",
    "report",
]  # fmt: skip

# These are imported on first use: they would double the start of a run that draws nothing.
_MODULES = {"Character": "character", "load_character": "gltf.loader", "report": "reporting"}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'avatar.rig' has no attribute {name!r}")
    return resolve_name(f"avatar.rig.{_MODULES[name]}:{name}")
