"""SDL's disk driver writes to a file what a sound device would play."""

import numpy as np
from scipy.io import wavfile

from programs import wait_for


def test_the_window_plays_a_sound_file_aloud(desktop, tmp_path):
    wavfile.write(sound := tmp_path / "hum.wav", 16_000, np.full(16_000, 0.25, np.float32))
    (played := tmp_path / "played.raw").touch()
    driver = {"SDL_AUDIODRIVER": "disk", "SDL_DISKAUDIOFILE": str(played)}
    with desktop.mirror(sound, size="160x120", **driver) as run:
        wait_for(lambda: np.count_nonzero(np.fromfile(played, np.float32) == 0.25) > 8000)
        desktop.xdotool("key", "q")
        assert run.wait(60) == 0
