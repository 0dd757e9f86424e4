"""Characters: what they are made of, how they are loaded, and how a pose moves them."""

from avatar.rig.character import Character
from avatar.rig.loading import DEFAULT_CHARACTER, character_names, load_character
from avatar.rig.pose import VOWELS, Pose
from avatar.rig.report import report

__all__ = [
    "DEFAULT_CHARACTER",
    "VOWELS",
    "Character",
    "Pose",
    "character_names",
    "load_character",
    "report",
]
