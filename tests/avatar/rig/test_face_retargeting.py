from dataclasses import replace

import numpy as np
import pytest

from avatar.behaviour.expressions import force_emotions, still_pose
from avatar.rig import VOWELS, Pose, load_character, report
from avatar.rig.animator import Animator
from avatar.rig.controls import canonical_name
from avatar.rig.face_geometry import lip_gaps
from avatar.rig.pose import both_sides
from avatar.rig.retargeting import FaceRetargeter
from perception.names import BLENDSHAPES, VISEMES, Emotion
from perception.reading import Gaze


def driven(gltf, pose):
    """The weights of the triangle's targets, by name."""
    character = gltf.load()
    (weights,) = Animator(character).evaluate(pose).morphs
    pairs = zip(character.parts[0].morphs.names, weights.tolist(), strict=True)
    return {name: round(weight, 3) for name, weight in pairs if weight}


def presets(gltf, **settings):
    """VRM 1.0 presets, each bound to a target of its own that moves a different way."""
    gltf.targets(*(f"#{name}#x" for name in settings))
    for n, target in enumerate(gltf.primitive["targets"]):
        target["POSITION"] = gltf.accessor(np.eye(9)[n].reshape(3, 3))
    bound = {
        name: {"morphTargetBinds": [{"node": 0, "index": n, "weight": 1}], **more}
        for n, (name, more) in enumerate(settings.items())
    }
    gltf.extend("VRMC_vrm", {"expressions": {"preset": bound}})
    return lambda pose: {name[1:-2]: weight for name, weight in driven(gltf, pose).items()}


@pytest.mark.parametrize("name", BLENDSHAPES)
def test_every_arkit_shape_is_known_in_its_common_spellings(name):
    snake = "".join(f"_{c}" if c.isupper() else c for c in name)
    short = name.replace("Left", "_L").replace("Right", "_R")
    forms = (
        name[0].upper() + name[1:],
        snake.lower(),
        f"A14_{snake}",
        short,
        short.replace("_", "."),
    )
    for form in (name, *forms, f"blendShape1.{short}"):
        assert canonical_name(form) == (name, "")


@pytest.mark.parametrize(
    ("name", "meant"),
    [
        ("blendShape3.vrc_v_aa", "aa"), ("vrc.v_ou", "ou"), ("viseme_I", "ih"), ("Fcl_MTH_O", "oh"),
        ("え", "ee"), ("Face.M_F00_000_00_Fcl_ALL_Joy", "happy"), ("Blink_R", "blinkRight"),
        ("Fcl_EYE_Close", "blink"), ("Fcl_EYE_Joy", None), ("brow_angry", None), ("0", None),
        ("viseme_PP", "pp"), ("vrc.v_pp", "pp"), ("B_M_P", "pp"), ("viseme_FV", "ff"), ("ん", "pp"),
        ("blendShape4.vrc_v_ch", "ch"), ("viseme_R", "rr"), ("Mouth_R", "mouthRight"),
        ("Eye.R", None), ("mouth", None), ("teeth", None),
    ],
)  # fmt: skip
def test_presets_are_known_by_their_usual_targets(name, meant):
    assert canonical_name(name) == (meant and (meant, ""))


def test_both_halves_of_a_split_shape_move_but_only_one_of_two_spellings(gltf):
    gltf.targets("cheekPuff_L", "cheekPuff_R", "JawOpen", "jawOpen")
    pose = Pose({"cheekPuff": 0.5, "jawOpen": 1})
    assert driven(gltf, pose) == {"cheekPuff_L": 0.5, "cheekPuff_R": 0.5, "jawOpen": 1}


@pytest.mark.parametrize(
    ("targets", "opened", "said"),
    [
        (("JawOpen", "A"), "JawOpen", "1 of the 52 ARKit shapes; 1 viseme;"),
        (("vrc_v_aa", "vrc_v_oh"), "vrc_v_aa", "VRM presets (2 visemes)"),
    ],
)
def test_an_open_jaw_opens_the_mouth_one_way_only(gltf, targets, opened, said):
    gltf.targets(*targets)
    assert driven(gltf, Pose({"jawOpen": 1})) == {opened: 1}
    assert said in report(gltf.load())


