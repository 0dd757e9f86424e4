"""The camera man with a crop, on scripted faces."""

import threading
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scripted_faces import NoisyEyes, face_at

from avatar.cameraman.camera import CropWindow, DigitalPtz
from avatar.cameraman.framing import LEAVE_DELAY, CameraMan
from avatar.cameraman.style import FramingStyle
from avatar.cameraman.timing import ClockSync, control_loop
from benchmarks import cameraman as trials
from perception.reading import Reading

SOURCE, OUTPUT = (1280, 720), (640, 360)
WHOLE = (0, 0, *SOURCE)
ANN, BEN = face_at(400, 300, 90, id=1), face_at(850, 330, 90, id=2)


def boxes(script, seconds, output=OUTPUT, rate=30, **style):
    """The crop's x, y, width and height for each frame."""
    man, found = CameraMan(DigitalPtz(SOURCE, output, 3), output, SOURCE, FramingStyle(**style)), []
    for now in np.arange(0, seconds, 1 / rate).tolist():
        man.advance_to(now)
        man.update(Reading(now, tuple(script(now)), (), SOURCE), now)
        found.append(man.crop_at(now).box)
    return np.array(found)


def shows(crops, face):
    (x, y, width, height), (left, top, across, down) = face.box, np.transpose(crops)
    return (left <= x) & (top <= y) & (x + width <= left + across) & (y + height <= top + down)


@pytest.mark.parametrize("move", trials.STEPS.values())
def test_a_step_settles_within_a_second_without_overshoot(move):
    seconds, overshoot = trials.step_response(trials.crop_simulation(NoisyEyes), move)
    assert seconds < 1 and overshoot < 0.05


@pytest.mark.parametrize("axis", range(3))
def test_cyclic_motions_are_followed(axis):
    worst = abs(trials.cycle_errors(trials.crop_simulation(NoisyEyes), axis)).max(axis=0)
    assert (worst < (0.02, 0.02, 0.03)).all()


def test_it_opens_on_a_sitter_and_their_fidgeting_moves_nothing():
    crops = boxes(lambda t: [face_at(500 + 9 * np.sin(3 * t), 300, 100 + 4 * np.sin(t))], 8)
    assert (crops == crops[0]).all()
    x, y, width, height = crops[0]
    assert (x + width / 2, y + height / 2, 100 / height) == pytest.approx((500, 300, 0.3))


def test_it_comes_to_a_full_rest_after_a_walk():
    crops = boxes(lambda t: [face_at(400 + 150 * min(t, 3), 300, 100)], 7)
    assert (crops[-60:] == crops[-1]).all()
    assert crops[-1, 0] + crops[-1, 2] / 2 == pytest.approx(850, abs=2)


def test_the_size_the_lift_and_the_pace_are_heeded():
    _, y, _, height = boxes(lambda _: [ANN], 1, face_size=0.25, lift=0.1)[-1]
    assert (90 / height, (300 - y) / height) == pytest.approx((0.25, 0.4))
    brisk, lazy = (
        boxes(lambda t: [face_at(400 if t < 1 else 600, 300, 90)], 1.6, pace=pace)[-1, 0]
        for pace in (1, 0.2)
    )
    assert lazy < brisk - 50


@pytest.mark.parametrize("rate", [5, 12, 60])
def test_the_frame_rate_changes_little(rate):
    crops = boxes(lambda t: [face_at(400 + 100 * t, 300, 90)], 4.001, rate=rate)
    assert crops[-1, 0] + crops[-1, 2] / 2 == pytest.approx(800, abs=15)


def test_a_pair_with_dropouts_stays_in_shot_and_the_crop_stays_put():
    def script(t):
        ben = face_at(850, 330, 90, id=2 + int(t / 3))
        return [ANN] * (t % 4 < 2.8) + [ben] * (t % 3 < 1.6)

    crops = boxes(script, 14)
    assert shows(crops, ANN).all() and shows(crops, BEN).all()
    assert (crops == crops[0]).all()


def test_it_opens_for_one_who_stays_and_waits_before_closing_in():
    crops = boxes(lambda t: [ANN] + [BEN] * (1 < t < 5), 10)
    assert shows(crops, ANN).all() and shows(crops[90:150], BEN).all()
    assert crops[round((4.9 + LEAVE_DELAY) * 30)] == pytest.approx(crops[150])
    assert crops[-1] == pytest.approx(crops[0], abs=2)


def test_a_passer_by_moves_nothing():
    crops = boxes(lambda t: [ANN] + [face_at(900 * t, 300, 200, id=2)] * (0.6 < t < 1.3), 4)
    assert (crops == crops[0]).all()


def test_it_holds_then_goes_wide_when_everyone_has_left_and_finds_the_next_visitor():
    crops = boxes(lambda t: [ANN] * (t < 1) + [BEN] * (t > 7), 9)
    assert (crops[: round((0.9 + LEAVE_DELAY) * 30)] == crops[0]).all()
    assert crops[200] == pytest.approx(WHOLE, abs=3)
    assert crops[-1, 0] + crops[-1, 2] / 2 == pytest.approx(850, abs=2)


def test_a_portrait_shows_one_person_when_two_do_not_fit():
    assert shows(boxes(lambda _: [ANN, BEN], 2, output=(360, 640)), ANN).all()


faces = st.builds(
    face_at, st.floats(-50, 1330), st.floats(-50, 770), st.floats(5, 900), st.integers(1, 4)
)


@settings(max_examples=20)
@given(
    st.lists(st.lists(faces, max_size=3, unique_by=lambda f: f.id), min_size=4, max_size=4),
    st.sampled_from([OUTPUT, (360, 640), (800, 200)]),
)
def test_the_crop_keeps_its_shape_and_its_limits_whatever_happens(scenes, output):
    x, y, width, height = boxes(lambda t: scenes[int(t * 2)], 2, output, rate=15).T
    assert width / height == pytest.approx(output[0] / output[1])
    assert min(*x, *y, *(1280 - x - width), *(720 - y - height)) > -1e-6
    assert (np.maximum(width / 1280, height / 720) > 1 / 3 - 1e-6).all()


@pytest.mark.parametrize("output", [(1280, 720), (160, 90)])
def test_the_cut_picture_is_placed_to_a_fraction_of_a_pixel(output):
    rows, columns = np.mgrid[:720, :1280] + 0.5
    spot = 255 * np.exp(-((columns - 700) ** 2 + (rows - 300) ** 2) / 800)
    picture = np.dstack([spot] * 3).astype(np.uint8)
    for pan in (0.1, 0.1004):
        window = CropWindow(np.array([pan, 0.05, 0.4]), SOURCE, output)
        weights = window.apply(picture)[..., 0]
        middle = [(at * weights).sum() / weights.sum() + 0.5 for at in np.indices(weights.shape)]
        expected = np.subtract((700, 300), window.box[:2]) * output[0] / window.box.width
        assert middle[::-1] == pytest.approx(expected, abs=0.05)


def test_frames_that_come_unevenly_get_even_times():
    sync, lateness = ClockSync(), np.random.default_rng(0).exponential(0.02, 300)
    times = [sync.synchronise(n / 30, 100 + n / 30 + late) for n, late in enumerate(lateness)]
    assert all(abs(b - a - 1 / 30) < 0.02 for a, b in pairwise(times[30:]))
    assert sync.synchronise(10.1, 115) == 115


def test_a_failing_controller_ends_the_run_with_its_error():
    stop = threading.Event()
    with pytest.raises(ZeroDivisionError), control_loop(lambda now: now / 0, stop):
        assert stop.wait(60)
