"""Labels and lids on everyday photos: `python -m benchmarks.everyday`, on FairFace's `val`."""

from collections import defaultdict

import numpy as np

from benchmarks.harness import print_table
from perception import Emotion, Face, read_photo
from workshop import fairface

_SHUT = 0.6
"""A blink weight at which a character's eye looks shut."""


def main() -> None:
    found = {
        number: face
        for number in fairface.NUMBERS["val"]
        for face in read_photo(fairface.photo("val", number), max_faces=1)
    }
    subjects, annotations = fairface.demographics("val"), fairface.annotations("val")
    groups: dict[str, list[Face]] = defaultdict(list, {"All": list(found.values())})
    for number in sorted(found, key=lambda number: subjects[number].years):
        groups[f"Aged {subjects[number].age_band}"].append(found[number])
    for number in sorted(found, key=lambda number: subjects[number].group):
        groups[subjects[number].group.replace("_", " or ")].append(found[number])
    print_table(
        ("FairFace", "Faces", "Neither neutral nor joy"),
        (
            (name, len(faces), _share(list(map(_is_unusual, faces))))
            for name, faces in groups.items()
        ),
    )

    by_eyes, by_expression = defaultdict(list), defaultdict(list)
    for number in found.keys() & annotations.keys():
        expression, eyes, marks = annotations[number]
        shapes = found[number].blendshapes
        by_eyes[eyes].append(max(shapes["eyeBlinkLeft"], shapes["eyeBlinkRight"]) > _SHUT)
        if "mouth_hidden" not in marks:
            by_expression["an emotion" if expression in tuple(Emotion) else expression].append(
                found[number]
            )
    print_table(
        ("Eyes, model-labelled", "Faces", "One or both read as shut"),
        (
            (eyes, len(by_eyes[eyes]), _share(by_eyes[eyes]))
            for eyes in ("open", "lowered", "hidden", "shut")
        ),
    )
    rows = []
    for expression in ("calm", "talk", "smile", "open_smile", "an emotion"):
        faces = by_expression[expression]
        predicted = [
            [face.emotion is each for face in faces] for each in (Emotion.NEUTRAL, Emotion.JOY)
        ]
        rows.append(
            (expression, len(faces), *map(_share, [*predicted, list(map(_is_unusual, faces))]))
        )
    print_table(("Expression, model-labelled", "Faces", "neutral", "joy", "Another"), rows)


def _is_unusual(face: Face) -> bool:
    return face.emotion not in (Emotion.NEUTRAL, Emotion.JOY)


def _share(outcomes: list[bool]) -> str:
    return f"{np.mean(outcomes):.1%}"


if __name__ == "__main__":
    main()