def test_with_no_shapes_the_jaw_bone_opens_it(gltf):
    gltf.node("chin", gltf.node("Jaw", gltf.node("Head")), translation=[0, 0, 1])
    character = gltf.load()
    for pose in (Pose({"jawOpen": 1}), Pose(vowels={"aa": 1})):
        assert Animator(character).evaluate(pose).world[-1, 1, 3] < -0.25
    assert report(character) == "figure (glTF): no face shapes, so bones alone (head, jaw)"


def test_vowels_use_their_own_targets_or_else_arkit_shapes(gltf):
    gltf.targets("jawOpen", "mouthPucker", "aa")
    assert driven(gltf, Pose({"jawOpen": 1}, vowels={"aa": 0.75})) == {"aa": 0.75, "jawOpen": 0.25}
    rounded = driven(gltf, Pose(vowels={"ou": 1}))
    assert rounded["mouthPucker"] > 0.5 > rounded["jawOpen"] > 0


@pytest.mark.parametrize("seed", range(3))
def test_visemes_never_add_up_past_one_mouth(gltf, seed):
    gltf.targets(*VOWELS[: 5 - 2 * seed])
    face, chance = FaceRetargeter(gltf.load()), np.random.default_rng(seed)
    for _ in range(100):
        shapes = dict(zip(BLENDSHAPES, chance.random(52), strict=True))
        vowels = dict(zip(VOWELS, chance.random(5) * chance.random(), strict=True))
        assert 0 < sum(face.weights(Pose(shapes, vowels=vowels)).values()) < 1 + 1e-6


def test_each_emotion_has_its_own_mixture_of_presets(gltf):
    shown = presets(gltf, happy={}, angry={}, sad={}, surprised={})
    faces = {emotion: shown(still_pose(emotion, {})) for emotion in Emotion}
    assert (faces["joy"], faces["anger"], faces["neutral"]) == ({"happy": 1}, {"angry": 1}, {})
    assert len({str(face) for face in faces.values()}) == 7


def test_perfect_sync_clips_are_used_in_place_of_presets(gltf):
    shown = presets(gltf, happy={}, aa={}, JawOpen={}, MouthSmileLeft={}, BrowInnerUp={})
    pose = Pose({"jawOpen": 0.5, "mouthSmileLeft": 1}, emotions={Emotion.JOY: 1})
    assert shown(pose) == {"JawOpen": 0.5, "MouthSmileLeft": 1}


@pytest.mark.parametrize("blink", ["blink", "blinkLeft", "blinkRight"])
@pytest.mark.parametrize(
    ("happy", "lid", "expected"),
    [
        ({}, {}, 1),
        ({"overrideBlink": "blend"}, {}, 0.6),
        ({"overrideBlink": "block"}, {}, 0),
        ({"overrideMouth": "block"}, {}, 1),
        ({"overrideBlink": "block", "isBinary": True}, {}, 1),
        ({"overrideBlink": "blend"}, {"isBinary": True}, 0),
        ({}, {"overrideBlink": "block"}, 1),
    ],
)
def test_overrides_govern_all_three_blinks(gltf, blink, happy, lid, expected):
    shown = presets(gltf, happy=happy, blink=lid, blinkLeft=lid, blinkRight=lid)
    lids = {
        f"eyeBlink{side}": 1 for side in ("Left", "Right") if blink in ("blink", f"blink{side}")
    }
    assert shown(Pose(lids, emotions={Emotion.JOY: 0.4})).get(blink, 0) == expected


def test_overrides_govern_the_mouth_and_the_gaze(gltf):
    rules = {"overrideMouth": "blend", "overrideLookAt": "block"}
    shown = presets(gltf, sad=rules, oh={}, lookLeft={})
    assert shown(Pose(gaze=Gaze(15, 0), vowels={"oh": 1})) == {"oh": 1, "lookLeft": 0.5}
    sad = Pose(gaze=Gaze(15, 0), vowels={"oh": 1}, emotions={Emotion.SADNESS: 0.25})
    assert shown(sad) == {"oh": 0.75, "sad": 0.25}


