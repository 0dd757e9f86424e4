"""The tracker with which the workshop measures its pictures."""

from functools import cache

import cv2

from perception.tracking.mesh.tracker import MeshTracker


@cache
def tracker() -> MeshTracker:
    """This process's own. There is a process a core, so it keeps to one thread."""
    cv2.setNumThreads(1)
    return MeshTracker()
