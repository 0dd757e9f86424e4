"""The tracker and the aligner with which the workshop measures its images."""

from functools import cache

import cv2

from perception.geometry import ProcrustesAligner
from perception.resources import parameters
from perception.tracking.mesh.tracker import MeshTracker


@cache
def tracker() -> MeshTracker:
    """This process's own. There is a process a core, so it keeps to one thread."""
    cv2.setNumThreads(1)
    return MeshTracker()


def aligner() -> ProcrustesAligner:
    """An aligner to the mean face as it is now on disk, which a fit may just have rewritten."""
    return ProcrustesAligner(parameters("mean_face")["shape"])
