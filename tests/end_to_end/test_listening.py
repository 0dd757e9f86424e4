"""The whole program on a real sound server."""

import signal

import numpy as np

from programs import Receiver, started, wait_for
from sound_server import sound_server


def test_a_late_microphone_is_heard_until_the_scene_turns_it_off(tmp_path):
    (scene := tmp_path / "me.toml").write_text('[audio]\nmicrophone = "desk"\n')
    with sound_server() as server, Receiver() as receiver:
        arguments = "mirror", "none", "--scene", scene, "--headless", "--osc", receiver.option
        with started(tmp_path, *arguments, **server.environment) as run:
            assert run.stderr.readline() == "mien: microphone desk: none is plugged in\n"
            server.plug("Desk Mic")
            server.play("Desk Mic", 0.2 * np.sin(np.arange(60 * 8000) / 4), 8000)
            wait_for(lambda: any(level > 0.5 for (level,) in receiver.values("/mien/voice/level")))
            scene.write_text("[audio]\nmicrophone = false\n")
            wait_for(lambda: not server.listeners())
            run.send_signal(signal.SIGINT)
            said = run.stderr.read()
            assert run.wait(60) == 0, said
    assert "mien: listening to the microphone (Desk Mic)\n" in said
    assert "mien: the microphone is off\n" in said
