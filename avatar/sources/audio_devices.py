"""Enumerating microphones and opening one, through miniaudio.

pygame's own capture would share SDL's one audio subsystem with the mixer, which then cannot start,
and PortAudio knows neither PulseAudio's devices nor any that is plugged in later.
"""

import re
import sys
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any, Final, NamedTuple

import miniaudio
from miniaudio import Backend, ffi, lib

from avatar.errors import MienError, UsageError
from avatar.stderr import suppress_stderr_lines

# The first that answers is used. PipeWire answers as PulseAudio.
_BACKENDS: Final[Sequence[Backend]] = {
    "win32": [Backend.WASAPI],
    "darwin": [Backend.COREAUDIO],
}.get(sys.platform, [Backend.PULSEAUDIO, Backend.ALSA])

PERIOD: Final = 0.02
"""The seconds of sound that arrive at a time. Waking for each is most of what capture costs."""

# The system keeps this many periods while Python is busy. Being read at once, they add no delay.
_PERIODS = 25
_WINDOWS_REFUSAL = (
    "forbidden: Windows denies it. In Settings > Privacy & security > Microphone, "
    "turn on 'Let desktop apps access your microphone'"
)


class AudioInputDevice(NamedTuple):
    """A microphone that the OS lists. `id` is the OS's own name for it, which no other has."""

    name: str
    id: str
    is_default: bool = False
    backend: Backend = _BACKENDS[0]

    @property
    def is_monitor(self) -> bool:
        """Whether it gives what a loudspeaker plays, as PulseAudio's monitors do."""
        return self.id.endswith(".monitor")

    @property
    def model(self) -> str:
        """Its name without the number that Windows adds for another port, as in (2- Yeti)."""
        return re.sub(r"\(\d+- ", "(", self.name)

    def __str__(self) -> str:
        return f"microphone ({self.name})"


def list_microphones(last: Backend | None = None) -> list[AudioInputDevice]:
    """Those that are plugged in now, with monitors last. None of them is opened.

    No backend after `last` is tried: ALSA would take the card of a sound server that is restarting.
    """
    for backend in _BACKENDS:
        with _quiet(backend):
            devices = _enumerate(backend)
        if devices is not None:
            return sorted(devices, key=lambda each: each.is_monitor)
        if backend == last:
            break
    return []


def find_microphone(wanted: str | None, devices: list[AudioInputDevice]) -> AudioInputDevice | None:
    """The one with this name or id, or part of either, in any case. None means the default."""
    if wanted is None:
        return max(devices, key=lambda each: each.is_default, default=None)
    folded = wanted.strip().casefold()
    partial = [each for each in devices if folded in each.name.casefold()]
    matches = (
        [each for each in devices if folded in (each.name.strip().casefold(), each.id.casefold())]
        # A headset's name is in its loudspeaker's monitor too.
        or [each for each in partial if not each.is_monitor]
        or partial
        or [each for each in devices if each.id.casefold().startswith(folded)]
    )
    if len(names := dict.fromkeys(each.name for each in matches)) > 1:
        raise UsageError(f"microphone {wanted}: could be {' or '.join(names)}")
    return matches[0] if matches else None


def reidentify_microphone(
    lost: AudioInputDevice, before: list[AudioInputDevice], now: list[AudioInputDevice]
) -> AudioInputDevice | None:
    """The `lost` one among those listed `now`. `before` is the list that it was last in.

    In another port it has another id, but its twin that was there all along is not it.
    """
    others = {each.id for each in before} - {lost.id}
    same = [each for each in now if each.model == lost.model and each.id not in others]
    return max(same, key=lambda each: each.id == lost.id, default=None)


class CaptureStream(miniaudio.CaptureDevice):  # type: ignore[misc]
    """A device opened in mono at its own `rate`. The thread that opens it must close it.

    It is opened by its id, so the system never moves it to another device.
    """

    def __init__(self, device: AudioInputDevice) -> None:
        self._name = str(device)
        identity = ffi.new("ma_device_id *")
        encoded = device.id.encode(_id_encoding(device.backend), "surrogateescape")
        ffi.memmove(identity, encoded, len(encoded))
        try:
            with _quiet(device.backend):
                super().__init__(
                    miniaudio.SampleFormat.FLOAT32,
                    nchannels=1,
                    sample_rate=0,
                    buffersize_msec=round(1000 * PERIOD),
                    device_id=identity,
                    callback_periods=_PERIODS,
                    backends=[device.backend],
                    app_name="Mien",
                )
        except miniaudio.MiniaudioError as error:
            # The collector would release COM on whichever thread it ran.
            self.close()
            raise self._explained(error) from None
        self.rate: int = self._device.sampleRate

    def send_to(self, receive: Callable[[bytes], None]) -> None:
        """Start. The system's thread hands each period to `receive`, as 32-bit floats."""
        self._receive = receive
        try:
            self.start(None)
        except miniaudio.MiniaudioError as error:
            raise self._explained(error) from None

    def _data_callback(self, _device: object, _output: object, samples: object, count: int) -> None:
        # The library's own copies each period three times, and sends it to a generator.
        self._receive(ffi.buffer(samples, count * self.sample_width)[:])

    def _explained(self, error: miniaudio.MiniaudioError) -> MienError:
        if error.args[-1] != lib.MA_ACCESS_DENIED:
            reason = "it will not open; another program may have it to itself"
        else:
            reason = _WINDOWS_REFUSAL if sys.platform == "win32" else "forbidden by the system"
        return MienError(f"{self._name}: {reason}")


def _quiet(backend: Backend) -> AbstractContextManager[None]:
    """ALSA writes a page about each missing or busy card straight to standard error."""
    return suppress_stderr_lines(b"ALSA") if backend == Backend.ALSA else nullcontext()


def _enumerate(backend: Backend) -> list[AudioInputDevice] | None:
    """`miniaudio.Devices` would probe each device, and does not say which is the default."""
    context, kinds = ffi.new("ma_context *"), ffi.new("ma_backend[]", [backend.value])
    if lib.ma_context_init(kinds, 1, ffi.NULL, context) != lib.MA_SUCCESS:
        return None
    try:
        infos, count = ffi.new("ma_device_info **"), ffi.new("ma_uint32 *")
        lib.ma_context_get_devices(context, ffi.NULL, ffi.NULL, infos, count)
        devices = [_describe(infos[0][index], backend) for index in range(count[0])]
    finally:
        lib.ma_context_uninit(context)
    # ALSA also lists its plug-ins, such as resamplers. A card's id has a colon.
    return [
        each for each in devices if backend != Backend.ALSA or each.is_default or ":" in each.id
    ]


def _describe(info: Any, backend: Backend) -> AudioInputDevice:
    raw = ffi.buffer(ffi.addressof(info.id))[:]
    identity = raw.decode(_id_encoding(backend), "surrogateescape").partition("\0")[0]
    name = ffi.string(info.name).decode(errors="replace")
    return AudioInputDevice(name or identity, identity, bool(info.isDefault), backend)


def _id_encoding(backend: Backend) -> str:
    return "utf-16-le" if backend == Backend.WASAPI else "utf-8"
