"""Loading a dataset of labelled images, from a folder for each class or from a CSV table.

The layout, the labels' spelling and each image's person are inferred, so that a dataset works as
it was published.
"""

import csv
import io
import logging
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Collection
from itertools import filterfalse
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import charset_normalizer

from avatar.errors import MienError, wrap_os_errors
from avatar.files import check_input
from avatar.runtime.batch import find_images, report_skipped
from avatar.sources.photo import SUFFIXES
from perception.names import Emotion

log = logging.getLogger(__name__)

_TABLE_NAMES = ("labels.csv", "labels.tsv", "labels.txt")

# The two-letter codes are JAFFE's.
_EMOTION_WORDS = {
    Emotion.JOY: "ha happy happiness joyful smile smiling",
    Emotion.SURPRISE: "su surprised",
    Emotion.DISGUST: "di disgusted",
    Emotion.ANGER: "an angry",
    Emotion.SADNESS: "sa sad",
    Emotion.FEAR: "fe fearful afraid scared",
    Emotion.NEUTRAL: "ne neutrality rest resting",
}
_SYNONYMS = {
    word: each for each, words in _EMOTION_WORDS.items() for word in (each.value, *words.split())
}


class LabelledImage(NamedTuple):
    """`label` is an `Emotion`, or else the user's own word. `person` is None if not known."""

    path: Path
    label: str
    person: str | None


def load_dataset(path: Path, own: Collection[str] = ()) -> list[LabelledImage]:
    """The images of a table, of a folder's labels.csv, or else of its subfolders.

    `own` names the user's own classes, beside the seven emotions. Finding no image is an error.
    """
    with wrap_os_errors(path, "cannot be read"):
        if not path.exists():
            raise MienError(f"{path}: no such folder")
        table = _find_table(path) if path.is_dir() else path
    images = _read_table(table, own) if table else _infer_people(_read_folders(path, own))
    if not images:
        raise MienError(
            f"{table or path}: no labelled pictures; use a folder for each expression, "
            "such as happy and neutral, or a labels.csv"
        )
    if table and path.is_dir():
        listed = {each.path.resolve() for each in images}
        others = [each for each in find_images(path, quiet=True) if each.resolve() not in listed]
        report_skipped(path, others, f"with no label in {table.name}")
    return images


def _find_table(folder: Path) -> Path | None:
    names = {each.name.lower(): each for each in folder.iterdir()}
    return next((names[name] for name in _TABLE_NAMES if name in names), None)


def normalize_name(text: str) -> str:
    """Text in lower case and Unicode's NFKC form, with underscores for white space."""
    return "_".join(unicodedata.normalize("NFKC", text).lower().split())


def parse_emotion(word: str) -> Emotion | None:
    """The emotion that a word names. It may be numbered, as in `3_happy`."""
    return _SYNONYMS.get(normalize_name(word).strip("0123456789._-"))


def parse_label(word: str) -> str:
    """The emotion that a word names, or else the word itself."""
    return parse_emotion(word) or normalize_name(word)


# Labels and people from the names of folders and files.

_JAFFE_NAME = re.compile(r"[A-Z]{2}\.([A-Z]{2})\d")
_WORD = re.compile(r"[^\W_]+")
_GENERIC_NAME = re.compile(
    r"(im|img|images?|pics?|pictures?|photos?|frames?|faces?|takes?|dsc[fn]?|pxl|win|screenshot"
    r"|day|session|data|train|training|val|valid|validation|(public|private)?test|testing)\d*"
)
"""What cameras and datasets call their files and folders, which identifies no person."""


def _read_folders(folder: Path, own: Collection[str]) -> list[LabelledImage]:
    """The images whose folder or file name gives a class.

    A class is an emotion, one of `own`, or the name of any sibling of such a class's folder.
    """
    paths = find_images(folder)
    parents = {path: path.relative_to(folder).parts[:-1] for path in paths}
    class_roots = {
        parts[:depth]
        for parts in set(parents.values())
        for depth, name in enumerate(parts)
        if parse_emotion(name) or normalize_name(name) in own
    }
    found = []
    for path, parts in parents.items():
        depths = [depth for depth in range(len(parts)) if parts[:depth] in class_roots]
        if depths:
            depth = depths[-1]
            label, rest = parse_label(parts[depth]), parts[:depth] + parts[depth + 1 :]
        elif named := _label_from_name(path.stem, own):
            label, rest = named, parts
        else:
            continue
        person = "/".join(filterfalse(_GENERIC_NAME.fullmatch, map(normalize_name, rest)))
        found.append(LabelledImage(path, label, person or None))
    if found and (unlabelled := sorted(set(paths) - {each.path for each in found})):
        log.warning("%s: left out with no class (%d in all)", unlabelled[0], len(unlabelled))
    return found


