"""Raised hands are in the picture, which moves no more than it must."""

from dataclasses import replace

import numpy as np
import pytest

from avatar.behaviour.acting import acted_arm
from avatar.behaviour.layout import Screen
from avatar.behaviour.script import Gesture
from avatar.mirror.hand_framing import HandFraming
from avatar.render.canvas import Canvas
from avatar.render.crowd import CrowdStage
from avatar.render.look import Look, Transparent
from avatar.render.mesh import TriangleOrder
from avatar.rig.pose import CharacterInstance, Placement, Pose, Reframing
from perception.names import Side
from perception.reading import Box

WIDE, UPRIGHT = Screen((192, 108)), Screen((108, 192))
LOOK = Look(Transparent())
ARM = acted_arm(Gesture.OPEN, Side.RIGHT, 1.3)
WAVE, OVERHEAD, CHEST, HANGING = (-0.3, -0.1, 0.1), (-0.2, 0.2, 0), (0, -0.4, 0.2), (-0.2, -0.7, 0)


@pytest.fixture(scope="module")
def shared(context, walter):
    return CrowdStage([walter], LOOK)


@pytest.fixture
def stage(shared):
    shared.try_look(LOOK)
    return shared


def portrait(wrist=None):
    pose = Pose(arms={Side.RIGHT: ARM._replace(wrist=wrist)} if wrist else {})
    return CharacterInstance(0, 0, pose, Placement(0.5, 0.5, 0.3), portrait=1.0)


def shots(stage, screen, *spells, rate=10, **options):
    framing, wrists = (
        HandFraming(),
        [w for w, seconds in spells for _ in range(round(seconds * rate))],
    )
    return [
        framing.update([portrait(wrist)], stage, screen, frame / rate, **options)[0]
        for frame, wrist in enumerate(wrists)
    ]


def hand_box(stage, instance, screen):
    (x, y, head), (right, down, scale) = stage.head_place(instance, screen.size), instance.reframing
    points = (stage.hand_points(0, instance.pose) * scale + (right, down)) * head + (x, y)
    return Box(*points.min(axis=0), *np.ptp(points, axis=0))


def inside(box, area):
    return box.overlap(area) == pytest.approx(box.width * box.height)


def drawn(stage, screen, *instances):
    canvas = Canvas(screen.size)
    stage.draw(instances, canvas)
    return canvas.read_rgba()


@pytest.mark.parametrize("screen", [WIDE, UPRIGHT])
@pytest.mark.parametrize("placed", [{}, {"zoom": 1.3, "offset": (-0.25, -0.1)}])
@pytest.mark.parametrize("wrist", [WAVE, OVERHEAD, CHEST])
def test_a_raised_hand_and_the_face_are_soon_in_the_picture(stage, screen, placed, wrist):
    stage.try_look(replace(LOOK, **placed))
    shot = shots(stage, screen, (None, 0.1), (wrist, 0.6))[-1]
    assert inside(hand_box(stage, shot, screen), Box(0, 0, *screen.size))
    assert inside(stage.face_box(shot, screen.size), Box(0, 0, *screen.size))


def test_the_face_box_follows_and_the_models_cut_edge_stays_out_of_sight(stage):
    shot = shots(stage, UPRIGHT, ((-0.5, -0.1, 0.1), 0.1))[0]
    alpha, (x, y, width, height) = (
        drawn(stage, UPRIGHT, shot)[..., 3],
        stage.face_box(shot, UPRIGHT.size),
    )
    assert shot.reframing.scale < 0.6
    assert alpha[round(y + height / 2), round(x + 1) : round(x + width - 1)].all()
    assert not alpha[round(y - height), round(x + width / 2)]
    assert alpha[-1].sum() > 255 * width / 2


def test_the_view_eases_out_holds_and_goes_home_exactly(stage):
    taken = shots(stage, WIDE, (None, 0.1), (WAVE, 1), (None, 8), rate=30)
    scales = np.array([each.reframing.scale for each in taken])
    assert abs(np.diff(scales)).max() < 0.05
    assert scales[30:100].max() < 0.95
    assert taken[-1].reframing == Reframing()


def test_hands_that_come_and_go_do_not_pump_the_view(stage):
    taken = shots(stage, WIDE, *[(WAVE, 0.6), (None, 3.4), (CHEST, 0.2), (None, 3.8)] * 4, rate=5)
    assert np.ptp([each.reframing.scale for each in taken[60:]]) < 0.01


def test_room_that_a_raised_hand_no_longer_needs_is_given_back(stage):
    taken = shots(stage, WIDE, (OVERHEAD, 1), (WAVE, 24), rate=2)
    assert taken[-1].reframing.scale > 1.2 * taken[4].reframing.scale


def test_hanging_hands_and_a_framing_that_is_held_still_move_nothing(stage):
    assert shots(stage, WIDE, (HANGING, 1))[-1].reframing == Reframing()
    assert shots(stage, WIDE, (WAVE, 1), still=True)[-1].reframing == Reframing()


def test_a_hand_keeps_clear_of_a_card(stage):
    card = Box(0, 0, 55, 60)
    assert hand_box(stage, shots(stage, WIDE, (WAVE, 0.1))[0], WIDE).overlap(card)
    screen = WIDE._replace(obstacles=(card,))
    assert not hand_box(stage, shots(stage, screen, (WAVE, 0.1))[0], screen).overlap(card)


def test_in_a_crowd_a_hand_leaves_the_neighbours_face_alone_and_is_not_cut_off(stage):
    idle = CharacterInstance(1, 0, Pose(), Placement(0.3, 0.45, 0.4))
    waving = portrait(WAVE)._replace(placement=Placement(0.7, 0.45, 0.4), portrait=0.0)
    other, shot = HandFraming().update([idle, waving], stage, WIDE, 0.0)
    assert other == idle
    assert not hand_box(stage, shot, WIDE).overlap(stage.face_box(idle, WIDE.size))
    reaching = waving._replace(pose=portrait((-0.45, -0.1, 0.4)).pose)
    columns = np.flatnonzero(drawn(stage, WIDE, reaching)[..., 3].any(axis=0))
    assert columns[0] <= hand_box(stage, reaching, WIDE).x + 1 < 0.7 * 192 - 1.3 * 0.4 * 144


def test_a_raised_arm_brings_back_only_its_own_triangles(stage, walter, monkeypatch):
    counts, visible = [], TriangleOrder.visible_ranges

    def counted(*call):
        counts.extend(count for _, count in visible(*call))
        return visible(*call)

    def picture(wrist):
        counts.clear()
        return drawn(stage, WIDE, portrait(wrist)), sum(counts)

    monkeypatch.setattr(TriangleOrder, "visible_ranges", counted)
    (_, resting), (culled, raised) = picture(None), picture(WAVE)
    whole = sum(len(part.triangles) for part in walter.parts)
    assert resting < raised < (resting + whole) / 2
    monkeypatch.setattr(
        TriangleOrder, "visible_ranges", lambda self, *_: [(0, len(self.triangles))]
    )
    assert np.array_equal(picture(WAVE)[0], culled)
