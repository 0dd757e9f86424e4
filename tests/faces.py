"""Faces for the tests of perception: frames of the demo clip, and photos of held-out subjects."""

from functools import cache

import av
import cv2
import numpy as np

from avatar.resources import ASSETS
from avatar.sources.video import read_video
from avatar.teaching.guided import FIRST_LEAD_IN_SECONDS, HOLD_SECONDS
from perception import Perceiver

# Seconds into the demo clip.
_SHOWS = {"rest": 1.0, "joy": 3.6, "surprise": 6.2, "sadness": 14.0, "wink": 18.7, "left": 19.8}


@cache
def _stills():
    wanted = {round(30 * seconds): name for name, seconds in _SHOWS.items()}
    frames = enumerate(read_video(ASSETS / "demo.mp4"))
    return {wanted[index]: frame.image for index, frame in frames if index in wanted}


def demo(name):
    """The demo's rendered face, doing one thing."""
    return _stills()[name]


def write_wink_lesson(path):
    """A clip that rests for as long as a lesson asks, and then winks."""
    with av.open(path, "w") as clip:
        stream = clip.add_stream("libx264", 5, {"preset": "ultrafast"}, width=640, height=480)
        for frame in range(100):
            picture = demo(
                "rest" if frame / 5 < FIRST_LEAD_IN_SECONDS + HOLD_SECONDS + 1.5 else "wink"
            )
            clip.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "bgr24")))
        clip.mux(stream.encode())


def placed(picture, width, centre, size=(1280, 720)):
    """A picture, scaled to a width and put somewhere in a grey room."""
    small = cv2.resize(picture, None, None, *(width / picture.shape[1],) * 2, cv2.INTER_AREA)
    shift = np.float32([[1, 0, centre[0] - width / 2], [0, 1, centre[1] - len(small) / 2]])
    return cv2.warpAffine(small, shift, size, borderValue=(120, 120, 120))


class Watcher:
    """Shows a Perceiver one picture after another, and keeps the events."""

    def __init__(self, rate=30, **settings):
        self.perceiver, self.rate = Perceiver(**settings), rate
        self.frames, self.events = 0, []

    def show(self, picture, seconds):
        """The last reading, after holding a picture for a time."""
        for _ in range(max(round(seconds * self.rate), 1)):
            reading = self.perceiver.process(picture, self.frames / self.rate)
            self.frames += 1
            self.events += reading.events
        return reading

    def face(self, picture, seconds):
        return self.show(picture, seconds).faces[0]

    def names(self, *kinds):
        return [event.name for event in self.events if event.kind in kinds]