def _infer_people(images: list[LabelledImage]) -> list[LabelledImage]:
    """Take the people from the folders, or else from file name prefixes, as in `S010_004.png`.

    Either is trusted only if it gives several people, most of them in more than one class.
    """
    by_name = [each._replace(person=_person_from_name(each)) for each in images]
    for candidate in (images, by_name):
        classes = defaultdict(set)
        for each in candidate:
            classes[each.person].add(each.label)
        classes.pop(None, None)
        if len(classes) > 1 and 2 * sum(len(each) > 1 for each in classes.values()) > len(classes):
            return candidate
    return [each._replace(person=None) for each in images]


def _label_from_name(stem: str, own: Collection[str]) -> str | None:
    if code := _JAFFE_NAME.match(stem):
        return parse_emotion(code[1])
    whole = normalize_name(stem).rstrip("0123456789._-()")
    words = [whole, *(word for word in _WORD.findall(normalize_name(stem)) if len(word) > 2)]
    labels = (word if word in own else parse_emotion(word) for word in words)
    return next(filter(None, labels), None)


def _person_from_name(image: LabelledImage) -> str | None:
    words = _WORD.findall(normalize_name(image.path.stem))
    words = [word for word in words if len(word) < 3 or parse_label(word) != image.label]
    # A number alone is an index within the class, and identifies no person.
    if not words or _GENERIC_NAME.fullmatch(words[0]) or (len(words) == 1 and words[0].isdecimal()):
        return None
    return str(words[0])


# Labels and people from a table, as a person or a spreadsheet saves it.

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_DELIMITERS = ",;\t|"
_PATH_HEADING = re.compile(r"(image|img|picture|photo|file)?(path|file|name|filename|id)?")
_LABEL_HEADING = re.compile(r"(true)?(emotion|expression|label|class|category|truth)(name|label)?")
_PERSON_HEADING = re.compile(
    r"(subject|person|participant|actor|model|identity|user|who)(id|name|no)?"
)
_NUMBER = re.compile(r"-?[0-9]+([.,]0*)?")
_BLANKS = ("", "-", "?", "na", "n/a", "#n/a", "nan", "null")

_Rows = dict[int, list[str]]
"""The cells of each line that is not empty, by line number."""


class _Columns(NamedTuple):
    """Column indices, and the header's line number, which is 0 if there is no header."""

    header: int
    path: int
    label: int
    person: int | None


def _read_table(table: Path, own: Collection[str]) -> list[LabelledImage]:
    """The images that the table lists. Their paths are relative to its folder."""
    rows = _read_rows(table)
    columns = _detect_columns(table, rows, own)
    index, unlabelled = _ImageIndex(table.parent), []
    found: dict[Path, LabelledImage] = {}
    for line, cells in rows.items():
        name, word, person = (_cell(cells, column) for column in columns[1:])
        is_comment = not (_is_image_name(name) or parse_emotion(word)) or name.startswith("#")
        if line <= columns.header or (is_comment and not index.find(name)):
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
        paths = index.find(name)
        if len(paths) != 1:
            fault = "fits several pictures; give its folder" if paths else "is not a picture here"
            raise MienError(f"{where}: {name!r} {fault}")
        image = LabelledImage(paths[0], parse_label(word), _parse_person(person))
        if found.setdefault(image.path, image) != image:
            raise MienError(f"{where}: {name!r} is listed earlier with another label or person")
    if unlabelled:
        log.warning(
            "%s: line %d: left out with no label (%d in all)", table, unlabelled[0], len(unlabelled)
        )
    return sorted(found.values(), key=lambda each: each.path)


