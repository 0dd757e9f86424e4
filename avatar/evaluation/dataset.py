"""From what the user typed to labelled pictures."""

import csv
import io
import logging
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Collection
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import charset_normalizer

from avatar.errors import MienError, wrap_os_errors
from avatar.files import check_input
from avatar.runtime.batch import find_images, report_skipped
from avatar.sources.photo import SUFFIXES
from perception.names import Emotion

# MERGED from avatar.app.labelled.labels:
# A labelled picture, and the words that people use for the seven expressions.

# The two-letter codes are JAFFE's.
_WORDS = {
    Emotion.JOY: "ha happy happiness joyful smile smiling",
    Emotion.SURPRISE: "su surprised",
    Emotion.DISGUST: "di disgusted",
    Emotion.ANGER: "an angry",
    Emotion.SADNESS: "sa sad",
    Emotion.FEAR: "fe fearful afraid scared",
    Emotion.NEUTRAL: "ne neutrality rest resting",
}
_SYNONYMS = {word: each for each, words in _WORDS.items() for word in (each.value, *words.split())}


class LabelledImage(NamedTuple):
    """`label` is an `Emotion`, or else the user's own word. `person` is None if not known."""

    path: Path
    label: str
    person: str | None


def normalize_name(text: str) -> str:
    """Text without the differences that typing makes: case, spacing, width and composition."""
    return "_".join(unicodedata.normalize("NFKC", text).lower().split())


def parse_emotion(word: str) -> Emotion | None:
    """The emotion that a word names. It may be numbered, as in `3_happy`."""
    return _SYNONYMS.get(normalize_name(word).strip("0123456789._-"))


def parse_label(word: str) -> str:
    """The emotion that a word names, or else the word itself."""
    return parse_emotion(word) or normalize_name(word)


# MERGED from avatar.app.labelled.folders:
# Labels and people from the names of folders and files.

log = logging.getLogger(__name__)
_JAFFE = re.compile(r"[A-Z]{2}\.([A-Z]{2})\d")
_WORD = re.compile(r"[^\W_]+")
_NOBODY = re.compile(
    r"(im|img|images?|pics?|pictures?|photos?|frames?|faces?|takes?|dsc[fn]?|pxl|win|screenshot"
    r"|day|session|data|train|training|val|valid|validation|(public|private)?test|testing)\d*"
)
"""What cameras and data sets call their files and folders."""


def read_folders(folder: Path, own: Collection[str] = ()) -> list[LabelledImage]:
    """The pictures whose folder or name gives a class: an emotion, one of `own`, or any word
    that stands beside the emotions' folders."""
    paths = find_images(folder)
    within = {path: path.relative_to(folder).parts[:-1] for path in paths}
    places = {
        parts[:depth]
        for parts in set(within.values())
        for depth, name in enumerate(parts)
        if parse_emotion(name) or normalize_name(name) in own
    }
    found = []
    for path, parts in within.items():
        depths = [depth for depth in range(len(parts)) if parts[:depth] in places]
        if depths:
            label, rest = (
                parse_label(parts[depths[-1]]),
                parts[: depths[-1]] + parts[depths[-1] + 1 :],
            )
        elif named := _label_in(path.stem, own):
            label, rest = named, parts
        else:
            continue
        person = "/".join(name for name in map(normalize_name, rest) if not _NOBODY.fullmatch(name))
        found.append(LabelledImage(path, label, person or None))
    if found and (unnamed := sorted(set(paths) - {each.path for each in found})):
        log.warning("%s: left out with no class (%d in all)", unnamed[0], len(unnamed))
    return found


def with_people(pictures: list[LabelledImage]) -> list[LabelledImage]:
    """People are taken from the folders, else from the start of the files' names, as in
    `S010_004.png`; but only if there are several, and most are seen in more than one class."""
    by_name = [each._replace(person=_person_in(each)) for each in pictures]
    for candidate in (pictures, by_name):
        classes = defaultdict(set)
        for each in candidate:
            classes[each.person].add(each.label)
        classes.pop(None, None)
        if len(classes) > 1 and 2 * sum(len(each) > 1 for each in classes.values()) > len(classes):
            return candidate
    return [each._replace(person=None) for each in pictures]


def _label_in(stem: str, own: Collection[str]) -> str | None:
    if code := _JAFFE.match(stem):
        return parse_emotion(code[1])
    whole = normalize_name(stem).rstrip("0123456789._-()")
    words = [whole, *(word for word in _WORD.findall(normalize_name(stem)) if len(word) > 2)]
    return next(
        filter(None, (word if word in own else parse_emotion(word) for word in words)), None
    )


