"""Identity, far faces and cost in a crowd: `python -m benchmarks.crowd`.

The rooms are collages of the London set's held-out people, with a camera's noise added. They
are photos, so signs of life are not asked for.
"""

import time
from collections.abc import Iterable, Iterator

import cv2
import numpy as np

from benchmarks.composites import PlacedFace, matching_face, room
from benchmarks.harness import print_table
from perception import Perceiver, Reading

_RATE, _PEOPLE, _TRIALS = 30, 26, 20
_NOISE = np.random.default_rng(0).normal(0, 3, (5, 720, 1280, 3)).astype(np.int8)


class _TimedPerceiver:
    """Runs a Perceiver on composited rooms, and keeps each frame's CPU time."""

    def __init__(self, faces: int) -> None:
        self._perceiver, self.costs = Perceiver(max_faces=faces, liveness="off"), []

    def process(self, rooms: Iterable[Iterable[PlacedFace]]) -> Iterator[Reading]:
        for people in rooms:
            count = len(self.costs)
            image = cv2.add(room(*people), _NOISE[count % len(_NOISE)], dtype=cv2.CV_8U)
            start = time.process_time()
            reading = self._perceiver.process(image, count / _RATE)
            self.costs.append(time.process_time() - start)
            yield reading


def crossing(rng: np.random.Generator, faces: int) -> bool:
    """A larger face passes in front of the main one, which stands or walks the other way."""
    one, other = rng.choice(_PEOPLE, 2, replace=False).tolist()
    speed, walks, width = rng.uniform(10, 22), rng.integers(2), int(rng.uniform(90, 130))
    places = np.arange(-400, 400, speed)
    back = [PlacedFace(one, 640 - walks * x / 2, 330, width) for x in places]
    front = [PlacedFace(other, 640 + x, 350, int(1.4 * width)) for x in places]
    rooms = [*[[back[0]]] * 10, *zip(back, front, strict=True), *[[back[-1], front[-1]]] * 15]
    readings = list(_TimedPerceiver(faces).process(rooms))
    kinds = [(event.kind, event.face) for each in readings for event in each.events]
    main = matching_face(readings[-1], back[-1])
    kept = main is not None and main is readings[-1].faces[0] and main.id == 1
    entries = sum(kind == "enter" for kind, _ in kinds)
    return kept and ("leave", 1) not in kinds and entries <= 2


def replacement(rng: np.random.Generator) -> bool:
    """Someone else stands in the same place, at once or within a second."""
    one, other = (PlacedFace(who, 640, 330, 160) for who in rng.choice(_PEOPLE, 2, replace=False))
    *_, last = _TimedPerceiver(1).process(
        [*[[one]] * 15, *[[]] * rng.choice([0, 5, 25]), *[[other]] * 8]
    )
    return bool(last.faces) and last.faces[0].id != 1


def far_face(rng: np.random.Generator, company: bool) -> float:
    """The seconds until a face 40 pixels wide is found."""
    near = [PlacedFace(0, 640, 420, 130)] * company
    x = rng.uniform(40, 440) + 800 * rng.integers(2)
    far = PlacedFace(rng.integers(1, _PEOPLE), x, rng.uniform(50, 660), 40)
    before = int(rng.integers(15, 27))
    readings = _TimedPerceiver(8).process([*[near] * before, *[[*near, far]] * _RATE])
    return next(
        ((n - before) / _RATE for n, r in enumerate(readings) if matching_face(r, far)), np.inf
    )


def cost(count: int, faces: int) -> float:
    perceiver = _TimedPerceiver(faces)
    people = [PlacedFace(n, 160 + 320 * (n % 4), 160 + 360 * (n // 4), 110) for n in range(count)]
    swaying = [
        [each._replace(x=each.x + 20 * np.sin(n / 9)) for each in people] for n in range(120)
    ]
    *_, last = perceiver.process(swaying)
    assert len(last.faces) == count
    return 1e3 * float(np.mean(perceiver.costs[_RATE:]))


def main() -> None:
    rng, trials = np.random.default_rng(1), range(_TRIALS)
    rows = [
        (f"The main face keeps its id through a crossing, `max_faces={n}`", f"{kept} of {_TRIALS}")
        for n in (8, 1)
        for kept in [sum(crossing(rng, n) for _ in trials)]
    ]
    rows.append(
        ("A replacement gets a new id", f"{sum(replacement(rng) for _ in trials)} of {_TRIALS}")
    )
    for company, words in ((False, "an empty room"), (True, "company")):
        waits = np.array([far_face(rng, company) for _ in trials])
        found = f"{(waits <= 0.5).sum()} of {_TRIALS}; median {np.median(waits):.2f} s"
        rows.append((f"A 40-pixel face is found within 0.5 s, in {words}", found))
    costs = ", ".join(f"{cost(count, 8):.2f}" for count in (0, 1, 2, 4, 8))
    rows.append(("CPU ms a frame with 0, 1, 2, 4 and 8 faces, `max_faces=8`", costs))
    print_table(("What", "Measured"), rows)


if __name__ == "__main__":
    main()
