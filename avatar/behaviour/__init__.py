"""What a character does: readings in, poses out."""

from avatar.behaviour.expressions import still_pose
from avatar.behaviour.mirror import Mirror
from avatar.behaviour.mirroring import mirrored

__all__ = ["Mirror", "mirrored", "still_pose"]