def _person_in(picture: LabelledImage) -> str | None:
    words = _WORD.findall(normalize_name(picture.path.stem))
    words = [word for word in words if len(word) < 3 or parse_label(word) != picture.label]
    # A number alone counts the pictures of a class, and names nobody.
    if not words or _NOBODY.fullmatch(words[0]) or (len(words) == 1 and words[0].isdecimal()):
        return None
    return str(words[0])


# MERGED from avatar.app.labelled.table:
# A table of pictures and labels, as a person or a spreadsheet saves it.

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


def read_table(table: Path, own: Collection[str] = ()) -> list[LabelledImage]:
    """The pictures that the table lists. Their paths start from its folder."""
    rows = _rows(table)
    columns = _columns(table, rows, own)
    finder, unlabelled = _Finder(table.parent), []
    found: dict[Path, LabelledImage] = {}
    for line, cells in rows.items():
        name, word, person = (_cell(cells, column) for column in columns[1:])
        is_remark = not (_is_picture(name) or parse_emotion(word)) or name.startswith("#")
        if line <= columns.header or (is_remark and not finder.find(name)):
            continue
        if normalize_name(word) in _BLANKS:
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
        picture = LabelledImage(paths[0], parse_label(word), _person(person))
        if found.setdefault(picture.path, picture) != picture:
            raise MienError(f"{where}: {name!r} is listed earlier with another label or person")
    if unlabelled:
        log.warning(
            "%s: line %d: left out with no label (%d in all)", table, unlabelled[0], len(unlabelled)
        )
    return sorted(found.values(), key=lambda each: each.path)


def _rows(table: Path) -> Rows:
    check_input(table)
    with wrap_os_errors(table, "cannot be read"):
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
        return sum(_is_picture(cell) or bool(parse_emotion(cell)) for cell in cells)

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

    labels = holding(lambda cell: parse_emotion(cell) or normalize_name(cell) in own)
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
    return None if normalize_name(cell) in _BLANKS else normalize_name(cell)


class _Finder:
    """Finds a picture from a path that may be Windows's, or another computer's, or a bare name."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._by_name: dict[str, list[Path]] | None = None

    def find(self, name: str) -> list[Path]:
        """The pictures whose paths end most like `name`."""
        written = PurePosixPath(name.replace("\\", "/"))
        with wrap_os_errors(name, "cannot be read"):
            if _is_picture(name) and (self._folder / written).is_file():
                return [self._folder / written]
        if self._by_name is None:
            self._by_name = defaultdict(list)
            for path in find_images(self._folder, quiet=True):
                for key in (path.name, path.stem):
                    self._by_name[normalize_name(key)].append(path)
        paths = self._by_name.get(normalize_name(written.name), [])
        # Every folder that both paths name must agree, or `sad/1.jpg` would find `happy/1.jpg`.
        folders = [normalize_name(part) for part in reversed(written.parent.parts)]
        return [
            path
            for path in paths
            if all(
                normalize_name(part) == wanted
                for part, wanted in zip(
                    reversed(path.relative_to(self._folder).parent.parts), folders, strict=False
                )
            )
        ]


_TABLES = ("labels.csv", "labels.tsv", "labels.txt")


def load_dataset(path: Path, own: Collection[str] = ()) -> list[LabelledImage]:
    """The pictures of a table, of a folder's labels.csv, or of its folders; never none.

    `own` names the classes to look for beside the seven.
    """
    with wrap_os_errors(path, "cannot be read"):
        if not path.exists():
            raise MienError(f"{path}: no such folder")
        table = _table_in(path) if path.is_dir() else path
    pictures = read_table(table, own) if table else with_people(read_folders(path, own))
    if not pictures:
        raise MienError(
            f"{table or path}: no labelled pictures; use a folder for each expression, "
            "such as happy and neutral, or a labels.csv"
        )
    if table and path.is_dir():
        listed = {each.path.resolve() for each in pictures}
        others = [each for each in find_images(path, quiet=True) if each.resolve() not in listed]
        report_skipped(path, others, f"with no label in {table.name}")
    return pictures


def _table_in(folder: Path) -> Path | None:
    names = {each.name.lower(): each for each in folder.iterdir()}
    return next((names[name] for name in _TABLES if name in names), None)
