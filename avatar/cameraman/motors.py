"""A PTZ camera's life cycle: connecting, calibrating, and stopping it however the run ends."""

import logging
import math
import re
import time
from argparse import Namespace
from collections.abc import Iterable, Iterator
from itertools import takewhile
from pathlib import Path
from typing import Final

import msgspec
from platformdirs import user_data_path

from avatar.cameraman.calibration import CalibrationError, PtzCalibrator
from avatar.cameraman.controller import CONTROL_PERIOD
from avatar.cameraman.ptz import DEFAULT_CALIBRATION, PtzCalibration, ViscaPtz
from avatar.cameraman.timing import ClockSync, clock, control_loop
from avatar.cameraman.visca.link import STOP, ViscaLink
from avatar.cameraman.visca.transport import ViscaAddress, open_transport
from avatar.errors import MienError, UsageError, wrap_os_errors
from avatar.files import replace_file
from avatar.runtime.session import Session
from avatar.sources.frame import Frame

log = logging.getLogger(__name__)

_STOPPING_SECONDS: Final = 3.0
_ANSWER_SECONDS: Final = 1.0
_DEFAULT_ASPECT: Final = 16 / 9


def check_ptz_options(options: Namespace) -> None:
    if options.calibrate and not options.ptz:
        raise UsageError("--calibrate measures a PTZ camera; name it with --ptz")


def open_ptz(
    frames: Iterable[Frame] | None, session: Session, max_zoom: float | None = None
) -> ViscaPtz:
    """The camera that `--ptz` names, which is stopped when the session ends.

    Given its live video in `frames`, it is calibrated the first time that it is used.
    """
    options, address = session.options, session.options.ptz
    if options.calibrate and frames is None:
        raise UsageError("--calibrate needs the PTZ camera's own live picture")
    transport = open_transport(address)
    session.callback(lambda: transport.socket.close())
    link = ViscaLink(transport)
    session.callback(_stop, link, address)
    calibration, home = None if options.calibrate else _load_calibration(address), None
    if not _stopped_within(_ANSWER_SECONDS, link) and not link.answered:
        log.warning("%s: no answer; check the address, the port and the style", address)
    if calibration is None and frames is not None:
        calibration, home = _calibrate(link, frames, session)
        _stopped_within(_ANSWER_SECONDS, link)
    elif calibration is None:
        log.warning("%s: not measured without its live picture, so it will move gently", address)
    reach = options.reach * _DEFAULT_ASPECT, options.reach
    return ViscaPtz(link, calibration or DEFAULT_CALIBRATION, reach, max_zoom or math.inf, home)


def _synchronised(frames: Iterable[Frame]) -> Iterator[Frame]:
    """The frames up to the first fault, with their timestamps mapped to the control clock."""
    sync = ClockSync()
    for frame in takewhile(lambda frame: not frame.fault, frames):
        yield frame._replace(seconds=sync.synchronise(frame.seconds, frame.arrived or clock()))


def _calibrate(
    link: ViscaLink, frames: Iterable[Frame], session: Session
) -> tuple[PtzCalibration | None, tuple[float, float] | None]:
    """The calibration, which is saved, and the pan and tilt at which the camera started."""
    address, stop = session.options.ptz, session.stop
    log.info("%s: measuring the camera; it will move about for half a minute", address)
    calibrator = PtzCalibrator(link, _synchronised(frames))
    try:
        with control_loop(calibrator.tick, stop):
            calibration = calibrator.measure()
    except CalibrationError as reason:
        if stop.is_set():
            raise MienError("interrupted") from reason
        if session.options.calibrate:
            raise MienError(f"{address}: cannot be measured, because {reason}") from reason
        log.warning("%s: not measured, because %s; it will move gently", address, reason)
        return None, calibrator.home
    path = _calibration_path(address)
    with wrap_os_errors(path, "cannot be written"):
        path.parent.mkdir(parents=True, exist_ok=True)
    replace_file(path, msgspec.json.encode(calibration))
    log.info("%s: its picture comes %.2f s late; saved %s", address, calibration.delay, path)
    return calibration, calibrator.home


def _load_calibration(address: ViscaAddress) -> PtzCalibration | None:
    path = _calibration_path(address)
    with wrap_os_errors(path, "cannot be read"):
        try:
            return msgspec.json.decode(path.read_bytes(), type=PtzCalibration)
        except FileNotFoundError:
            return None
        except msgspec.DecodeError as error:
            problem = f"damaged: {error}; add --calibrate to make it again"
            raise MienError(f"{path}: {problem}") from error


def _calibration_path(address: ViscaAddress) -> Path:
    name = re.sub(r"[^\w.]+", "-", str(address))
    return user_data_path("mien", appauthor=False) / "cameras" / f"{name}.json"


def _stop(link: ViscaLink, address: ViscaAddress) -> None:
    if not _stopped_within(_STOPPING_SECONDS, link):
        log.warning("%s: the stop was not acknowledged; check that the camera is still", address)


def _stopped_within(seconds: float, link: ViscaLink) -> bool:
    """Counted in ticks, so that a computer that stalls still sends every repeat."""
    for _ in range(round(seconds / CONTROL_PERIOD)):
        link.move(STOP, clock())
        link.poll(clock())
        if link.stopped:
            return True
        time.sleep(CONTROL_PERIOD)
    return False
