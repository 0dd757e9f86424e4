from dataclasses import replace

import numpy as np
import pytest
from cards import BLUE, RED, card, draw, figure, picture
from scipy.sparse import csc_array

from avatar.render.gl import GL
from avatar.render.look import Light, Look, Plain, Transparent
from avatar.render.mesh import TriangleOrder
from avatar.render.shading.mtoon import EXPOSURE
from avatar.rig import Pose, load_character
from avatar.rig.expressions import Expression, MaterialBind
from avatar.rig.material import MToonParameters, Texture
from benchmarks.vroid_like import write_vroid_like
from perception.names import Emotion

pytestmark = pytest.mark.usefixtures("context")

QUARTERS = [[(255, 0, 0), (0, 255, 0)], [(0, 0, 255), (255, 255, 255)]]


def srgb(colour):
    return [c * 12.92 if c <= 0.0031308 else 1.055 * c ** (1 / 2.4) - 0.055 for c in colour]


def texture(rows, **more):
    pixels = np.pad(np.uint8(rows), ((0, 0), (0, 0), (0, 1)), constant_values=255)
    return Texture(pixels, (GL.GL_REPEAT,) * 2, GL.GL_NEAREST, **more)


def sun(degrees=0):
    """One white light of strength 1 for toons, this far to the right of the viewer."""
    off, angle = Light((0, 0, 1), strength=0), np.radians(degrees)
    key = Light((np.sin(angle), 0, np.cos(angle)), strength=1 / EXPOSURE)
    return Look(Plain((0, 0, 0)), key, off, off)


def screen(*light):
    return pytest.approx(255 * np.array(srgb(light)), abs=3)


def middle(part, look=None, **pose):
    return draw(part, look=look or sun(), **pose)[50, 50, :3].astype(int)


@pytest.mark.parametrize(("degrees", "shift"), [(0, 0), (90, 0), (80, 0), (140, 0), (90, -0.3)])
def test_mtoon_ramps_from_shade_to_light_as_its_specification_says(degrees, shift):
    lit, shade = np.array([0.9, 0.6, 0.3]), np.array([0.1, 0.2, 0.4])
    share = np.interp(np.cos(np.radians(degrees)) + shift, (-0.5, 0.5), (0, 1))
    part = card(colour=(*lit, 1), toon=MToonParameters(shade=tuple(shade), shift=shift, toony=0.5))
    assert middle(part, sun(degrees)) == screen(*(shade + (lit - shade) * share))


def test_mtoon_has_maps_for_its_shade_and_for_where_that_falls():
    maps = {"shade": texture([[(0, 128, 0)]]), "shift": texture([[(0, 0, 0), (255, 0, 0)]])}
    seen = draw(card(maps=maps, toon=MToonParameters(shade=(1, 1, 1), shift_scale=-2)), look=sun())
    assert seen[50, 30::40, :3] == pytest.approx(np.array([(255, 255, 255), (0, 128, 0)]), abs=2)


def test_rim_matcap_and_emission_add_light():
    toon = MToonParameters(rim=(1, 0, 0), rim_power=2, rim_lift=0.1, matcap=(0, 0.5, 0))
    maps = {"matcap": texture([[(0, 0, 0), (255, 255, 255)]])}
    part = card(colour=(0, 0, 0, 1), toon=toon, maps=maps, emission=(0, 0, 0.3))
    assert middle(part, yaw=60) == screen(0.36, 0.5, 0.3)
    assert middle(part, yaw=-60) == screen(0.36, 0, 0.3)


@pytest.mark.parametrize("toon", [None, MToonParameters(toony=0)])
def test_a_normal_map_leans_the_surface_right_and_up_on_both_sides(toon):
    def brightness(texel, lamp, yaw=0):
        maps = {"normal": texture([[texel]])}
        part = card(unlit=False, toon=toon, maps=maps, double_sided=True)
        return middle(part, replace(sun(), key=Light(lamp)), yaw=yaw)[1]

    for texel, lamp in (((218, 128, 218), (1, 0, 0)), ((128, 218, 218), (0, 1, 0))):
        assert brightness(texel, lamp) > brightness(texel, tuple(-np.array(lamp))) + 50
    assert brightness((128, 218, 218), (0, -1, 0), 180) > brightness(
        (128, 218, 218), (0, 1, 0), 180
    )


def test_pbr_maps_for_metal_occlusion_and_emission():
    def halves(name, **material):
        maps = {name: texture([[(0, 255, 0), (255, 40, 255)]])}
        part = card(unlit=False, colour=(0.5, 0.5, 0.5, 1), maps=maps, **material)
        return draw(part, look=sun(50))[50, 30::40, 0].astype(int)

    # Polished metal is dark wherever it does not mirror a lamp.
    assert np.diff(halves("metal", metalness=1.0)) < -30
    assert np.diff(halves("occlusion")) > 40
    assert np.diff(halves("emission", emission=(1.0, 1.0, 1.0))) > 40


