from avatar.sources.source import DEMO_CLIP
from avatar.sources.video import read_video
from perception import Perceiver

SPANS = (0.8, 2.8), (17.2, 18.3), (21.0, 22.1)


def test_the_demos_person_waves_and_makes_a_thumbs_up_and_a_victory_sign():
    perceiver, seen = Perceiver(hands=True), []
    for index, frame in enumerate(read_video(DEMO_CLIP)):
        if index % 2 == 0 and any(start <= frame.seconds < end for start, end in SPANS):
            events = perceiver.process(frame.image, frame.seconds).events
            seen += [f"{each.side} {each.name}" for each in events if each.side]
    assert {"right wave", "left thumbs_up", "right victory"} <= {*seen}
