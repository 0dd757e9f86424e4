"""What a character does: readings in, poses out."""

from avatar.behaviour.base import Behaviour, Line
from avatar.behaviour.companion import Companion
from avatar.behaviour.expressions import still_pose
from avatar.behaviour.mimic import Mimic
from avatar.behaviour.mirror import Mirror
from avatar.behaviour.mirroring import mirrored

__all__ = ["Behaviour", "Companion", "Line", "Mimic", "Mirror", "mirrored", "still_pose"]
