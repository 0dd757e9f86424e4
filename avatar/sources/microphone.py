"""The microphone: open only while it is wanted, and reconnected after a fault."""

import logging
import time
from contextlib import closing
from threading import Event, Thread, Timer
from typing import TYPE_CHECKING, Final, NamedTuple

from avatar.errors import MienError
from avatar.sources import READER_THREAD
from avatar.sources.capture_buffer import CaptureBuffer, SoundTimer
from avatar.sources.permissions import MacosPermission
from avatar.sources.sound import Sound

if TYPE_CHECKING:
    from avatar.sources.audio_devices import AudioInputDevice

log = logging.getLogger(__name__)

DEFAULT_MICROPHONE: Final = "default"

# All in seconds. A device is lost after `_TIMEOUT` with no sound, but an idle one takes longer to
# start. The system's default is looked up again every `_DEFAULT_POLL`.
_POLL, _TIMEOUT, _START_TIMEOUT, _DEFAULT_POLL = 0.5, 0.5, 4.0, 2.0
# Recovery is logged only once it has lasted this long, so that a loose plug cannot flood the log.
_RECOVERY_SECONDS = 1.5
# A working microphone always has some noise, but one behind a noise gate may be slow to show it.
_SILENT_SECONDS = 5.0

_LOST = "no sound is coming; is it unplugged?"
_NO_ANSWER = "microphone: the system's sound service does not answer; waiting for it"
_SILENT = "it gives only silence; is it muted, or forbidden in the system's privacy settings?"


class MicrophoneStatus(NamedTuple):
    """`name` is the device while it is open, and `fault` says why nothing is heard."""

    name: str = ""
    fault: str = ""


class Microphone:
    """A `SoundInput` that is off until `select` names a device. Faults are logged, never raised.

    One thread selects and closes, one reads, and any may ask for the rest.
    """

    def __init__(self) -> None:
        self._wanted: str | bool = False
        self._connector: MicrophoneConnector | None = None
        self._timer, self._arrival = SoundTimer(), Event()

    @property
    def on(self) -> bool:
        """Whether it is wanted, even if it is missing just now."""
        return self._connector is not None

    @property
    def status(self) -> MicrophoneStatus:
        """What is open, and what is wrong."""
        return connector.status if (connector := self._connector) else MicrophoneStatus()

    @property
    def level(self) -> float:
        """A peak meter's reading: 0 is -60 dBFS or less, and 1 is full scale."""
        return buffer.level() if (buffer := self._buffer()) else 0.0

    def select(self, wanted: str | bool) -> None:
        """Listen to the device of that name, the system's default if True, or none if False.

        It returns at once, and costs nothing if that is how things are.
        """
        if wanted == self._wanted:
            return
        self._wanted, last = wanted, self._connector
        if last:
            last.stop.set()
        if wanted is False:
            self._connector = None
            log.info("the microphone is off")
        else:
            is_default = wanted is True or wanted.strip().casefold() in ("", DEFAULT_MICROPHONE)
            name = None if is_default else str(wanted)
            self._connector = MicrophoneConnector(name, self._arrival, last)

    def read(self, seconds: float) -> list[Sound]:
        """All that has come, on the items' clock, which shows `seconds` now. It never waits."""
        sound = buffer.take() if (buffer := self._buffer()) else None
        return self._timer.retime(sound, seconds, time.perf_counter())

    def wait(self, timeout: float) -> bool:
        """Wait up to `timeout` seconds for the next sound, which is then at its freshest."""
        self._arrival.clear()
        return self._arrival.wait(timeout)

    def close(self) -> None:
        """Let go of the device, and wait up to a second for that."""
        if connector := self._connector:
            self._wanted, self._connector = False, None
            connector.stop.set()
            connector.thread.join(1)

    def _buffer(self) -> CaptureBuffer | None:
        return connector.buffer if (connector := self._connector) else None