@pytest.mark.parametrize("binary", [False, True])
def test_joy_that_shuts_the_eyes_and_any_blink_never_close_a_lid_past_one(gltf, binary):
    presets(gltf, happy={}, blink={}, blinkLeft={"isBinary": binary}, blinkRight={})
    # The first two vertices are the lids.
    for target, lids in zip(
        gltf.primitive["targets"], [(0.8, 0.8), (1, 1), (1, 0), (0, 1)], strict=True
    ):
        target["POSITION"] = gltf.accessor([[0, 0, lids[0]], [0, 0, lids[1]], [0, 0, 0]])
    character, chance = gltf.load(), np.random.default_rng(0)
    animator = Animator(character)

    def closure(left, right, joy):
        pose = Pose({"eyeBlinkLeft": left, "eyeBlinkRight": right}, emotions={Emotion.JOY: joy})
        return character.parts[0].morphed(animator.evaluate(pose).morphs[0])[:2, 2]

    assert closure(1, 0, 1) == pytest.approx((1, 0.8))
    assert binary or closure(1, 0.3, 0.5) == pytest.approx((1, 0.4))
    assert max(closure(*chance.random(3)).max() for _ in range(200)) < 1 + 1e-5


def tracked(**shapes):
    return Pose(both_sides(**shapes), tracked=1)


def lips(gltf, **targets):
    """Two lips and a brow. Each target says how far it parts the lips and raises the brow."""
    upper, brow = np.array([(-1, 0, 0), (1, 0, 0), (0, 1, 0)]), np.array([0, 2, 0])
    points = np.vstack([upper, upper * (-1, -1, 1), upper + brow])
    gltf.primitive["attributes"] = {"POSITION": gltf.accessor(points)}
    gltf.primitive.pop("indices", None)
    gltf.targets(*targets)
    for target, (gap, lift) in zip(gltf.primitive["targets"], targets.values(), strict=True):
        moves = [(0, 0, 0), (0, -gap, 0), (0, lift, 0)]
        target["POSITION"] = gltf.accessor(np.repeat(moves, 3, axis=0))
    return lambda pose: driven(gltf, pose)


@pytest.mark.parametrize("seed", range(4))
def test_what_parts_the_lips_is_measured_however_the_model_is_scaled(gltf, seed):
    scale, happy, sad = np.random.default_rng(seed).uniform((0.01, 0, -0.2), (50, 1, 0.2))
    lips(gltf, aa=(0.5, 0), happy=(happy, 0.3), sad=(sad, -0.2))
    gltf.json["nodes"][0]["scale"] = [scale] * 3
    character = gltf.load()
    gaps = lip_gaps(character, FaceRetargeter(character).controls, "aa")
    assert gaps == pytest.approx({"aa": 1, "happy": 2 * happy, "sad": 2 * sad}, abs=1e-4)


def test_brows_that_drag_the_lids_leave_a_tracked_eye_as_open_as_it_is(gltf):
    lifts = both_sides(eyeBlink=-1, eyeWide=0.4, browDown=-0.2, browOuterUp=0.1)
    shown = lips(gltf, **{name: (0, lift) for name, lift in lifts.items()})

    def closure(pose):
        return -sum(lifts[name] * weight for name, weight in shown(pose).items()) / 2

    assert closure(tracked(browDown=1)) == closure(tracked(browOuterUp=1)) == pytest.approx(0)
    assert shown(tracked(browDown=1, eyeBlink=1))["eyeBlinkLeft"] == 1
    assert closure(Pose(both_sides(browDown=1))) == pytest.approx(0.2)


def test_a_preset_that_gapes_is_shown_only_as_far_as_the_person_opens(gltf):
    shown = lips(gltf, aa=(0.5, 0), ih=(0.3, 0), happy=(0.5, 0.3))
    assert shown(tracked(mouthSmile=1)) == {}
    assert shown(tracked(mouthSmile=1, jawOpen=0.2)) == {"happy": 0.3}
    assert shown(tracked(jawOpen=0.2)) == {"aa": 0.3}


def test_a_preset_with_shut_lips_follows_the_smile_in_proportion(gltf):
    shown = lips(gltf, aa=(0.5, 0), happy=(0, 0.3))
    assert [shown(tracked(mouthSmile=w)) for w in (0, 0.16)] == [{}, {"happy": 0.16}]


