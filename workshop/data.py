"""Where the public data that the workshop and the benchmarks read is kept."""

import os
from pathlib import Path

ROOT = Path(__file__).parents[1]


def data_path(name: str) -> Path:
    """A file or folder under MIEN_DATA."""
    path = Path(os.environ.get("MIEN_DATA", ROOT.parent / "shared/data")) / name
    if not path.exists():
        raise SystemExit(
            f"{path} is missing. docs/development/fitting.md says how to get it; set MIEN_DATA."
        )
    return path
