"""A table of pictures and labels, as a person or a spreadsheet saves it."""

import csv
import io
import logging
import re
from collections import defaultdict
from collections.abc import Callable, Collection
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import charset_normalizer

from avatar.app.labelled.folders import pictures_under
from avatar.app.labelled.labels import Labelled, emotion_of, label_of, plain
from avatar.errors import MienError, blaming
from avatar.files import check_input
from avatar.sources.photo import SUFFIXES

log = logging.getLogger(__name__)

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_DELIMITERS = ",;\t|"
_PATH = re.compile(r"(image|img|picture|photo|file)?(path|file|name|filename|id)?")
_LABEL = re.compile(r"(true)?(emotion|expression|label|class|category|truth)(name|label)?")
_PERSON = re.compile(r"(subject|person|participant|actor|model|identity|user|who)(id|name|no)?")
_NUMBER = re.compile(r"-?[0-9]+([.,]0*)?")
_BLANKS = ("", "-", "?", "na", "n/a", "#n/a", "nan", "null")

Rows = dict[int, list[str]]
"""The cells of each line that has any, by its number."""


class _Columns(NamedTuple):
    """`header` is a line's number, or 0 if there is none."""

    header: int
    path: int
    label: int
    person: int | None


def read_table(table: Path, own: Collection[str] = ()) -> list[Labelled]:
    """The pictures that the table lists. Their paths start from its folder."""
    rows = _rows(table)
    columns = _columns(table, rows, own)
    finder, unlabelled = _Finder(table.parent), []
    found: dict[Path, Labelled] = {}
    for line, cells in rows.items():
        name, word, person = (_cell(cells, column) for column in columns[1:])
        is_remark = not (_is_picture(name) or emotion_of(word)) or name.startswith("#")
        if line <= columns.header or (is_remark and not finder.find(name)):
            continue
        if plain(word) in _BLANKS:
            unlabelled.append(line)
            continue
        where = f"{table}: line {line}"
        if _NUMBER.fullmatch(word):
            raise MienError(
                f"{where}: the label {word} is a number, and sets number their classes "
                "differently; write names, such as happy"
            )
        paths = finder.find(name)
        if len(paths) != 1:
            fault = "fits several pictures; give its folder" if paths else "is not a picture here"
            raise MienError(f"{where}: {name!r} {fault}")
        picture = Labelled(paths[0], label_of(word), _person(person))
        if found.setdefault(picture.path, picture) != picture:
            raise MienError(f"{where}: {name!r} is listed earlier with another label or person")
    if unlabelled:
        log.warning(
            "%s: line %d: left out with no label (%d in all)", table, unlabelled[0], len(unlabelled)
        )
    return sorted(found.values(), key=lambda each: each.path)


def _rows(table: Path) -> Rows:
    check_input(table)
    with blaming(table, "cannot be read"):
        text = charset_normalizer.from_path(table, cp_isolation=_ENCODINGS, threshold=1).best()
    if text is None or "\0" in str(text):
        raise MienError(f"{table}: not a text file; save it as CSV")

    def split(delimiter: str) -> Rows:
        file = io.StringIO(str(text), newline=None)
        reader = csv.reader(file, delimiter=delimiter, skipinitialspace=True)
        rows = ((reader.line_num, [cell.strip() for cell in row]) for row in reader)
        return {line: cells for line, cells in rows if any(cells)}

    def clarity(rows: Rows) -> int:
        cells = (cell for row in rows.values() if len(row) > 1 for cell in row)
        return sum(_is_picture(cell) or bool(emotion_of(cell)) for cell in cells)

    try:
        # `csv.Sniffer` is misled by a title above the header.
        return max(map(split, _DELIMITERS), key=clarity)
    except csv.Error as error:
        raise MienError(f"{table}: not a table: {error}") from error


def _columns(table: Path, rows: Rows, own: Collection[str]) -> _Columns:
    """By their headings where those are known words, and otherwise by what they hold."""

    def holding(test: Callable[[str], object]) -> list[int]:
        width = max(map(len, rows.values()), default=0)
        counts = [sum(bool(test(_cell(row, n))) for row in rows.values()) for n in range(width)]
        return [n for n, count in enumerate(counts) if 2 * count > max(counts)]

    def headed(pattern: re.Pattern[str], line: int) -> list[int]:
        words = (re.sub(r"\(.*\)|[\W_]", "", cell.lower()) for cell in rows.get(line, ()))
        return [n for n, word in enumerate(words) if word and pattern.fullmatch(word)]

    labels = holding(lambda cell: emotion_of(cell) or plain(cell) in own)
    headers = (n for n in rows if len(rows[n]) > 1 and (headed(_LABEL, n) or headed(_PERSON, n)))
    header = next((n for n in headers if not any(map(_is_picture, rows[n]))), 0)
    paths = holding(_is_picture) or headed(_PATH, header)
    labels = [n for n in labels if n in headed(_LABEL, header)] or labels or headed(_LABEL, header)
    if not (paths and labels):
        raise MienError(f"{table}: needs a column of pictures and one of labels: path,emotion")
    if len(labels) > 1:
        raise MienError(
            f"{table}: columns {labels[0] + 1} and {labels[1] + 1} both hold labels; "
            "head only the true ones emotion"
        )
    return _Columns(header, paths[0], labels[0], next(iter(headed(_PERSON, header)), None))


def _cell(cells: list[str], column: int | None) -> str:
    return cells[column] if column is not None and column < len(cells) else ""


def _is_picture(cell: str) -> bool:
    return cell.lower().endswith(SUFFIXES)


def _person(cell: str) -> str | None:
    # Spreadsheets drop the zeros of 007, and pandas writes 7.0.
    if _NUMBER.fullmatch(cell):
        return str(int(re.split("[.,]", cell)[0]))
    return None if plain(cell) in _BLANKS else plain(cell)


class _Finder:
    """Finds a picture from a path that may be Windows's, or another computer's, or a bare name."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._by_name: dict[str, list[Path]] | None = None

    def find(self, name: str) -> list[Path]:
        """The pictures whose paths end most like `name`."""
        written = PurePosixPath(name.replace("\\", "/"))
        with blaming(name, "cannot be read"):
            if _is_picture(name) and (self._folder / written).is_file():
                return [self._folder / written]
        if self._by_name is None:
            self._by_name = defaultdict(list)
            for path in pictures_under(self._folder, quiet=True):
                for key in (path.name, path.stem):
                    self._by_name[plain(key)].append(path)
        paths = self._by_name.get(plain(written.name), [])
        # Every folder that both paths name must agree, or `sad/1.jpg` would find `happy/1.jpg`.
        folders = [plain(part) for part in reversed(written.parent.parts)]
        return [
            path
            for path in paths
            if all(
                plain(part) == wanted
                for part, wanted in zip(
                    reversed(path.relative_to(self._folder).parent.parts), folders, strict=False
                )
            )
        ]