def test_the_brows_of_a_gaping_preset_are_shown_over_shut_lips(gltf):
    shown = lips(gltf, aa=(0.5, 0), sad=(0.4, 0.3), sad_brow=(0, 0.3), cross_brow=(0, -0.3))
    assert shown(tracked(browInnerUp=1)) == {"sad_brow": 1}
    assert shown(force_emotions(tracked(), {Emotion.SADNESS: 1})) == {"sad_brow": 1}
    assert shown(still_pose(Emotion.SADNESS, {})) == {"sad": 1}


def test_a_preset_that_shuts_open_eyes_leaves_the_smile_to_its_mouth(gltf):
    shown = lips(gltf, aa=(0.5, 0), blink=(0, -1), happy=(0.04, -1), corners=(0.04, 0))
    assert shown(tracked(mouthSmile=1)) == {"happy": 0.2, "corners": 0.8}


@pytest.mark.parametrize("gap", [0, 0.5])
def test_a_forced_preset_shows_and_the_mouth_talks_under_it(gltf, gap):
    shown = lips(gltf, aa=(0.5, 0), angry=(gap, -0.3))
    quiet, talking = (
        shown(force_emotions(tracked(jawOpen=jaw), {Emotion.ANGER: 1})) for jaw in (0, 0.4)
    )
    gaps = [0.5 * each.get("aa", 0) + gap * each["angry"] for each in (quiet, talking)]
    assert quiet["angry"] >= 0.5
    assert gaps[1] - gaps[0] == pytest.approx(0.3)


def test_a_preset_that_blocks_gives_way_to_a_person_who_talks_and_blinks(gltf):
    rules = {"overrideMouth": "block", "overrideBlink": "block"}
    shown = presets(gltf, happy=rules, aa={}, blink={})
    face = shown(tracked(mouthSmile=0.2, jawOpen=0.4, eyeBlink=1))
    assert min(face["aa"], face["blink"]) > 0.5


def test_an_expression_that_is_asked_for_by_name_is_shown_as_its_author_made_it(gltf):
    shown = presets(gltf, happy={"overrideMouth": "block"}, aa={})
    assert shown(Pose({"happy": 1, "jawOpen": 0.5}, tracked=1)) == {"happy": 1}


def test_an_expression_that_shuts_the_eyes_takes_its_share_of_an_arkit_blink(gltf):
    shown = lips(
        gltf, eyeBlinkLeft=(0, -1), browInnerUp=(0, 1), mouthSmileLeft=(0, 1), wince=(0, -0.75)
    )
    assert shown(Pose({"eyeBlinkLeft": 1, "wince": 1})) == {"eyeBlinkLeft": 0.25, "wince": 1}


def test_a_smile_that_is_modelled_open_is_shut_with_the_persons_lips(gltf):
    shown = lips(gltf, jawOpen=(1, 0), mouthClose=(-1, 0), mouthSmileLeft=(0.2, 0))
    assert shown(tracked(mouthSmileLeft=1)) == {"mouthSmileLeft": 1, "mouthClose": 0.2}
    assert shown(tracked(mouthSmileLeft=1, jawOpen=0.5)) == {"mouthSmileLeft": 1, "jawOpen": 0.5}


def test_with_only_a_blink_the_lids_follow_the_gaze_down_and_never_shut(gltf):
    shown = presets(gltf, blink={})
    assert 0.2 < shown(Pose(gaze=Gaze(0, 15)))["blink"] < 0.3
    assert shown(Pose(both_sides(eyeSquint=1, cheekSquint=1), gaze=Gaze(0, 40)))["blink"] <= 0.6


def said(pose=None, lip_sync=1.0, **visemes):
    return replace(pose or Pose(), visemes=visemes, lip_sync=lip_sync)


def test_each_viseme_uses_its_own_target_where_there_is_one(gltf):
    for others in ((), ("jawOpen", "mouthPress_L")):
        gltf.targets(*(f"vrc.v_{name}" for name in VISEMES), *others)
        face = FaceRetargeter(gltf.load())
        assert [face.weights(said(**{v: 1})) for v in VISEMES] == [{v: 1} for v in VISEMES]


@pytest.mark.parametrize(("targets", "faces"), [(BLENDSHAPES, 14), (VOWELS, 14), (["aa"], 10)])
def test_every_viseme_but_pp_moves_any_other_mouth(gltf, targets, faces):
    gltf.targets(*targets)
    face = FaceRetargeter(gltf.load())
    shown = {name: face.weights(said(**{name: 1})) for name in VISEMES}
    assert all(shown[name] for name in VISEMES if name != "pp")
    assert not shown["pp"].keys() & {"jawOpen", *VOWELS}
    assert len(set(map(str, shown.values()))) >= faces