@pytest.mark.parametrize("degrees", [0, 50])
def test_specular_glossiness_looks_like_the_same_metal_or_plastic(degrees):
    def seen(**material):
        return middle(card(unlit=False, double_sided=True, **material), sun(degrees), pitch=-5)

    gold, black = (1, 0.5, 0.2), (0, 0, 0, 1)
    metal = seen(colour=(*gold, 1), metalness=1.0, roughness=0.5)
    assert seen(colour=black, specular=gold, roughness=0.5) == pytest.approx(metal, abs=4)
    for texel, colour, alike in (
        ((255, 188, 124), black, metal),
        ((56, 56, 56), RED, seen(colour=RED, roughness=0.5)),
    ):
        packed = Texture(np.uint8([[(*texel, 128)]]), (GL.GL_REPEAT,) * 2, GL.GL_NEAREST)
        maps = {"specular": packed, "gloss": packed}
        glossy = seen(colour=colour, specular=(1.0, 1.0, 1.0), roughness=0.0, maps=maps)
        assert glossy == pytest.approx(alike, abs=4)


def test_no_reflectance_is_no_highlight():
    def highlight(**material):
        return middle(card(unlit=False, colour=(0, 0, 0, 1), roughness=0.3, **material))[0]

    assert highlight(specular=(0.0, 0.0, 0.0)) < 10 < 100 < highlight()


def test_mtoon_evens_out_indirect_light_by_its_factor():
    def contrast(factor):
        part = card(toon=MToonParameters(gi_equalization=factor))
        looks = (replace(sun(180), fill=Light((0, 0, z), strength=1)) for z in (1, -1))
        return np.ptp([middle(part, look)[0] for look in looks])

    assert contrast(1.0) == 0 < contrast(0.9) < contrast(0.0) / 5


def test_blended_triangles_go_from_back_to_front_except_a_toons():
    def seen(**material):
        near, far = card(0.1, alpha_mode="BLEND", **material), card(0)
        quarters = {"base": texture(QUARTERS)}
        both = replace(
            near,
            vertices=np.vstack([near.vertices, far.vertices]),
            uvs=np.float32([(0.25, 0.25)] * 4 + [(0.25, 0.75)] * 4),
            triangles=np.vstack([near.triangles, far.triangles + 4]),
            material=replace(near.material, maps=quarters),
            skin=replace(near.skin, joints=np.zeros((8, 4), int), weights=np.eye(4)[[0] * 8]),
            morphs=replace(near.morphs, deltas=csc_array((80, 0), dtype=np.float32)),
        )
        return middle(both).argmax()

    assert (seen(), seen(toon=MToonParameters())) == (0, 2)


def test_a_clear_texel_hides_nothing():
    clear = card(0.1, colour=(1, 0, 0, 0), alpha_mode="BLEND", blend_writes_depth=True)
    assert draw(clear, card(colour=BLUE, alpha_mode="BLEND"))[50, 50, :3].tolist() == [0, 0, 255]


def test_an_unlit_colour_is_shown_as_srgb():
    assert middle(card(colour=(0.05, 0.214, 0.6, 1))) == screen(0.05, 0.214, 0.6)


@pytest.mark.parametrize(
    ("placing", "top_left", "top_right"),
    [
        ({"scale_offset": (1, 1, 0.5, 0)}, (0, 1), (0, 0)),
        ({"scale_offset": (0.5, 1, 0, 0.5)}, (1, 0), (1, 0)),
        ({"rotation": np.pi / 2}, (1, 0), (0, 0)),
    ],
)
def test_texture_transforms(placing, top_left, top_right):
    seen = draw(card(maps={"base": texture(QUARTERS, **placing)}))[30, 30::40, :3]
    assert list(map(tuple, seen)) == [
        QUARTERS[row][column] for row, column in (top_left, top_right)
    ]


def test_a_toons_texture_scrolls_with_time():
    toy = figure(
        card(maps={"base": texture(QUARTERS)}, toon=MToonParameters(motion=(0.25, 0.0, 0.0)))
    )
    seen = [picture(toy, look=sun(), times=times)[30, 30, :3] for times in ([None], [100, 102])]
    assert np.array(seen) == pytest.approx(np.array(QUARTERS[0]), abs=1)