def _read_rows(table: Path) -> _Rows:
    check_input(table)
    with wrap_os_errors(table, "cannot be read"):
        text = charset_normalizer.from_path(table, cp_isolation=_ENCODINGS, threshold=1).best()
    if text is None or "\0" in str(text):
        raise MienError(f"{table}: not a text file; save it as CSV")

    def split(delimiter: str) -> _Rows:
        file = io.StringIO(str(text), newline=None)
        reader = csv.reader(file, delimiter=delimiter, skipinitialspace=True)
        rows = ((reader.line_num, [cell.strip() for cell in row]) for row in reader)
        return {line: cells for line, cells in rows if any(cells)}

    def recognized_cells(rows: _Rows) -> int:
        cells = (cell for row in rows.values() if len(row) > 1 for cell in row)
        return sum(_is_image_name(cell) or bool(parse_emotion(cell)) for cell in cells)

    try:
        # `csv.Sniffer` is misled by a title above the header.
        return max(map(split, _DELIMITERS), key=recognized_cells)
    except csv.Error as error:
        raise MienError(f"{table}: not a table: {error}") from error


def _detect_columns(table: Path, rows: _Rows, own: Collection[str]) -> _Columns:
    """Find the columns by their headings where those are known words, and else by their content."""

    def by_content(test: Callable[[str], object]) -> list[int]:
        width = max(map(len, rows.values()), default=0)
        counts = [sum(bool(test(_cell(row, n))) for row in rows.values()) for n in range(width)]
        return [n for n, count in enumerate(counts) if 2 * count > max(counts)]

    def by_heading(pattern: re.Pattern[str], line: int) -> list[int]:
        words = (re.sub(r"\(.*\)|[\W_]", "", cell.lower()) for cell in rows.get(line, ()))
        return [n for n, word in enumerate(words) if word and pattern.fullmatch(word)]

    lines = (n for n, cells in rows.items() if len(cells) > 1)
    headers = (n for n in lines if by_heading(_LABEL_HEADING, n) or by_heading(_PERSON_HEADING, n))
    header = next((n for n in headers if not any(map(_is_image_name, rows[n]))), 0)
    paths = by_content(_is_image_name) or by_heading(_PATH_HEADING, header)
    labels = by_content(lambda cell: parse_emotion(cell) or normalize_name(cell) in own)
    headed = by_heading(_LABEL_HEADING, header)
    labels = [n for n in labels if n in headed] or labels or headed
    if not (paths and labels):
        raise MienError(f"{table}: needs a column of pictures and one of labels: path,emotion")
    if len(labels) > 1:
        raise MienError(
            f"{table}: columns {labels[0] + 1} and {labels[1] + 1} both hold labels; "
            "head only the true ones emotion"
        )
    person = min(by_heading(_PERSON_HEADING, header), default=None)
    return _Columns(header, paths[0], labels[0], person)


def _cell(cells: list[str], column: int | None) -> str:
    return cells[column] if column is not None and column < len(cells) else ""


def _is_image_name(cell: str) -> bool:
    return cell.lower().endswith(SUFFIXES)


def _parse_person(cell: str) -> str | None:
    # Spreadsheets drop the zeros of 007, and pandas writes 7.0.
    if _NUMBER.fullmatch(cell):
        return str(int(re.split("[.,]", cell)[0]))
    return None if normalize_name(cell) in _BLANKS else normalize_name(cell)


class _ImageIndex:
    """Resolves a table's path, which may be a Windows path, another computer's, or a bare name."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._by_name: dict[str, list[Path]] | None = None

    def find(self, name: str) -> list[Path]:
        """The image at that path, or else every image whose path ends as `name` does."""
        written = PurePosixPath(name.replace("\\", "/"))
        with wrap_os_errors(name, "cannot be read"):
            if _is_image_name(name) and (self._folder / written).is_file():
                return [self._folder / written]
        if self._by_name is None:
            self._by_name = defaultdict(list)
            for path in find_images(self._folder, quiet=True):
                for key in (path.name, path.stem):
                    self._by_name[normalize_name(key)].append(path)
        paths = self._by_name.get(normalize_name(written.name), [])
        return [path for path in paths if self._folders_agree(path, written)]

    def _folders_agree(self, path: Path, written: PurePosixPath) -> bool:
        # Every folder that both paths name must agree, or `sad/1.jpg` would find `happy/1.jpg`.
        ours, theirs = path.relative_to(self._folder).parent.parts, written.parent.parts
        pairs = zip(reversed(ours), reversed(theirs), strict=False)
        return all(normalize_name(one) == normalize_name(other) for one, other in pairs)
