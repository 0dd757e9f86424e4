"""The mirror's source, which gives way to another when the scene names one."""

import threading
from collections.abc import Generator
from contextlib import closing
from itertools import chain

from avatar.app.mirror.desk import Desk
from avatar.errors import MienError, UsageError
from avatar.mirror.plan import OSC, PATTERN, Plan
from avatar.osc.control import ControlPort
from avatar.scene.schema import CameraSettings
from avatar.sources.devices import CameraMode
from avatar.sources.frame import Item, paced, playback, time_of
from avatar.sources.source import Source, open_source
from avatar.takes.pattern import channel_at, read_pattern


class Feed:
    """`source` is what is open now, `name` what the user calls it, and `camera` its settings.

    `first` is the first item, which has been read already so that a bad source fails early.
    """

    def __init__(
        self, plan: Plan, desk: Desk, port: ControlPort | None, stop: threading.Event
    ) -> None:
        self._plan, self._desk, self._port, self._stop = plan, desk, port, stop
        self._asked = desk.scene.camera
        self._refused: CameraSettings | None = None
        self._began: float | None = None
        self._open(self._asked, patient=self._asked.wait)
        desk.chores.append(self._withdraw)

    @property
    def urgent(self) -> bool:
        """Whether a person or a camera is waiting, so that no output may hold up the rest."""
        return self._plan.real_time or self.source.live

    def items(self) -> Generator[Item]:
        """All that the sources give, at times that only grow."""
        with closing(playback(self._items, loop=False)) as items:
            for item in items:
                self._began = time_of(item) if self._began is None else self._began
                yield item

    def channel_at(self, seconds: float) -> str:
        """What the test pattern moves at an item's time; empty for any other source."""
        name, began = self.name, self._began
        # An output's thread may still be at an item of the source before.
        playing = name == PATTERN and began is not None and seconds >= began
        return channel_at(seconds - (began or 0)) if playing else ""

    def close(self) -> None:
        """Let go of the source."""
        self.source.items.close()

    def _items(self) -> Generator[Item]:
        while True:
            # A camera's first frame has grown old while the rest was made ready.
            early = [] if self.source.live or self.first is None else [self.first]
            for item in chain(early, self.source.items):
                yield item
                before, self._asked = self._asked, self._desk.scene.camera
                if self._asked not in (before, self.camera):
                    break
            else:
                return
            self._change()

    def _change(self) -> None:
        # A camera that is to change its mode must be let go first.
        self.close()
        self._began = None
        try:
            self._open(self._asked, patient=self._asked.wait)
        except MienError as error:
            self._desk.complain(error)
            self._open(self.camera, patient=True)
            self._refused = self._asked

    def _withdraw(self) -> None:
        """A source that would not open is neither saved with the scene nor tried at each change."""
        if refused := self._refused:
            self._refused = None
            if self._desk.wanted.camera == refused:
                self._desk.change(camera=self.camera)

    def _open(self, camera: CameraSettings, *, patient: bool) -> None:
        name = self._plan.source if camera.source is None else str(camera.source)
        source = self._source(name, camera, patient=patient)
        self.first = next(source.items, None)
        self.source, self.name, self.camera = source, name, camera

    def _source(self, name: str, camera: CameraSettings, *, patient: bool) -> Source:
        plan, stop = self._plan, self._stop
        loop = camera.loop or plan.loop
        if name == PATTERN:
            items = playback(read_pattern, loop=loop)
            return Source("Test pattern", paced(items, stop) if plan.real_time else items)
        if name == OSC:
            if not self._port:
                raise UsageError(f"the source {OSC} needs --listen PORT")
            return Source("OSC", self._port.readings(stop), live=True)
        return open_source(
            name,
            stop,
            real_time=plan.real_time,
            loop=loop,
            wait=patient,
            report_drops=bool(plan.files),
            rotate=camera.rotate,
            mode=CameraMode(*camera.mode) if camera.mode else None,
        )
