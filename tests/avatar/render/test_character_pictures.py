"""Screenshots. After a change that is meant, run with MIEN_NEW_SCREENSHOTS=1 and look at them."""

import os
from dataclasses import replace
from itertools import combinations
from pathlib import Path

import cv2
import numpy as np
import pytest

from avatar.behaviour.expressions import still_pose
from avatar.render.canvas import Canvas
from avatar.render.stage import Stage
from avatar.rig import Pose, load_character
from perception.names import Emotion
from perception.reading import Gaze

SCREENSHOTS = Path(__file__).parent / "screenshots"
POSES = {str(emotion): still_pose(emotion, {}) for emotion in Emotion} | {
    "turned": Pose(yaw=35, pitch=-10, roll=8, gaze=Gaze(-20, 8)),
    "wink": Pose({"eyeBlinkLeft": 1.0}),
    "speaking": Pose(vowels={"oh": 1.0}, yaw=-25),
}


@pytest.fixture(scope="module", params=["maxine", "walter"])
def who(request):
    return request.param


@pytest.fixture(scope="module")
def stage(context, who):
    return Stage(load_character(who))


def screenshot(stage, pose):
    canvas = Canvas((400, 480))
    stage.draw(pose, canvas)
    # Drivers differ along edges and in fine texture, which shrinking averages away.
    return cv2.resize(canvas.read(), (200, 240), interpolation=cv2.INTER_AREA)


def differ(one, other):
    return (cv2.absdiff(one, other).max(axis=2) > 32).sum() > 40


def check(picture, name, folder):
    expected = cv2.imread(str(SCREENSHOTS / f"{name}.png"))
    if differ(picture, expected):
        path = folder / f"{name}-difference.png"
        cv2.imwrite(str(path), np.hstack([expected, picture, cv2.absdiff(picture, expected)]))
        pytest.fail(f"{name} has changed: see {path}")


@pytest.mark.parametrize("name", POSES)
def test_it_looks_as_it_did(stage, who, name, tmp_path):
    picture = screenshot(stage, POSES[name])
    if os.environ.get("MIEN_NEW_SCREENSHOTS"):
        # Five bits a channel halve the file.
        coarse = picture // 8 * 8 + 4
        cv2.imwrite(
            str(SCREENSHOTS / f"{who}-{name}.png"), coarse, [cv2.IMWRITE_PNG_COMPRESSION, 9]
        )
    check(picture, f"{who}-{name}", tmp_path)


def test_the_comparison_tells_every_pose_from_every_other(stage):
    pictures = [screenshot(stage, pose) for pose in POSES.values()]
    assert all(differ(one, other) for one, other in combinations(pictures, 2))


def test_the_script_makes_the_character_that_ships(context, who, tmp_path):
    pytest.importorskip("embreex")
    from workshop.characters.__main__ import build_character

    path = tmp_path / f"{who}.glb"
    build_character(who, path)
    stage = Stage(load_character(path))
    assert path.stat().st_size < 2.8e6
    for name, pose in POSES.items():
        check(screenshot(stage, pose), f"{who}-{name}", tmp_path)


def test_a_frame_owes_nothing_to_the_one_before(stage):
    first = screenshot(stage, POSES["wink"])
    stage.draw(replace(POSES["fear"], yaw=20), Canvas((90, 50)))
    assert np.array_equal(screenshot(stage, POSES["wink"]), first)
