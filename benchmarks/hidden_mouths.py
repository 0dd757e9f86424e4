"""How often a mouth counts as hidden, in FairFace's `val`: `python -m benchmarks.hidden_mouths`."""

from collections import defaultdict
from functools import cache

import numpy as np

from benchmarks.harness import print_table
from perception.fusion import HIDDEN
from perception.methods import Methods
from perception.reading import Picture
from perception.tracking.mesh.observer import MeshObserver
from perception.tracking.mesh.tracker import MeshDetection
from workshop import fairface
from workshop.faces.covers import COVERS, Cover
from workshop.london import london_subjects
from workshop.tracking import tracker

_CLEAR, _REAL, _PASTED = "Clear", "Really hidden", "Pasted over"
_VARIANTS = 10
_BEARDED = {
    22, 38, 71, 87, 148, 160, 193, 266, 300, 301, 349, 370, 410, 415, 432, 450, 460, 464, 506, 511,
    518, 539, 554, 637, 653, 656, 712, 742, 773, 841, 866, 873, 899, 943, 956, 961, 979, 1028, 1089,
    1186, 1230, 1246, 1279, 1283, 1404, 1473,
}  # fmt: skip
"""Model-labelled, from a contact sheet of men over 30."""


def is_hidden(image: Picture, face: MeshDetection) -> bool:
    observer = MeshObserver(Methods())
    observer.observe(image, face, 1.0, stable=False)
    return observer.mouth_covered(face) > np.mean(HIDDEN)


@cache
def _cover(kind: str, seed: int) -> Cover:
    return COVERS[kind](seed)


def main() -> None:
    found: dict[tuple[str, str], list[bool]] = defaultdict(list)
    people, kinds = fairface.demographics("val"), list(COVERS)
    for number, annotation in fairface.annotations("val").items():
        photo, group = fairface.photo("val", number), people[number].group
        if not (face := tracker().measure(photo, fairface.FACE_CROP)):
            continue
        case = _REAL if "mouth_hidden" in annotation.marks else _CLEAR
        rows = ["All", group, *["Bearded"] * (number in _BEARDED)]
        results = dict.fromkeys([(case, row) for row in rows], is_hidden(photo, face))
        if case == _CLEAR:
            kind = kinds[number % len(kinds)]
            _cover(kind, number // len(kinds) % _VARIANTS)(photo, face.measurement.aligned)
            if again := tracker().measure(photo, face.crop):
                hidden = is_hidden(photo, again)
                results |= {(_PASTED, row): hidden for row in (*rows, kind)}
        for key, hidden in results.items():
            found[key].append(hidden)
    for subject in london_subjects():
        for photo in (subject.photo(smiling=False), subject.photo(smiling=True)):
            found[_CLEAR, "London set"].append(is_hidden(photo, tracker().detect(photo, 1)[0]))

    def cell(flags: list[bool]) -> str:
        return f"{np.mean(flags):.1%} of {len(flags)}" if flags else ""

    cases = _CLEAR, _REAL, _PASTED
    groups = sorted({each.group for each in people.values()})
    rows = ["All", *groups, "Bearded", "London set", *kinds]
    print_table(("", *cases), ([row, *(cell(found[case, row]) for case in cases)] for row in rows))


if __name__ == "__main__":
    main()
