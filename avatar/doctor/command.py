"""`mien doctor`: what this computer can do, with a remedy for each fault.

A bad driver crashes or hangs its caller, so each check runs in a child process. The child is this
module, run with the check's name, and prints each result as a line of JSON.
"""

import json
import platform
import subprocess
import sys
from argparse import Namespace
from collections import Counter
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path

from avatar.doctor.checks import CHECKS, CheckResult, CheckStatus, fault, result_from_error
from avatar.errors import MienError
from avatar.runtime.startup import guarded_imports

_TIMEOUT = 60.0
_IMPORT_ROOT = Path(__file__).parents[2]
_PREFIX = b"check result: "
"""Marks a result in the child's standard output, to which drivers print too."""


def run(options: Namespace) -> int:
    """The status is 1 if there is a fault.

    Warnings do not fail: a computer with no camera or screen can still read a stream and send OSC.
    """
    _print(f"Python {platform.python_version()} on {platform.platform()}")
    counts: Counter[CheckStatus] = Counter()
    for name, remedy in CHECKS.items():
        if name in (options.checks or CHECKS):
            _print(f"\n{name.capitalize()}")
            for result in run_check(name, remedy):
                _print(str(result))
                counts[result.status] += 1
    _print(f"\nFaults: {counts[CheckStatus.FAULT]}. Warnings: {counts[CheckStatus.WARNING]}.")
    return 1 if counts[CheckStatus.FAULT] else 0


def run_check(name: str, remedy: str, timeout: float = _TIMEOUT) -> list[CheckResult]:
    """Run a check in a child. A crash, or `timeout` seconds, adds a last fault with `remedy`."""
    command = [sys.executable, "-m", __name__, name]
    try:
        child = subprocess.run(command, capture_output=True, timeout=timeout, cwd=_IMPORT_ROOT)
    except subprocess.TimeoutExpired as error:
        return [*_parse(error.stdout or b""), fault(f"The check hung for {timeout:g} s", remedy)]
    if child.returncode == 0:
        return _parse(child.stdout)
    stderr = child.stderr.decode(errors="replace").strip().splitlines()
    cause = ": ".join([f"status {child.returncode}", *stderr[-1:]])
    return [*_parse(child.stdout), fault(f"The check crashed ({cause})", remedy)]


def _parse(stdout: bytes) -> list[CheckResult]:
    rows = (line.partition(_PREFIX)[2] for line in stdout.splitlines() if _PREFIX in line)
    return [CheckResult(CheckStatus(status), *rest) for status, *rest in map(json.loads, rows)]


def _print(text: str) -> None:
    # A camera's name may hold characters that a redirected Windows console cannot encode.
    encoding = sys.stdout.encoding
    print(text.encode(encoding, "replace").decode(encoding), flush=True)


def _check_in_process(name: str) -> Iterator[CheckResult]:
    try:
        with guarded_imports():
            yield from import_module(f"avatar.doctor.{name}").check()
    except MienError as error:
        yield result_from_error(error)


if __name__ == "__main__":
    for result in _check_in_process(sys.argv[1]):
        print(_PREFIX.decode() + json.dumps(result), flush=True)
