"""`mien doctor`: what this computer can do, with a remedy for each fault."""

import json
import platform
import subprocess
import sys
from argparse import Namespace
from collections import Counter
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path

from avatar.doctor.checks import CHECKS, CheckResult, CheckStatus, result_from_error
from avatar.errors import MienError
from avatar.runtime.startup import guarded_imports

# MERGED from avatar.app.doctor.isolation:
# Running a check in a process of its own, since a bad driver crashes or hangs its caller.

_PATIENCE = 60.0
_IMPORT_ROOT = Path(__file__).parents[2]
# Drivers print to the same place.
_MARK = b"finding: "


def run_check(check: str, remedy: str, patience: float = _PATIENCE) -> list[CheckResult]:
    """The findings of the module `check`. If it does not finish, the last is that, and `remedy`."""
    command = [sys.executable, "-m", __name__, check]
    try:
        done = subprocess.run(command, capture_output=True, timeout=patience, cwd=_IMPORT_ROOT)
    except subprocess.TimeoutExpired as error:
        hung = CheckResult(CheckStatus.FAULT, f"The check hung for {patience:g} s", remedy)
        return [*_parsed(error.stdout or b""), hung]
    if done.returncode == 0:
        return _parsed(done.stdout)
    said = done.stderr.decode(errors="replace").strip().splitlines()
    cause = ": ".join([f"status {done.returncode}", *said[-1:]])
    return [
        *_parsed(done.stdout),
        CheckResult(CheckStatus.FAULT, f"The check crashed ({cause})", remedy),
    ]


def _parsed(output: bytes) -> list[CheckResult]:
    rows = [json.loads(line.partition(_MARK)[2]) for line in output.splitlines() if _MARK in line]
    return [CheckResult(CheckStatus(verdict), *rest) for verdict, *rest in rows]


def _findings(check: str) -> Iterator[CheckResult]:
    try:
        with guarded_imports():
            yield from import_module(f"avatar.doctor.{check}").check()
    except MienError as error:
        yield result_from_error(error)


if __name__ == "__main__":
    for finding in _findings(sys.argv[1]):
        print(_MARK.decode() + json.dumps(finding), flush=True)


def run(options: Namespace) -> int:
    """The status is 1 if there is a fault, whatever the warnings."""
    _say(f"Python {platform.python_version()} on {platform.platform()}")
    verdicts: Counter[CheckStatus] = Counter()
    for name, remedy in CHECKS.items():
        if name in (options.checks or CHECKS):
            _say(f"\n{name.capitalize()}")
            for finding in run_check(name, remedy):
                _say(str(finding))
                verdicts[finding.status] += 1
    _say(f"\nFaults: {verdicts[CheckStatus.FAULT]}. Warnings: {verdicts[CheckStatus.WARNING]}.")
    return 1 if verdicts[CheckStatus.FAULT] else 0


def _say(text: str) -> None:
    # A camera's name may hold letters that a redirected Windows console cannot.
    encoding = sys.stdout.encoding
    print(text.encode(encoding, "replace").decode(encoding), flush=True)
