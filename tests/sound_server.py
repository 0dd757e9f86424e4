"""A private PulseAudio server, whose microphones hear what a test plays into them.

    with sound_server() as server:
        server.plug("Desk Mic")
        with started(folder, "mirror", "--microphone", "desk", **server.environment):
            server.play("Desk Mic", samples, rate).wait()

In the test's own process, give `server.environment` to `monkeypatch.setenv`.
"""

import os
import re
import signal
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from programs import need, wait_for


class SoundServer:
    """Each microphone is a source that is remapped from the monitor of a null sink."""

    def __init__(self, folder):
        self._folder, self._modules, self._players, self._process = folder, {}, [], None
        self.environment = {"PULSE_SERVER": f"unix:{folder}/socket"}
        self.environment["PULSE_COOKIE"] = f"{folder}/cookie"
        private = dict.fromkeys(("HOME", "XDG_RUNTIME_DIR", "XDG_CONFIG_HOME"), str(folder))
        self._env = os.environ | private | self.environment | {"LC_ALL": "C.UTF-8"}

    def start(self):
        socket = f"module-native-protocol-unix socket={self._folder}/socket auth-anonymous=1"
        options = ["-n", "--exit-idle-time=-1", "--use-pid-file=no", "--realtime=no", "-L", socket]
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        no_bus = {"DBUS_SESSION_BUS_ADDRESS": "disabled:"}
        command = ["pulseaudio", "--high-priority=no", *options]
        self._process = subprocess.Popen(command, env=self._env | no_bus, **quiet)
        wait_for(lambda: not subprocess.run(["pactl", "info"], env=self._env, **quiet).returncode)

    def stop(self):
        for process in (*self._players, self._process):
            process.kill()
            process.wait()
        self._modules, self._players = {}, []

    @contextmanager
    def frozen(self):
        self._process.send_signal(signal.SIGSTOP)
        yield
        self._process.send_signal(signal.SIGCONT)

    def pactl(self, *arguments):
        command = ["pactl", *arguments]
        return subprocess.check_output(command, env=self._env, text=True, timeout=60).strip()

    def plug(self, name, rate=48000):
        """Add a microphone, and make it the default."""
        source, sink = self.source(name), self.sink(name)
        # Without `norewinds` an idle sink sleeps for two seconds at a time.
        null = f"sink_name={sink} rate={rate} channels=1 format=float32le norewinds=1"
        remap = f"master={sink}.monitor source_name={source}"
        described = f"source_properties=\"device.description='{name}'\""
        self._modules[name] = [
            self.pactl("load-module", "module-null-sink", null),
            self.pactl("load-module", "module-remap-source", remap, described),
        ]
        self.pactl("set-default-source", source)

    def unplug(self, name):
        for module in reversed(self._modules.pop(name)):
            self.pactl("unload-module", module)

    def play(self, name, samples, rate):
        """Start to play mono samples from -1 to 1 into a microphone, and return the process."""
        options = ["--raw", "--format=float32le", f"--rate={rate}", "--channels=1"]
        with tempfile.TemporaryFile() as file:
            file.write(np.asarray(samples, "<f4").tobytes())
            file.seek(0)
            command = ["pacat", "-d", self.sink(name), "--latency-msec=100", *options]
            player = subprocess.Popen(command, env=self._env, stdin=file, stderr=subprocess.DEVNULL)
        self._players.append(player)
        return player

    def listeners(self):
        """How many streams Mien has open."""
        return self.pactl("list", "source-outputs").count('application.name = "Mien"')

    @staticmethod
    def source(name):
        return re.sub(r"[^A-Za-z0-9]", "_", name)

    def sink(self, name):
        return f"into_{self.source(name)}"


@contextmanager
def sound_server():
    need("pulseaudio", "pactl", "pacat")
    # A socket's path must be short, which pytest's folders are not.
    with tempfile.TemporaryDirectory() as folder:
        server = SoundServer(Path(folder))
        try:
            server.start()
            yield server
        finally:
            server.stop()
