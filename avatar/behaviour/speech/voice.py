"""A Piper voice, whose lines are synthesised ahead of time and kept in the user's cache."""

import hashlib
import logging
import re
import signal
import subprocess
import sys
import threading
from collections.abc import Iterable
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Final
from zipfile import BadZipFile

import msgspec
from platformdirs import user_cache_path

from avatar.behaviour.script import SpeechLine
from avatar.behaviour.speech.utterance import PROSODY, Prosody, Utterance, load_utterance
from avatar.errors import MienError, cause, wrap_os_errors
from avatar.files import check_input

log = logging.getLogger(__name__)

_HUB_NAME: Final = re.compile(r"[a-z]{2,3}_[A-Z]{2}-\w+-(x_low|low|medium|high)")
_LIBRARIES: Final = ("piper", "onnx", "huggingface_hub")
# Raise it when synthesis changes, so that lines are made again.
_CACHE_VERSION: Final = 3
_IMPORT_ROOT: Final = Path(__file__).parents[3]


class SynthesisJob(msgspec.Struct):
    """A line to synthesise, and the file to put it in."""

    text: str
    prosody: Prosody
    path: str


class SynthesisRequest(msgspec.Struct):
    """The input of the synthesis subprocess. It gives up on a line after `timeout` seconds."""

    voice: str
    is_file: bool
    jobs: list[SynthesisJob]
    in_background: bool
    timeout: float = 120.0


def has_piper() -> bool:
    """Whether the `speech` extra is installed. Nothing is imported."""
    return all(map(find_spec, _LIBRARIES))


class PiperVoice:
    """A voice by its name on Hugging Face, or by its .onnx file or that file's folder."""

    def __init__(self, name: str) -> None:
        self._is_file = not _HUB_NAME.fullmatch(name)
        self._name = self._identity = name
        if self._is_file:
            model = _model_in(Path(name))
            self._name = str(model.absolute())
            self._identity = f"{self._name} {model.stat().st_mtime_ns}"
        self._cache = user_cache_path("mien", appauthor=False).absolute() / "speech"
        self._process: subprocess.Popen[bytes] | None = None
        self._idle, self._closed = threading.Event(), False
        self._idle.set()

    @property
    def idle(self) -> bool:
        """Whether no line is being made."""
        return self._idle.is_set()

    def prepare(self, lines: Iterable[SpeechLine], *, in_background: bool) -> None:
        """Start making the lines that the cache lacks. In the background, at a low priority."""
        jobs = [
            SynthesisJob(line.text, PROSODY[line.emotion], str(self._path(line)))
            for line in dict.fromkeys(lines)
            if self.utterance(line) is None
        ]
        if not jobs:
            return
        if not self._process:
            log.info("preparing the voice %s, which is done once for each line", self._name)
        try:
            self._process = subprocess.Popen(
                [sys.executable, "-m", "avatar.behaviour.speech.synthesis"],
                cwd=_IMPORT_ROOT,
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
                # So that Ctrl-C reaches only the parent.
                process_group=0,
                creationflags=getattr(subprocess, "BELOW_NORMAL_PRIORITY_CLASS", 0),
            )
        except OSError as error:
            self._log_failure(cause(error))
            return
        self._idle.clear()
        request = SynthesisRequest(self._name, self._is_file, jobs, in_background)
        threading.Thread(target=self._watch, args=(self._process, request), daemon=True).start()

    def wait(self, stop: threading.Event) -> None:
        """Wait until every line is made or has failed, or `stop` is set."""
        while not (self._idle.wait(0.1) or stop.is_set()):
            pass

    def utterance(self, line: SpeechLine) -> Utterance | None:
        """The line, if it is ready."""
        try:
            return load_utterance(self._path(line))
        except OSError, EOFError, ValueError, KeyError, BadZipFile:
            return None

    def forget(self, line: SpeechLine) -> None:
        """Take a line out of the cache."""
        with suppress(OSError):
            self._path(line).unlink()

    def close(self) -> None:
        """Stop making lines."""
        self._closed = True
        if self._process:
            self._process.kill()
        self._idle.wait()

    def _path(self, line: SpeechLine) -> Path:
        key = repr((_CACHE_VERSION, self._identity, line.text, tuple(PROSODY[line.emotion])))
        return self._cache / f"{hashlib.sha256(key.encode()).hexdigest()[:32]}.npz"

    def _watch(self, process: subprocess.Popen[bytes], request: SynthesisRequest) -> None:
        try:
            stderr = process.communicate(msgspec.json.encode(request))[1].decode(errors="replace")
            # C code may end the process with any status, 0 included.
            made = all(Path(job.path).exists() for job in request.jobs)
            if (process.returncode or not made) and not self._closed:
                self._log_failure(_reason(process.returncode, stderr))
        finally:
            self._idle.set()

    def _log_failure(self, reason: str) -> None:
        log.warning("%s: the voice failed, so lines are silent: %s", self._name, reason)


def _reason(status: int, stderr: str) -> str:
    if re.search(r"(?m)^Timeout \(", stderr):
        return "it hung"
    last = stderr.strip().splitlines()[-1:]
    if last and status == 1:
        return last[0]
    # Windows's statuses for a crash are known by their hexadecimal digits.
    ending = signal.strsignal(-status) if status < 0 else f"status {status:#x}"
    return ": ".join([f"its process ended ({ending})", *last])


def _model_in(path: Path) -> Path:
    with wrap_os_errors(path, "cannot be read"):
        if not path.exists():
            raise MienError(f"{path}: no such file, nor a voice's name like en_US-john-medium")
        models = sorted(path.glob("*.onnx")) if path.is_dir() else [path]
    if len(models) != 1:
        raise MienError(f"{path}: holds {len(models)} voices; name one .onnx file")
    check_input(models[0])
    check_input(Path(f"{models[0]}.json"))
    return models[0]
