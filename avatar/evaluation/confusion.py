"""The confusion matrix and its recalls, as a text table and as a heat map."""

from collections import Counter
from collections.abc import Iterable
from functools import partial
from statistics import fmean
from typing import Final

import numpy as np

from avatar.text import draw_text, text_width
from perception.names import Emotion
from perception.reading import Picture

NO_FACE: Final = "no face"


class ConfusionMatrix:
    """Counts pairs of a true and a predicted label. A prediction of None means no face.

    `rows` are the classes that have images. `columns` start with the same, in the same order.
    """

    def __init__(self, pairs: Iterable[tuple[str, str | None]]) -> None:
        self.counts = Counter((truth, predicted or NO_FACE) for truth, predicted in pairs)
        self.rows = _sort_labels({truth for truth, _ in self.counts})
        predictions = {predicted for _, predicted in self.counts}
        self.columns = self.rows + _sort_labels(predictions - {*self.rows})

    def size(self, label: str) -> int:
        """The class's support: how many images it has."""
        return sum(self.counts[label, predicted] for predicted in self.columns)

    def recall(self, label: str) -> float:
        """The share of the class's images that were predicted correctly."""
        return self.counts[label, label] / self.size(label)

    @property
    def mean_recall(self) -> float:
        """The balanced accuracy: each class counts the same, however many images it has."""
        return fmean(map(self.recall, self.rows))

    def as_text(self) -> str:
        """A row for each class: its size, its recall, and the count of each prediction."""
        table = [["", "pictures", "recall", *self.columns]]
        for row in self.rows:
            counts = (str(self.counts[row, predicted] or ".") for predicted in self.columns)
            table.append([row, str(self.size(row)), f"{self.recall(row):.1%}", *counts])
        first, *widths = (max(map(len, column)) for column in zip(*table, strict=True))
        lines = [
            "  ".join([name.ljust(first), *map(str.rjust, cells, widths, strict=True)])
            for name, *cells in table
        ]
        return "\n".join([*lines, "", f"mean recall: {self.mean_recall:.1%}"])


def _sort_labels(labels: set[str]) -> list[str]:
    others = sorted(labels - {*Emotion, NO_FACE})
    return [label for label in (*Emotion, *others, NO_FACE) if label in labels]


_WHITE, _EMPTY = (255, 255, 255), (243, 245, 248)
_DARK, _GREY = (24, 30, 42), (98, 107, 122)
_CORRECT, _WRONG = (18, 84, 160), (190, 66, 20)
_MARGIN, _TOP, _ROW, _GAP, _RECALL = 48, 216, 84, 4, 130
_TITLE, _TEXT, _SMALL = 34, 22, 17


def draw_chart(confusion: ConfusionMatrix, title: str, subtitle: str) -> Picture:
    """A BGR heat map, normalized by row. The diagonal is blue, and errors are orange."""
    rows, columns = confusion.rows, confusion.columns
    cell = max(110, *(_width(name, _TEXT) + 18 for name in columns))
    left = _MARGIN + 20 + max(_width(name, _TEXT) for name in (*rows, "0000 pictures"))
    right, bottom = left + cell * len(columns), _TOP + _ROW * len(rows)
    heading = max(_width(title, _TITLE), _width(subtitle, _TEXT))
    size = max(right + _RECALL, _MARGIN + heading) + _MARGIN, bottom + 50 + _MARGIN
    image = np.full((size[1], size[0], 3), _WHITE, np.uint8)
    write = partial(draw_text, image, align=0.5)
    write(title, (_MARGIN, 60), _TITLE, _DARK, align=0)
    write(subtitle, (_MARGIN, 102), _TEXT, _GREY, align=0)
    write("Read as", ((left + right) / 2, _TOP - 58), _SMALL, _GREY)
    write("Labelled", (left - 20, _TOP - 24), _SMALL, _GREY, align=1)
    write("Recall", (right + _RECALL, _TOP - 24), _TEXT, _DARK, align=1)
    for across, predicted in enumerate(columns):
        write(predicted, (left + cell * (across + 0.5), _TOP - 24), _TEXT, _DARK)
    for down, truth in enumerate(rows):
        y, total = _TOP + _ROW * (down + 0.5), confusion.size(truth)
        write(truth, (left - 20, y - 11), _TEXT, _DARK, align=1)
        write(f"{total} picture{'s' * (total > 1)}", (left - 20, y + 15), _SMALL, _GREY, align=1)
        write(f"{confusion.recall(truth):.1%}", (right + _RECALL, y), _TEXT, _DARK, align=1)
        for across, predicted in enumerate(columns):
            x, count = left + cell * (across + 0.5), confusion.counts[truth, predicted]
            strength = (count / total) ** 0.75
            hue = _CORRECT if predicted == truth else _WRONG
            fill = _EMPTY + np.subtract(hue, _EMPTY) * strength
            x0, y0 = int(x - (cell - _GAP) / 2), int(y - (_ROW - _GAP) / 2)
            image[y0 : y0 + _ROW - _GAP + 1, x0 : x0 + cell - _GAP + 1] = fill.round()
            if count:
                colour = _WHITE if strength > 0.65 else _DARK
                write(f"{count / total:.0%}", (x, y - 11), _TEXT, colour)
                write(str(count), (x, y + 15), _SMALL, colour)
    write("Mean recall", (right - _GAP, bottom + 34), _TEXT, _GREY, align=1)
    write(f"{confusion.mean_recall:.1%}", (right + _RECALL, bottom + 34), _TITLE, _DARK, align=1)
    return np.ascontiguousarray(image[..., ::-1])


def _width(text: str, size: int) -> int:
    return round(text_width(text, size))
