"""Hair as lofted locks, each a flattened tube that tapers to a point."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from workshop.characters.modelling.geometry import Array, ModelMesh, along, mix, spline, unit

_TAPER = (0.6, 0.95, 1.0, 0.84, 0.52, 0.04)
_SIDES = np.radians([-180, -90, -30, 30, 90, 180])


def lock(
    knots: Array,
    outward: Array,
    width: float,
    thickness: float,
    seed: float,
    rings: int = 8,
    taper: Sequence[float] = _TAPER,
) -> ModelMesh:
    """A lock from root to tip whose broad side faces `outward`: one direction, or one a ring.

    `seed` is its offset across the strand texture, and `taper` its width profile.
    """
    places = np.linspace(0, 1, rings)
    path = spline(knots, places)
    heading = unit(np.gradient(path, axis=0))
    sideways = unit(np.cross(heading, outward))
    face = np.cross(sideways, heading)
    girth = spline(taper, places)[:, None]
    across, up = np.sin(_SIDES), np.cos(_SIDES)
    rows = (
        path[:, None]
        + along(girth * across * width / 2, sideways[:, None])
        + along(girth * up * thickness / 2, face[:, None])
    )
    round_normals = along(across[None], sideways[:, None]) + along(up[None], face[:, None])
    # Normals that lean towards the mass light it as one soft shape, not as a heap of tubes.
    lean = along(np.where(up < -0.5, -1.2, 1.2)[None], face[:, None])
    normals = unit(round_normals + lean).reshape(-1, 3)
    u, v = np.meshgrid(seed + across * width / 130, places)
    return replace(ModelMesh.loft(rows), normals=normals, uvs=np.stack([u, v], -1).reshape(-1, 2))


def edge_shaded(one_lock: ModelMesh, brightness: float) -> ModelMesh:
    """A lock that is darker at its edges, so that it stands out from those beside it."""
    shade = brightness * (0.3 + 0.7 * np.minimum(np.abs(np.cos(_SIDES)) / np.cos(_SIDES).max(), 1))
    return one_lock.tinted(np.resize(shade, len(one_lock.points))[:, None])


def strand_texture(dark: Array, light: Array) -> Array:
    """The texture of locks: streaks that run down it, from darker roots."""
    noise = np.random.default_rng(0).normal(size=(3, 112))
    streaks = cv2.resize(noise, (256, 128), interpolation=cv2.INTER_CUBIC)
    share = 0.6 + 0.17 * streaks + 0.35 * np.linspace(0, 1, 128)[:, None] ** 0.6
    return mix(dark, light, np.clip(share, 0, 1))
