"""`Listener`: from a stream of sound to `Voice`s."""

from typing import Final

import numpy as np

from perception.names import VISEMES
from perception.reading import Floats, Voice

DELAY: Final = 0.04
"""The seconds by which a `Voice` trails the last sample that was heard."""


class Listener:
    """Reads the visemes in one stream of sound, with no calibration."""

    def __init__(self) -> None:
        self._voice = Voice(0.0, dict.fromkeys(VISEMES, 0.0))

    def process(self, samples: Floats, rate: int) -> Voice:
        """The voice at the end of `samples`, which follow on from the last ones.

        They run from -1 to 1, with a column for each channel if there are several. Lips that shut
        and open again within them are reported as shut.
        """
        if len(samples):
            mono = samples.reshape(len(samples), -1).mean(axis=1)[-rate // 25 :]
            level = float(np.clip(1 + np.log10(mono @ mono / len(mono) + 1e-12) / 6, 0, 1))
            crossings = np.mean(np.diff(np.sign(mono)) != 0) * rate if len(mono) > 1 else 0
            name = ("pp", "ou", "oh", "ih", "ee", "aa", "ss")[min(6, int(crossings / 450))]
            self._voice = Voice(
                level, {each: float(each == name and level > 0.35) for each in VISEMES}
            )
        return self._voice
