"""`mien doctor`: what this computer can do, with a remedy for each fault."""

import platform
import sys
from argparse import Namespace
from collections import Counter

from avatar.app.doctor.findings import Verdict
from avatar.app.doctor.isolation import examine
from avatar.app.options.doctor import CHECKS


def run(options: Namespace) -> int:
    """The status is 1 if there is a fault, whatever the warnings."""
    _say(f"Python {platform.python_version()} on {platform.platform()}")
    verdicts: Counter[Verdict] = Counter()
    for name, remedy in CHECKS.items():
        if name in (options.checks or CHECKS):
            _say(f"\n{name.capitalize()}")
            for finding in examine(name, remedy):
                _say(str(finding))
                verdicts[finding.verdict] += 1
    _say(f"\nFaults: {verdicts[Verdict.FAULT]}. Warnings: {verdicts[Verdict.WARNING]}.")
    return 1 if verdicts[Verdict.FAULT] else 0


def _say(text: str) -> None:
    # A camera's name may hold letters that a redirected Windows console cannot.
    encoding = sys.stdout.encoding
    print(text.encode(encoding, "replace").decode(encoding), flush=True)
