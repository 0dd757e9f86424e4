from collections import Counter

import numpy as np
import pytest
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from avatar.rig import VOWELS, Pose, load_character
from avatar.rig.animator import Animator
from avatar.rig.character import POSITION
from morph_targets import morphed_positions, target_names
from perception.names import BLENDSHAPES, other_side
from workshop.characters.modelling.meshing import polygonise
from workshop.characters.modelling.sdf import ellipsoid


@pytest.fixture(scope="module", params=["maxine", "walter"])
def character(request):
    return load_character(request.param)


def points(character, shapes):
    return np.vstack([morphed_positions(p, shapes) for p in character.parts])


def open_edges(triangles):
    ends = np.roll(triangles, 1, axis=1)
    edges = Counter(zip(triangles.ravel().tolist(), ends.ravel().tolist(), strict=True))
    return [(a, b) for (a, b), count in edges.items() if edges[b, a] != count]


def pieces(edges):
    used, numbers = np.unique(np.ravel(edges), return_inverse=True)
    graph = coo_array((np.ones(len(edges)), numbers.reshape(-1, 2).T), shape=(len(used),) * 2)
    return connected_components(graph, directed=False)[0]


def test_it_has_the_52_shapes_and_the_vowels_and_each_moves_it(character):
    assert target_names(character) == {*BLENDSHAPES, *VOWELS}
    rest = points(character, {})
    for name in target_names(character):
        assert 0.0015 < np.abs(points(character, {name: 1}) - rest).max() < 0.06, name


def test_left_is_its_own_left_and_right_is_its_reflection(character):
    rest = points(character, {})
    for name in (name for name in BLENDSHAPES if name.endswith("Left")):
        left, right = (points(character, {shape: 1}) - rest for shape in (name, other_side(name)))
        if name in ("jawLeft", "mouthLeft"):
            assert left[:, 0].sum() > 0 > right[:, 0].sum(), name
        else:
            places = [np.average(rest[:, 0], weights=np.abs(m).sum(axis=1)) for m in (left, right)]
            assert places[0] > 0.01, name
            assert places[1] == pytest.approx(-places[0], abs=0.003), name


def test_the_skin_is_one_piece_open_only_at_the_eyes_throat_collar_and_scalp(character):
    (skin,) = (part for part in character.parts if part.name == "skin")
    assert pieces(np.vstack([skin.triangles[:, :2], skin.triangles[:, 1:]])) == 1
    under_hair = character.name == "maxine"
    assert pieces(open_edges(skin.triangles)) == 4 + under_hair


def swings(character, poses):
    """For each frame at 30 a second, how far each part's vertices are from those of a still."""
    animator = Animator(character)
    for frame, pose in enumerate(poses):
        moving, still = animator.evaluate(pose, frame / 30).world, animator.evaluate(pose).world
        if frame % 4 == 0:
            yield {
                part.name: np.abs(
                    part.skin.deform(part.vertices[:, POSITION], moving)
                    - part.skin.deform(part.vertices[:, POSITION], still)
                ).max()
                for part in character.parts
                if part.name in ("hair", "skin")
            }


def test_hair_sways_with_a_shake_of_the_head_and_then_settles(character):
    shake = [Pose(yaw=30 * np.sin(frame * np.pi / 10)) for frame in range(30)]
    frames = list(swings(character, shake + [Pose()] * 60))
    assert 0.005 < max(frame["hair"] for frame in frames) < 0.06
    assert max(frame["skin"] for frame in frames) < 1e-5
    # No collider pushes on hair that is at rest, and gravity only just bends it.
    assert frames[-1]["hair"] < 0.005


@pytest.mark.parametrize("seed", range(3))
def test_any_union_of_ellipsoids_meshes_as_a_closed_surface_that_faces_out(seed):
    chance = np.random.default_rng(seed)
    solid = ellipsoid((0, 0, 0), 20)
    for _ in range(3):
        solid = solid.union(ellipsoid(chance.uniform(-15, 15, 3), chance.uniform(10, 18, 3)), 8)
    mesh = polygonise(solid, [-45] * 3, [45] * 3, lambda places: np.full(len(places), 3.0))
    a, b, c = mesh.points[mesh.triangles.T]
    volume = (np.cross(a, b) * c).sum() / 6
    inside = solid.distance(chance.uniform(-45, 45, (100_000, 3))) < 0
    assert not open_edges(mesh.triangles)
    assert volume == pytest.approx(inside.mean() * 90**3, rel=0.05)
    assert np.linalg.norm(a - b, axis=1).mean() == pytest.approx(3, rel=0.15)
