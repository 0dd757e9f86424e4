"""A file a tracker: what turns its sightings of one person into motion and labels.

The table names each observer without importing it, so that a tracker loads only its own libraries.
"""

from typing import Final

OBSERVERS: Final = {
    "mesh": "mesh:MeshObserver",
    "blobs": "blobs:BlobObserver",
    "wireframe": "wireframe:WireframeObserver",
}
