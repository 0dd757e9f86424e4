"""Naming a wrong key or word in a scene, with the nearest right one."""

from collections.abc import Collection, Iterator
from difflib import get_close_matches

from msgspec import inspect

from avatar.errors import MienError


def not_one_of(
    place: str, word: object, known: Collection[str], summary: Collection[str] = ()
) -> MienError:
    """The fault of a value that is not among the `known`. A `summary` stands for a long list."""
    return MienError(f"{place} cannot be {word!r}; {_advice(str(word), known, summary)}")


def check_spelling(table: dict[str, object], record: type) -> None:
    """Raise `MienError` at the first key or choice that the msgspec `record` does not know."""
    root = inspect.type_info(record)
    _check(table, root, "", dict(_homes(root, "")))


def _check(value: object, kind: inspect.Type, place: str, homes: dict[str, str]) -> None:
    match kind, value:
        case inspect.StructType(fields=fields), dict():
            known = {field.name: field.type for field in fields}
            for key, inner in value.items():
                inside = f"{place}.{key}".lstrip(".")
                if key not in known:
                    advice = homes.get(key) or _advice(key, known)
                    raise MienError(f"unknown key {inside!r}; {advice}")
                _check(inner, known[key], inside, homes)
        case inspect.VarTupleType(item_type=item), list():
            for index, inner in enumerate(value):
                _check(inner, item, f"{place}[{index}]", homes)
        case inspect.DictType(key_type=keys), dict():
            for key in value:
                _check(key, keys, f"a key of [{place}]", homes)
        case inspect.UnionType(types=options), _:
            for option in options:
                _check(value, option, place, homes)
        case inspect.LiteralType(values=(int(), *_)), str():
            raise MienError(f"{place} is a number, and takes no quotes")
        case inspect.LiteralType(values=words), _ if value not in words:
            raise not_one_of(place, value, list(map(str, words)))
        case inspect.EnumType(cls=names), _ if value not in list(names):
            raise not_one_of(place, value, [each.value for each in names])


def _homes(kind: inspect.Type, table: str) -> Iterator[tuple[str, str]]:
    """Where each key belongs, since in TOML a line added at the end falls into the last table."""
    for field in kind.fields if isinstance(kind, inspect.StructType) else ():
        yield field.name, f"it belongs {f'under [{table}]' if table else 'above the first table'}"
        if not table:
            yield from _homes(field.type, field.name)


def _advice(word: str, known: Collection[str], summary: Collection[str] = ()) -> str:
    nearest = get_close_matches(word.lower(), known, n=1)
    return f"try {nearest[0]!r}" if nearest else f"choose from {', '.join(summary or known)}"
