"""Someone who types the manual's commands, on a computer where every address is the test's own."""

import re
import socket
import subprocess
import tempfile
import threading
from contextlib import ExitStack, closing
from urllib.parse import urlsplit

import psutil

from avatar.cameraman.timing import clock, control_loop
from avatar.cli.main import parse_arguments
from avatar.osc.control import ControlPort, parse_listen
from avatar.osc.profiles import parse_destination
from benchmarks.ptz_simulator import MODELS, Simulator
from manual.child import WEBCAM, forked, run_mien, run_python
from manual.props import picture, supply
from programs import Receiver, need, wait_for
from stand_ins import Sender

_SIZE = "160x120"
_OUTPUTS = ("-o", "--record", "--take", "--log")
_UNSEEN_ADDRESS = re.compile(r"--(osc|ptz|listen)=|--listen$")
_LIVE = ("mirror", "window", "cameraman", "encode", "teach")


class Reader:
    """Works in one folder, so that a line finds what the lines before it made."""

    def __init__(self, folder, env, desktop, vrm):
        self._folder, self._desktop, self._vrm = folder, desktop, vrm
        self._env = env | {"HOME": str(folder), "XDG_DATA_HOME": str(folder / "data")}

    def supply(self, text):
        supply(self._folder, text, self._vrm)

    def python(self, source):
        self.supply(" ".join(source.split('"')[1::2]))
        with forked(run_python, source, self._folder, self._env) as process:
            process.join()
            assert process.exitcode == 0, self._said("err")

    def oscsend(self, _host, _port, *message):
        need("oscsend")
        with closing(ControlPort("127.0.0.1", 0)) as port:
            subprocess.run(["oscsend", "127.0.0.1", str(port.port), *message], check=True)
            wait_for(port.poll)

    def mien(self, *words):
        """Run a line to its end, or if it has none, until all its outputs are seen to work."""
        assert not _UNSEEN_ADDRESS.search(" ".join(words))
        options, pairs = parse_arguments(words), list(zip(("", *words), words, strict=False))
        self.supply(" ".join(word for before, word in pairs if before not in _OUTPUTS))
        made = [word for before, word in pairs if before in _OUTPUTS and "://" not in word]
        endless = self._is_endless(options)
        with ExitStack() as stack:
            signs = self._signs(options) if endless else []
            signs += [(self._folder / name).exists for name in made]
            line = [_redirected(before, word, signs, stack) for before, word in pairs]
            if "size" in options and not getattr(options, "aspect", None):
                line += ["--size", _SIZE]
            process = stack.enter_context(forked(run_mien, line, self._folder, self._env))
            if endless:
                for sign in signs:
                    wait_for(lambda sign=sign: sign() or not process.is_alive())
                assert process.is_alive(), self._said("err")
                process.terminate()
            process.join()
            said = self._said("err")
            if endless and options.command == "teach":
                assert "stopped before the lesson was over" in said
            else:
                assert process.exitcode == 0, said
            assert all(each.startswith("mien: ") for each in said.splitlines()), said
            for sign in () if endless else signs:
                wait_for(sign)
        wait_for(lambda: not self._shows())

    def _is_endless(self, options):
        if options.command not in _LIVE or getattr(options, "folder", None):
            return False
        source = options.input if options.command == "encode" else options.source
        is_file = (self._folder / str(source)).is_file()
        return not is_file or _opens_a_window(options)

    def _signs(self, options):
        signs = []
        if _opens_a_window(options):
            signs.append(self._shows)
        elif options.command == "mirror":
            signs.append(lambda: self._said("out"))
        if getattr(options, "webcam", None):
            signs.append((self._folder / WEBCAM).exists)
        return signs

    def _shows(self):
        return self._desktop.screen().any()

    def _said(self, name):
        return (self._folder / name).read_text(encoding="utf-8")


def _opens_a_window(options):
    given = vars(options)
    headless = given.get("headless") or given.get("window_mode") == "headless"
    return not (headless or given.get("output"))


def _redirected(option, word, signs, stack):
    """The word, with any address in it replaced by a server that `signs` will watch."""
    if option == "--osc":
        receiver = stack.enter_context(Receiver())
        signs.append(lambda: receiver.datagrams)
        return str(parse_destination(word)._replace(host="127.0.0.1", port=receiver.port))
    if option == "--listen":
        parse_listen(word)
        return str(_free_port(socket.SOCK_DGRAM))
    if option == "--ptz":
        return _ptz_camera(urlsplit(word).scheme, signs, stack)
    if "://" not in word:
        return word
    if option in _OUTPUTS:
        return _stream_server(urlsplit(word), signs, stack)
    return stack.enter_context(Sender(picture(), urlsplit(word).scheme)).url


def _ptz_camera(style, signs, stack):
    camera, start = stack.enter_context(closing(Simulator(MODELS["4035UHS"], style))), clock()
    stack.enter_context(control_loop(lambda now: camera.advance(now - start), threading.Event()))
    signs.append(lambda: camera.commands)
    return camera.url


def _stream_server(url, signs, stack):
    need("ffmpeg")
    url = url._replace(netloc=f"127.0.0.1:{_free_port(socket.SOCK_STREAM)}").geturl()
    command = f"ffmpeg -v quiet -nostdin -probesize 32 -listen 1 -i {url} -f rawvideo -"
    pictures = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    server = stack.enter_context(psutil.Popen(command.split(), stdout=pictures))
    signs.append(pictures.tell)
    stack.callback(lambda: server.poll() is None and server.kill())
    wait_for(server.net_connections)
    return url


def _free_port(kind):
    with socket.socket(socket.AF_INET, kind) as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]
