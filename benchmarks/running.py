"""What the benchmarks share: running Mien on a clip, and printing tables."""

import time
from collections.abc import Iterable, Sequence

from benchmarks.peers import Run
from perception import Perceiver
from perception.reading import Picture


def run_mien(frames: Iterable[Picture], rate: float, tracker: str = "mesh") -> Run:
    """Read a clip from a fresh start, with every other setting at its default."""
    perceiver, run = Perceiver(tracker), Run([], [])
    for index, frame in enumerate(frames):
        # Like the peers, Mien gets a frame that has just been written, as a decoder's is.
        frame = frame.copy()
        start = time.process_time()
        faces = perceiver.process(frame, index / rate).faces
        run.costs.append(time.process_time() - start)
        run.faces.append(faces[0] if faces else None)
    return run


def print_table(heading: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """As Markdown, ready for the docs."""
    for row in (heading, ["---"] * len(heading), *rows):
        print("|", " | ".join(map(str, row)), "|", flush=True)
    print()
