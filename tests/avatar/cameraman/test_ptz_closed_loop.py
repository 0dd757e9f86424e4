"""The camera man with a simulated VISCA camera, which it knows only by measuring it."""

from contextlib import closing

import numpy as np
import pytest
from scripted_faces import NoisyEyes

from avatar.cameraman.calibration import CalibrationError, PtzCalibrator
from avatar.cameraman.framing import LEAVE_DELAY, CameraMan
from avatar.cameraman.ptz import DEFAULT_CALIBRATION, ViscaPtz
from avatar.cameraman.style import FramingStyle
from avatar.sources.frame import Frame
from benchmarks import cameraman as trials
from benchmarks.cameraman import (
    SIZE,
    PinholeCamera,
    PtzTestbed,
    RoomPerceiver,
    SimulatedRoom,
    simulate_ptz,
)
from benchmarks.ptz_simulator import MODELS, Simulator

# It hangs upside down, and is four times as fast at some codes as Mien would guess.
MODEL = "EVI-D100"


@pytest.fixture(scope="module")
def stage(data):
    return SimulatedRoom(data / "video")


@pytest.fixture(scope="module")
def calibration(stage):
    with closing(PtzTestbed(Simulator(MODELS[MODEL], seed=1))) as rig:
        return rig.calibrate(stage, trials.SEAT, rate=20)


def camera(calibration, make_eyes=NoisyEyes, style="sony", seed=0):
    return trials.ptz_simulation(
        make_eyes, lambda: Simulator(MODELS[MODEL], style, seed), calibration
    )


def test_measuring_finds_the_delay_the_mounting_the_speeds_and_the_lens(calibration, make_rig):
    rig, model = make_rig(MODEL), MODELS[MODEL]
    degree = np.radians(rig.pinhole(0).focal)
    assert calibration.directions == (-1, -1, 1)
    assert calibration.delay == pytest.approx(model.picture_delay + model.network_delay, abs=0.02)
    assert np.divide(calibration.speeds[0], degree)[:12] == pytest.approx(model.pan[:12], rel=0.15)
    for zoom in (0.2, 0.5, 0.8):
        assert 1 / calibration.lens.field(zoom) == pytest.approx(
            rig.simulator.magnification(zoom), 0.05
        )


def test_a_camera_whose_positions_have_five_digits_is_measured_and_follows(stage, make_rig):
    calibration = make_rig("FR7", seed=1).calibrate(stage, trials.SEAT, rate=15)
    fr7 = trials.ptz_simulation(NoisyEyes, lambda: Simulator(MODELS["FR7"]), calibration)
    seconds, overshoot = trials.step_response(fr7, trials.STEPS["right"])
    assert seconds < 1 and overshoot < 0.05


def test_a_real_face_is_followed_through_a_step(stage, calibration):
    seconds, overshoot = trials.step_response(
        camera(calibration, lambda: RoomPerceiver(stage)), trials.STEPS["right"]
    )
    assert seconds < 1 and overshoot < 0.05


def test_a_real_sitter_who_smiles_moves_nothing(data, calibration):
    stage = SimulatedRoom(data / "video", as_filmed=True)
    assert (
        trials.drift_at_rest(camera(calibration, lambda: RoomPerceiver(stage)), seconds=2.5) < 1e-9
    )


@pytest.mark.parametrize(("axis", "style"), [(0, "sony"), (1, "udp"), (2, "tcp")])
def test_steps_and_cyclic_motions_are_followed_over_each_wire(calibration, axis, style):
    seconds, overshoot = trials.step_response(
        camera(calibration, style=style), [*trials.STEPS.values()][axis]
    )
    assert seconds < 1 and overshoot < 0.05
    # A cycle's worst moment depends on whether its losses happen to come together.
    cycles = [
        trials.cycle_errors(camera(calibration, style=style, seed=seed), axis) for seed in range(3)
    ]
    worst = np.abs(cycles).max(axis=1)
    assert (np.median(worst, axis=0) < (0.02, 0.02, 0.03)).all() and worst.max() < 0.05


def test_a_quick_shift_is_not_taken_for_the_start_of_a_walk(calibration):
    assert trials.ramp_overshoot(camera(calibration)) < 0.05


