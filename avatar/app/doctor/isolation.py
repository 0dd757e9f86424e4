"""Running a check in a process of its own, since a bad driver crashes or hangs its caller."""

import json
import subprocess
import sys
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path

from avatar.app.doctor.findings import Finding, Verdict, finding_of
from avatar.app.starting import guarded_imports
from avatar.errors import MienError

_PATIENCE = 60.0
_IMPORT_ROOT = Path(__file__).parents[3]
# Drivers print to the same place.
_MARK = b"finding: "


def examine(check: str, remedy: str, patience: float = _PATIENCE) -> list[Finding]:
    """The findings of the module `check`. If it does not finish, the last is that, and `remedy`."""
    command = [sys.executable, "-m", __name__, check]
    try:
        done = subprocess.run(command, capture_output=True, timeout=patience, cwd=_IMPORT_ROOT)
    except subprocess.TimeoutExpired as error:
        hung = Finding(Verdict.FAULT, f"The check hung for {patience:g} s", remedy)
        return [*_parsed(error.stdout or b""), hung]
    if done.returncode == 0:
        return _parsed(done.stdout)
    said = done.stderr.decode(errors="replace").strip().splitlines()
    cause = ": ".join([f"status {done.returncode}", *said[-1:]])
    return [*_parsed(done.stdout), Finding(Verdict.FAULT, f"The check crashed ({cause})", remedy)]


def _parsed(output: bytes) -> list[Finding]:
    rows = [json.loads(line.partition(_MARK)[2]) for line in output.splitlines() if _MARK in line]
    return [Finding(Verdict(verdict), *rest) for verdict, *rest in rows]


def _findings(check: str) -> Iterator[Finding]:
    try:
        with guarded_imports():
            yield from import_module(f"avatar.app.doctor.{check}").check()
    except MienError as error:
        yield finding_of(error)


if __name__ == "__main__":
    for finding in _findings(sys.argv[1]):
        print(_MARK.decode() + json.dumps(finding), flush=True)