def test_a_tracked_mouth_takes_its_vowel_from_the_voice_and_its_opening_from_the_face(gltf):
    shown = lips(gltf, aa=(0.5, 0), ih=(0.15, 0), oh=(0.4, 0), viseme_SS=(0.1, 0))
    for jaw in (0.1, 0.4):
        assert shown(said(tracked(jawOpen=jaw), 0, oh=1)) == {"oh": round(jaw * 1.5 / 0.8, 3)}
    assert shown(said(tracked(jawOpen=0.1), 0, ss=1)) == {"viseme_SS": 0.75}


def test_a_tracked_arkit_mouth_is_not_given_the_voice_twice(gltf):
    gltf.targets("jawOpen", "mouthFunnel", "viseme_O")
    assert driven(gltf, said(tracked(jawOpen=0.3), 0, oh=1)) == {"jawOpen": 0.3}


@pytest.mark.parametrize("lip_sync", [0, 1])
@pytest.mark.parametrize("opener", ["aa", "jawOpen"])
def test_the_lips_meet_on_a_p_whatever_else_parts_them(gltf, opener, lip_sync):
    moves = {opener: (0.5, 0), "happy": (0.4, 0.3), "gasp": (0.4, -0.2), "gasp_brow": (0, -0.2)}
    shown = lips(gltf, **moves)
    pose = force_emotions(tracked(jawOpen=0.4), {Emotion.JOY: 1})
    pose = replace(pose, shapes={**pose.shapes, "gasp": 1, "aa": 0.5})
    assert shown(said(pose, lip_sync, aa=0.5))["gasp"] == 1
    assert shown(said(pose, lip_sync, pp=1)) == {"gasp_brow": 1}


def test_lips_that_are_modelled_ajar_are_shut_by_their_neutral_shape(gltf):
    shown = lips(gltf, aa=(0.5, 0), Fcl_MTH_Neutral=(-0.05, 0))
    assert shown(said(pp=1)) == {"Fcl_MTH_Neutral": 1}
    assert shown(said(aa=1)) == {"aa": 1}


@pytest.mark.parametrize("opener", ["aa", "jawOpen"])
def test_a_target_for_p_that_parts_the_lips_is_not_used(gltf, opener):
    assert lips(gltf, **{opener: (0.5, 0), "viseme_PP": (0.2, 0)})(said(pp=1)) == {}


def test_a_grin_opens_and_shuts_with_speech(gltf):
    shown, grin = lips(gltf, aa=(0.5, 0), happy=(0.5, 0.3), eyes=(0, 0.3)), {Emotion.JOY: 1}
    assert shown(force_emotions(said(aa=0.75), grin)) == {"happy": 0.75, "eyes": 0.25}
    assert shown(force_emotions(said(pp=1), grin)) == {"eyes": 1}


def test_a_smile_with_shut_lips_leaves_the_penguins_beak_shut(data):
    penguin = load_character(data / "avatars/vrm0-chill-penguin/chill_penguin.vrm")
    assert not FaceRetargeter(penguin).weights(Pose(both_sides(mouthSmile=0.8))).keys() & set(
        VOWELS
    )


def test_poses_blend_their_emotions_and_vowels():
    between = Pose(emotions={Emotion.JOY: 1}).towards(Pose(vowels={"aa": 1}), 0.25)
    assert (between.emotions, between.vowels) == ({"joy": 0.75}, {"aa": 0.25})


@pytest.mark.parametrize("folder", ["catbot", "chill-penguin", "cool-banana", "godette"])
def test_an_open_jaw_moves_the_mouths_of_real_avatars(data, folder):
    character = load_character(next((data / f"avatars/vrm0-{folder}").glob("*.vrm")))
    morphs = Animator(character).evaluate(Pose({"jawOpen": 1})).morphs
    moves = [
        np.abs(p.morphed(w) - p.vertices).max()
        for p, w in zip(character.parts, morphs, strict=True)
    ]
    assert max(moves) > 0.005
    assert f"{5 if folder == 'godette' else 14} visemes" in report(character)