def test_an_expression_recolours_and_slides_a_material_that_had_neither():
    binds = (
        MaterialBind(3, "scale_offset", (1, 1, 0.5, 0)),
        MaterialBind(3, "emission", (0, 0, 1, 1)),
    )
    part = card(maps={"base": texture(QUARTERS)}, toon=MToonParameters(), index=3)
    toy = figure(part, expressions={"happy": Expression(materials=binds)})
    seen = [picture(toy, Pose(emotions={Emotion.JOY: w}), sun())[30, 30, :3] for w in (0, 1)]
    assert np.array(seen) == pytest.approx(np.array([(255, 0, 0), (0, 255, 255)]), abs=1)


@pytest.mark.parametrize(
    ("width", "pixels"),
    [
        ({"outline_width": 0.1}, 200 * 0.1 / 1.45),
        ({"outline_width": 0.04, "outline_on_screen": True}, 8),
    ],
)
def test_an_outline_has_its_width_and_colour(width, pixels):
    toon = MToonParameters(shade=(1, 0, 0), outline=(0, 0, 1), outline_lighting=0.0, **width)
    front = card(colour=RED, toon=toon)
    # The back of a thin slab, with normals that point out past its left and right edges.
    vertices = front.vertices.copy()
    vertices[:, 2:6] = [(-0.01, side, 0, 0) for side in (-1, 1, 1, -1)]
    back = replace(front, vertices=vertices, triangles=front.triangles[:, ::-1].copy())
    row = draw(front, back, look=sun(), size=(200, 200))[100]
    assert row[100].tolist() == [255, 0, 0, 255]
    assert row[:100, 2].sum() / 255 == pytest.approx(pixels, abs=1)


def test_blended_surfaces_go_by_their_queue_and_may_write_depth():
    red, blue = (card(z, colour=c, alpha_mode="BLEND") for z, c in ((0.1, RED), (0, BLUE)))

    def top(**change):
        return draw(replace(red, material=replace(red.material, **change)), blue)[50, 50, 0]

    assert (top(), top(queue=1), top(blend_writes_depth=True)) == (0, 255, 255)


@pytest.fixture(scope="module")
def vroid(tmp_path_factory):
    path = tmp_path_factory.mktemp("avatar") / "vroid-like.vrm"
    write_vroid_like(path)
    assert path.stat().st_size >= 20e6
    return load_character(path)


def test_leaving_out_the_body_below_the_picture_changes_no_pixel(vroid, monkeypatch):
    whole, drawn = sum(len(part.triangles) for part in vroid.parts), []
    count = TriangleOrder.visible_ranges
    views = [
        (Pose(pitch=35, roll=35, offset=(0, 0.05, -0.06)), Look(Transparent())),
        (Pose(), Look(Transparent(), zoom=0.3)),
    ]
    monkeypatch.setattr(
        TriangleOrder, "visible_ranges", lambda *call: drawn.append(count(*call)) or drawn[-1]
    )
    cropped = [picture(vroid, *view) for view in views]
    assert whole >= 50_000
    assert sum(count for each in drawn[: len(vroid.parts)] for _, count in each) < 0.85 * whole
    monkeypatch.setattr(
        TriangleOrder, "visible_ranges", lambda self, *_: [(0, len(self.triangles))]
    )
    for view, seen in zip(views, cropped, strict=True):
        assert np.array_equal(picture(vroid, *view), seen)


def test_every_sample_avatar_is_in_its_picture(data):
    files = [p for p in (data / "avatars").rglob("*") if p.suffix in (".glb", ".gltf", ".vrm")]
    assert len(files) > 20
    for path in files:
        alpha = picture(load_character(path), Pose(pitch=10), Look(Transparent()))[..., 3]
        assert 0.02 < alpha.mean() / 255 < 0.9, path


@pytest.mark.parametrize("name", ["Overrides", "Overridden"])
def test_the_specifications_own_override_tests_show_green(data, name):
    path = data / f"avatars/vrm1-spec-tests/VRMC_vrm_expressions_isBinary_{name}.vrm"
    character = load_character(path)
    for joy, blink in ((0, 1), (0.3, 0.4), (0.3, 1), (0.7, 0.7), (1, 1)):
        pose = Pose({"eyeBlinkLeft": blink, "eyeBlinkRight": blink}, emotions={Emotion.JOY: joy})
        red, green, _, _ = np.median(picture(character, pose)[30:60, 40:70], axis=(0, 1))
        assert green > 2 * red, pose


def test_the_savings_made_in_software_hardly_show(vroid, monkeypatch):
    seen = []
    for software in (False, True):
        monkeypatch.setattr("avatar.render.renderer.is_software", lambda answer=software: answer)
        seen.append(picture(vroid, Pose(yaw=25), size=(240, 240)).astype(int))
    apart = np.abs(seen[0] - seen[1])
    assert 0 < apart.mean() < 1.5
    assert (apart.max(axis=2) > 32).mean() < 0.01
