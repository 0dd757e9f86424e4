"""The mirror's source, which gives way to another when the scene names one."""

import os
import time
from collections.abc import Generator
from contextlib import closing
from functools import partial

from avatar.errors import MienError, UsageError
from avatar.mirror.plan import NONE, OSC, PATTERN, VOICE_PATTERN, Plan
from avatar.osc.control import ControlPort
from avatar.phones.protocols import parse_phone
from avatar.runtime.pipeline import FrameResult, PrimedSource
from avatar.runtime.reader import FrameReader
from avatar.runtime.session import Session
from avatar.scene.schema import CameraSettings
from avatar.scene.store import SceneStore
from avatar.sources.devices import CameraMode
from avatar.sources.frame import NO_IMAGE, Frame, Item, has_sound, paced, playback
from avatar.sources.microphone import Microphone
from avatar.sources.sound import SoundUse
from avatar.sources.source import Source, open_source
from avatar.takes.pattern import channel_at, read_pattern, read_voice_pattern, viseme_at

_MIN_INTERVAL, _MAX_WAIT = 1 / 75, 0.02
"""Seconds. With no picture, a reading is due after the first, and then waits for new sound."""


class SourceSwitcher:
    """`primed` is the source that is open, `name` what the user calls it, `camera` its settings.

    The `microphone` is on while the scene says so. `has_sound` is whether the source has its own.
    """

    def __init__(
        self, plan: Plan, session: Session, store: SceneStore, port: ControlPort | None
    ) -> None:
        self._plan, self._session, self._store, self._port = plan, session, store, port
        self._requested = store.scene.camera
        self._refused: CameraSettings | None = None
        self._start_time: float | None = None
        self.microphone = Microphone()
        self._open(self._requested, wait=self._requested.wait)

    @property
    def source(self) -> Source:
        """What is open now."""
        return self.primed.source

    @property
    def is_sound(self) -> bool:
        """Whether the source is a file or a stream of sound alone."""
        return self.has_sound and not self._has_image

    def items(self, reader: FrameReader) -> Generator[Item]:
        """All that the sources give, at times that only grow. `reader` is set up for each."""
        source = self.source
        with closing(playback(self._items, loop=False)) as items:
            for item in items:
                if self.source is not source:
                    source = self.source
                    reader.reset()
                reader.configure(
                    self._store.scene.tracking,
                    still=source.still,
                    live=source.live,
                    take_neutral=source.take_neutral,
                )
                reader.lip_sync = self._store.scene.audio.lip_sync
                reader.microphone = self.microphone if self.microphone.on else None
                self._note(item)
                yield item

    def label(self, result: FrameResult) -> FrameResult:
        """The pipeline's stage that says where a result came from."""
        seconds = result.reading.time
        self._start_time = seconds if self._start_time is None else self._start_time
        channel = ""
        if self.name == PATTERN:
            channel = channel_at(seconds - self._start_time, result.reading.follows_hands)
        elif self.name == VOICE_PATTERN:
            channel = viseme_at(seconds - self._start_time)
        caption = "Sound" if self.is_sound else self.source.caption
        return result._replace(source=caption, channel=channel)

    def update(self) -> None:
        """On the main thread, switch the microphone, and undo the choice of a source that failed.

        Otherwise that would be saved with the scene, and tried again at each change.
        """
        self.microphone.select(self._store.scene.audio.microphone)
        if refused := self._refused:
            self._refused = None
            if self._store.requested.camera == refused:
                self._store.change(camera=self.camera)

    def close(self) -> None:
        """Let go of the source and the microphone."""
        self.microphone.close()
        self.source.items.close()

    def _items(self) -> Generator[Item]:
        while True:
            for item in self.primed.items():
                yield item
                before, self._requested = self._requested, self._store.scene.camera
                if self._requested not in (before, self.camera):
                    break
            else:
                return
            self._switch()

    def _switch(self) -> None:
        # A camera that is to change its mode must be let go first.
        self.source.items.close()
        try:
            self._open(self._requested, wait=self._requested.wait)
        except MienError as error:
            self._session.notices.error(error)
            self._open(self.camera, wait=True)
            self._refused = self._requested

    def _open(self, camera: CameraSettings, *, wait: bool) -> None:
        name = self._plan.source if camera.source is None else str(camera.source)
        self.primed = PrimedSource(self._source(name, camera, wait=wait))
        self.name, self.camera = name, camera
        self._start_time, self._has_image = None, False
        self._note(self.primed.first)

    def _note(self, item: Item | None) -> None:
        self.has_sound = has_sound(item)
        self._has_image |= isinstance(item, Frame) and item.has_image and not item.fault

    def _sound_use(self) -> SoundUse:
        scene = self._store.scene
        if scene.audio.microphone is not False:
            return SoundUse.IGNORE
        if scene.outputs.record_sound:
            return SoundUse.KEEP
        return SoundUse.HEAR if scene.audio.lip_sync else SoundUse.IGNORE

    def _pace(self) -> float:
        """Wait for the microphone's next sound, and give the least time until the one after."""
        if not (self.microphone.on and self._store.scene.audio.lip_sync):
            return 0.0
        self.microphone.wait(_MAX_WAIT)
        return _MIN_INTERVAL

    def _no_picture(self) -> Generator[Item]:
        due = 0.0
        while not self._session.stop.wait(max(0.0, due - time.perf_counter())):
            interval = self._pace() or _MIN_INTERVAL + _MAX_WAIT
            now = time.perf_counter()
            due = now + interval
            yield Frame(NO_IMAGE, now, arrived=now)

    def _source(self, name: str, camera: CameraSettings, *, wait: bool) -> Source:
        plan, stop = self._plan, self._session.stop
        loop = camera.loop or plan.loop
        if name in (PATTERN, VOICE_PATTERN):
            faces = partial(read_pattern, bool(self._store.scene.tracking.hands))
            items = playback(faces if name == PATTERN else read_voice_pattern, loop=loop)
            return Source("Test pattern", paced(items, stop) if plan.real_time else items)
        if name == NONE:
            return Source("Voice", self._no_picture(), live=True)
        if name == OSC:
            if not self._port:
                raise UsageError(f"the source {OSC} needs --listen PORT")
            return Source("OSC", self._port.readings(stop), live=True)
        # Unlike `Path.is_file`, this accepts any text.
        if not os.path.isfile(name) and (phone := parse_phone(name)):  # noqa: PTH113
            from avatar.phones.receiver import phone_source

            return phone_source(phone, stop, wait=wait)
        return open_source(
            name,
            stop,
            real_time=plan.real_time,
            loop=loop,
            wait=wait,
            report_drops=plan.saves,
            rotate=camera.rotate,
            mode=CameraMode(*camera.mode) if camera.mode else None,
            sound=self._sound_use,
            pace=self._pace,
            restamp=lambda: self.microphone.on,
        )
