"""`Listener`: from a stream of sound to `Voice`s, by a small causal recurrent network."""

import math
from collections import deque
from functools import cache
from typing import Final

import numpy as np

from perception.litert import DenseLayer, GraphBuilder, LiteRtNetwork
from perception.names import VISEMES
from perception.reading import Floats, Voice, level_of
from perception.resources import parameters
from perception.smoothing import ramp
from perception.spectrum import BANDS, FLOOR, FRAMES_A_STEP, MelSpectrogram

DELAY: Final = 0.035
"""The seconds by which a `Voice` trails the last sample that was heard."""
CONTEXT: Final = 6
"""How many frames of the spectrogram the network is given at once."""
LAYERS: Final = 2
GATES: Final = ("reset", "update", "new", "recalled")

_SILENT: Final = Voice(0.0, dict.fromkeys(VISEMES, 0.0))
_SHUT: Final = VISEMES.index("pp")
_CLOSURE_STEPS: Final = 3
"""A closure counts if it is in this many of the last steps, which outlast a video's frame."""
_DOUBT: Final = (0.3, 0.7)
"""The probabilities of speech between which the mouth goes from rest to its full shape."""
_MOST_CHANNELS: Final = 64


class Listener:
    """Reads the visemes in one stream of sound, with no calibration. Use it from one thread."""

    def __init__(self) -> None:
        self._network = LiteRtNetwork(_model())
        for each in self._network.inputs:
            each[:] = 0
        self._spectrogram = MelSpectrogram(16_000)
        self._bands: Floats = np.full((CONTEXT, BANDS), math.log(FLOOR), np.float32)
        self._voice = _SILENT

    def process(self, samples: Floats, rate: int) -> Voice:
        """The voice at the end of `samples`, which follow on from the last ones.

        They run from -1 to 1, or are signed integers, with a column for each channel if there are
        several. Lips that shut and open again within their last 50 ms are reported as shut.
        """
        mono = _mono(samples)
        if rate != self._spectrogram.rate:
            self._spectrogram = MelSpectrogram(rate)
        # A second at a time, so that a long recording needs no more memory.
        first = (len(mono) - 1) % self._spectrogram.rate + 1
        for end in range(first, len(mono) + 1, self._spectrogram.rate):
            self._hear(mono[max(0, end - self._spectrogram.rate) : end])
        return self._voice

    def _hear(self, samples: Floats) -> None:
        bands, mean_square = self._spectrogram(samples)
        if not len(bands):
            return
        self._bands = np.concatenate([self._bands[FRAMES_A_STEP - CONTEXT :], bands])
        network, recent = self._network, deque[list[float]](maxlen=_CLOSURE_STEPS)
        (window, *states), (result, *next_states) = network.inputs, network.outputs
        for start in range(0, len(bands), FRAMES_A_STEP):
            window[0] = self._bands[start : start + CONTEXT].ravel()
            network.run()
            for state, next_state in zip(states, next_states, strict=True):
                state[:] = next_state
            recent.append(result[0].tolist())
        *weights, speech = recent[-1]
        activity = ramp(speech, *_DOUBT)
        closure = max(each[_SHUT] * ramp(each[-1], *_DOUBT) for each in recent)
        share = min(activity, (1 - closure) / max(1e-6, 1 - weights[_SHUT]))
        visemes = {name: share * weight for name, weight in zip(VISEMES, weights, strict=True)}
        self._voice = Voice(level_of(mean_square), visemes | {"pp": closure})


def _mono(samples: np.ndarray) -> Floats:
    samples = np.asarray(samples)
    kind, channels = samples.dtype.kind, samples.shape[1] if samples.ndim == 2 else 1
    if kind not in "fi" or samples.ndim not in (1, 2) or not 0 < channels <= _MOST_CHANNELS:
        raise ValueError(
            "samples must be floats or signed integers, with a column for each channel, "
            f"not {samples.dtype} of shape {samples.shape}."
        )
    if channels > 1 or kind == "i":
        full_scale = 1 if kind == "f" else 2 ** (8 * samples.itemsize - 1)
        gains = np.full(channels, 1 / channels / full_scale, np.float32)
        samples = samples.reshape(-1, channels) @ gains
    # These also replace a NaN, which would stay in the network's state for ever.
    mono: Floats = np.fmin(np.fmax(samples.ravel(), -1, dtype=np.float32), 1)
    return mono


@cache
def _model() -> bytes:
    """From a window and the states, to the visemes' and speech's probabilities and the states."""
    fitted, graph = parameters("visemes"), GraphBuilder()

    def layer(name: str) -> DenseLayer:
        return DenseLayer(fitted[name], fitted[f"{name}_bias"], fitted.get(f"{name}_scales"))

    window = graph.tensor(CONTEXT * BANDS)
    front = graph.dense(window, layer("front"), relu=True)
    near = far = graph.dense(front, layer("narrow"), relu=True)
    states, next_states = [graph.tensor(len(fitted["narrow"])) for _ in range(LAYERS)], []
    for depth, state in enumerate(states):
        far = graph.gru(far, state, [layer(f"{gate}{depth}") for gate in GATES])
        next_states.append(far)
    mixed = graph.dense(graph.concatenate(near, far), layer("mix"), relu=True)
    visemes = graph.softmax(graph.dense(mixed, layer("visemes")))
    speech = graph.elementwise("LOGISTIC", graph.dense(mixed, layer("speech")))
    return graph.build([window, *states], [graph.concatenate(visemes, speech), *next_states])
