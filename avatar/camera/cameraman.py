"""LAFTER's automatic camera man (Oliver et al. 1997, section 7.1)."""

import numpy as np

from avatar.camera.base import Camera
from avatar.camera.controller import TICK, Controller
from avatar.camera.crop import Crop, Cut, Size, widest
from avatar.camera.director import WAIT, Director, Framing
from avatar.camera.style import Style
from perception.reading import Reading


class CameraMan:
    """Keeps the faces in a source's readings framed with `camera`, for a picture of `output`.

    Either another thread ticks `controller`, or the caller uses `catch_up`.
    """

    def __init__(self, camera: Camera, output: Size, source: Size, style: Style) -> None:
        self.controller = Controller(camera, style.dead_zone, style.pace)
        self._camera, self.output, self.source = camera, output, source
        framing = Framing(widest(source, output), style.face_size, style.lift)
        self._director = Director(camera, framing)
        self._ticks = 0
        self._begun = False

    def see(self, reading: Reading, seconds: float) -> None:
        """Take in a reading of the picture that came at `seconds`."""
        if (aim := self._director.shot(reading, seconds)) is not None:
            # With no earlier picture to move on from, a crop opens on its subject.
            if not self._begun and isinstance(self._camera, Crop):
                self._camera.cut_to(aim)
            self.controller.aim_for(aim, seconds)
        self._begun = True

    def catch_up(self, seconds: float) -> None:
        """Do the ticks that fall before `seconds` of a file, so that each run gives the same."""
        due = int(seconds / TICK)
        for tick in range(self._ticks, min(due, self._ticks + int(WAIT / TICK))):
            self.controller.tick((tick + 1) * TICK)
        self._ticks = due

    def cut(self, seconds: float) -> Cut:
        """What to show of the picture of `seconds`. A real camera has done its own framing."""
        aim = self._camera.heading(seconds) if isinstance(self._camera, Crop) else np.zeros(3)
        return Cut(aim, self.source, self.output)
