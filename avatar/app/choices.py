"""The values that the command line and scene files share. Nothing heavy is imported here."""

from typing import Final, Literal, get_args

BehaviourName = Literal["mirror", "mimic", "companion"]
BEHAVIOURS: Final[tuple[BehaviourName, ...]] = get_args(BehaviourName)
MOST_EXAGGERATION: Final = 3
MOST_GAIN: Final = 4
SIDES: Final = range(64, 8193)
"""The widths and heights that a picture can have."""