class MicrophoneConnector:
    """A thread that keeps a device open until `stop` is set, and sets `arrival` as sound comes.

    The device is the one that `wanted` first matches and then no other, or with None the system's
    default of the moment. The `previous` connector first gets time to let go of it.
    """

    def __init__(
        self, wanted: str | None, arrival: Event, previous: MicrophoneConnector | None
    ) -> None:
        self.stop, self.status = Event(), MicrophoneStatus()
        self.buffer: CaptureBuffer | None = None
        self._wanted, self._arrival = wanted, arrival
        self._permission = MacosPermission("microphone")
        self._device: AudioInputDevice | None = None
        self._listed: list[AudioInputDevice] = []
        self._announced = ""
        self._faults: set[str] = set()
        before = previous.thread if previous else None
        self.thread: Thread = Thread(
            target=self._run, args=(before,), name=READER_THREAD, daemon=True
        )
        self.thread.start()

    def _run(self, before: Thread | None) -> None:
        if before:
            before.join(1)
        while not self.stop.is_set():
            try:
                self._listen(self._find())
            except MienError as error:
                self._report(MicrophoneStatus(fault=str(error)))
                self.stop.wait(_POLL)

    def _find(self) -> AudioInputDevice:
        from avatar.sources import audio_devices

        last = self._device
        timeout = Timer(_START_TIMEOUT, self._report, [MicrophoneStatus(fault=_NO_ANSWER)])
        timeout.start()
        try:
            listed = audio_devices.list_microphones(last.backend if last else None)
        finally:
            timeout.cancel()
        if last and self._wanted:
            device = audio_devices.reidentify_microphone(last, self._listed, listed)
        else:
            device = audio_devices.find_microphone(self._wanted, listed)
        if device is None:
            raise MienError(f"{last}: {_LOST}" if last else _not_found(self._wanted, listed))
        self._device, self._listed = device, listed
        return device

    def _listen(self, device: AudioInputDevice) -> None:
        """Return once it is no longer the one that is wanted."""
        from avatar.sources.audio_devices import PERIOD, CaptureStream

        def receive(samples: bytes) -> None:
            buffer.add(samples, time.perf_counter())
            if not self._arrival.is_set():
                self._arrival.set()

        self._permission.check(device)
        if self.stop.is_set():
            return
        with closing(CaptureStream(device)) as stream:
            self.buffer = buffer = CaptureBuffer(stream.rate, PERIOD)
            try:
                stream.send_to(receive)
                self.status = MicrophoneStatus(device.name)
                if device.id != self._announced:
                    self._announce(device)
                self._watch(device, buffer)
            finally:
                self.buffer = None

    def _watch(self, device: AudioInputDevice, buffer: CaptureBuffer) -> None:
        opened = polled = checked = time.perf_counter()
        while not self.stop.wait(_POLL):
            # Going by the last poll, a process that was suspended does not blame the device.
            last_poll, polled = polled, time.perf_counter()
            started = buffer.arrived > opened
            if last_poll > (buffer.arrived + _TIMEOUT if started else opened + _START_TIMEOUT):
                # Closing the stream may hang, so this is said first.
                self._report(MicrophoneStatus(fault=f"{device}: {_LOST}"))
                raise MienError(self.status.fault)
            lasted = buffer.arrived - opened
            if lasted >= _SILENT_SECONDS and not (buffer.heard or device.is_monitor):
                self._report(MicrophoneStatus(device.name, f"{device}: {_SILENT}"))
            elif self._faults and lasted >= _RECOVERY_SECONDS:
                self.status = MicrophoneStatus(device.name)
                self._announce(device)
            if self._wanted is None and polled - checked >= _DEFAULT_POLL:
                checked = polled
                if self._find().id != device.id:
                    return

    def _announce(self, device: AudioInputDevice) -> None:
        log.info("listening to the %s", device)
        self._announced = device.id
        self._faults.clear()

    def _report(self, status: MicrophoneStatus) -> None:
        self.status = status
        if status.fault not in self._faults and not self.stop.is_set():
            self._faults.add(status.fault)
            log.warning("%s", status.fault)


def _not_found(wanted: str | None, listed: list[AudioInputDevice]) -> str:
    if not listed:
        return f"microphone {wanted}: none is plugged in" if wanted else "no microphone was found"
    names = dict.fromkeys(each.name for each in listed)
    return f"microphone {wanted}: not found among {', '.join(names)}"
