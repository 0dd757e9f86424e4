"""From what the user typed to labelled pictures."""

from collections.abc import Collection
from pathlib import Path

from avatar.app.batch import report_left_out
from avatar.app.labelled.folders import pictures_under, read_folders, with_people
from avatar.app.labelled.labels import Labelled
from avatar.app.labelled.table import read_table
from avatar.errors import MienError, blaming

_TABLES = ("labels.csv", "labels.tsv", "labels.txt")


def read_labelled(path: Path, own: Collection[str] = ()) -> list[Labelled]:
    """The pictures of a table, of a folder's labels.csv, or of its folders; never none.

    `own` names the classes to look for beside the seven.
    """
    with blaming(path, "cannot be read"):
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
        others = [each for each in pictures_under(path, quiet=True) if each.resolve() not in listed]
        report_left_out(path, others, f"with no label in {table.name}")
    return pictures


def _table_in(folder: Path) -> Path | None:
    names = {each.name.lower(): each for each in folder.iterdir()}
    return next((names[name] for name in _TABLES if name in names), None)
