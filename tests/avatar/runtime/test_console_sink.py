"""The lines of a run with no window."""

from avatar.runtime.pipeline import FrameResult
from avatar.runtime.sinks.console import ConsoleSink
from avatar.scene.schema import Scene
from sessions import a_context
from voice_readings import a_speaker, sound_alone


def test_sound_alone_has_a_line_at_each_end_of_a_phrase_and_a_face_keeps_its_code(capfd):
    sink = ConsoleSink(a_context(Scene()))
    for n, weight in enumerate([0, 1, 0, 1, 0, 0, 0]):
        sink.write(FrameResult(sound_alone(n / 4, aa=weight)))
    sink.write(FrameResult(a_speaker(time=2, aa=1)))
    assert capfd.readouterr().out.splitlines() == [
        "    0.00 s    silent",
        "    0.25 s    speaking",
        "    1.25 s    silent",
        "    2.00 s  1 joy",
    ]