def test_the_gain_follows_the_zoom(calibration, make_rig):
    def path(t):
        return 0.15 * (t > 5), 0, 5

    times, faces, _ = simulate_ptz(
        make_rig(MODEL), calibration, NoisyEyes(), path, 8, FramingStyle()
    )
    assert faces[-1, 2] == pytest.approx(0.3, rel=0.05)
    assert abs(faces[times > 6, 0]).max() < 0.03


def test_it_stops_when_the_face_is_lost_and_later_goes_home_and_wide(calibration, make_rig):
    rig = make_rig(MODEL)

    def path(t):
        return (0.2 * t, 0, 1.5) if t < 3 else None

    times, _, aims = simulate_ptz(rig, calibration, NoisyEyes(), path, 9, FramingStyle())
    assert aims[times > 2.5][0, 0] < aims[times > 2.9][0, 0] - 1
    assert np.ptp(aims[(times > 4.2) & (times < 2.9 + LEAVE_DELAY)], axis=0).max() < 0.01
    assert (abs(rig.simulator.pose) < (0.7, 0.7, 0.02)).all()
    assert not rig.simulator.target_speeds.any()


def test_it_stops_when_the_source_stalls(make_rig):
    rig = make_rig()
    man = CameraMan(ViscaPtz(rig.link, DEFAULT_CALIBRATION, (2, 1)), SIZE, SIZE, FramingStyle())
    man.update(NoisyEyes()(rig.pinhole(0), (0.7, 0.3, 1.5), 0, SIZE), 0)
    rig.run(man.controller.tick, 0.3)
    assert rig.simulator.target_speeds.all()
    rig.run(man.controller.tick, 0.7)
    assert not rig.simulator.target_speeds.any()


def test_a_picture_that_never_moves_cannot_send_it_past_its_limits(make_rig):
    rig, eyes = make_rig(), NoisyEyes()
    man = CameraMan(
        ViscaPtz(rig.link, DEFAULT_CALIBRATION, (0.4, 0.1), max_zoom=2), SIZE, SIZE, FramingStyle()
    )
    for now in rig.frame_times(man.controller.tick):
        man.update(eyes(PinholeCamera(0, 0, 1.3), (1.5, 0.8, 3), now, SIZE), now)
        if now > 12:
            break
    # A picture is taken to be 37 degrees high, and to be doubled 0.39 of the way in.
    shares = np.max(rig.simulator.poses, axis=0) / (0.4 * 37, 0.1 * 37, 0.39)
    assert ((shares > 0.7) & (shares < 1.1)).all()
    assert not rig.simulator.target_speeds.any()


@pytest.mark.parametrize("name", ["4035UHS", "EVI-D100", "EVI-D30"])
@pytest.mark.parametrize("mute", [False, True])
def test_a_camera_that_was_not_measured_still_settles_on_the_face(make_rig, name, mute):
    rig = make_rig(name, mute=mute, upside_down=False)
    times, faces, aims = simulate_ptz(
        rig, DEFAULT_CALIBRATION, NoisyEyes(), lambda _: (0.4, 0.1, 1.8), 12, FramingStyle()
    )
    assert abs(faces[-1, :2]).max() < 0.08 and faces[-1, 2] == pytest.approx(0.3, rel=0.15)
    assert np.ptp(aims[times > 10], axis=0).max() < 0.01


def test_positions_in_unknown_fine_units_do_not_mislead_an_unmeasured_camera(make_rig):
    rig = make_rig(digits=(5, 5), units_a_degree=512)
    _, faces, _ = simulate_ptz(
        rig, DEFAULT_CALIBRATION, NoisyEyes(), lambda _: (0.4, 0.1, 1.8), 10, FramingStyle()
    )
    assert abs(faces[-1, :2]).max() < 0.08


@pytest.mark.parametrize(
    ("mute", "reason"), [(True, "does not report"), (False, "did not move with it")]
)
def test_measuring_gives_up_on_a_mute_camera_or_anothers_picture(make_rig, mute, reason):
    rig = make_rig(mute=mute)
    picture = np.random.default_rng(0).integers(0, 255, (45, 80, 3), np.uint8)
    times = rig.frame_times(lambda now: calibrator.tick(now), rate=10)
    calibrator = PtzCalibrator(rig.link, (Frame(picture, now) for now in times))
    with pytest.raises(CalibrationError, match=reason):
        calibrator.measure()
    assert not rig.simulator.target_speeds.any() and abs(rig.simulator.pose).max() < 2
