"""What a setting's declaration says, and finding the declarations in a schema.

`--help` is made from them, so nothing heavy is imported here.
"""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from operator import attrgetter
from pathlib import Path
from typing import Any, Literal, NamedTuple, get_type_hints

from msgspec import Struct, inspect


class SinkSpec(NamedTuple):
    """A row of the table of sinks: the class under `avatar.runtime.sinks`, and what it consumes.

    Someone waits on a `real_time` sink, so a file is played to it at its own pace. Any other keeps
    what it is given, and so is never saved with a scene. A `switchable` one is opened even while
    it is off, since it can be turned on during a run.
    """

    factory: str
    consumes: Literal["readings", "frames"]
    real_time: bool = False
    switchable: bool = False


@dataclass(frozen=True, eq=False)
class Setting:
    """The declaration of a field of the scene, given in its `Annotated` type.

    The type and its `msgspec.Meta` give the bounds, which the scene file, the command line and
    the panel all enforce.
    """

    help: str
    option: str = ""
    """Its command-line usage, as in `--size WxH`. With none, only a file or the panel sets it."""
    argparse: Mapping[str, Any] = field(default_factory=dict)
    """Any keywords for `add_argument` that the type does not imply."""
    choices: Collection[Any] = ()
    """The values allowed, where they come from a table and so cannot be a `Literal`."""
    panel: str = ""
    """The heading of the panel under which it gets a widget."""
    label: str = ""
    """The widget's label, if that is not the setting's name."""
    unit: str = ""
    """What follows each number in the widget's list."""
    slider_max: float | None = None
    """Where its slider ends, if short of the bound."""
    restart: bool = False
    """Whether a change waits for the next start."""
    remote: bool = False
    """Whether the control port may set it, by switching scenes. A sender may change what is seen
    and said, but never what is watched, kept or sent."""
    is_file: Callable[[str, Path], bool] | None = None
    """Whether a value names an input file, given the path that it would have beside the scene."""
    presets: Callable[[], Collection[str]] | None = None
    """The names that ship with Mien. A value that is no file must be one of them."""
    sink: SinkSpec | None = None
    """The output that it turns on."""

    # `settings_of` fills these in from the schema.
    key: str = ""
    default: Any = None
    annotation: Any = None
    kind: inspect.Type = field(default_factory=inspect.AnyType)

    @property
    def name(self) -> str:
        """Its key without the table's name."""
        return self.key.rpartition(".")[2]

    @property
    def dest(self) -> str:
        """Its attribute among the parsed options."""
        return self.option.partition(" ")[0].strip("-").replace("-", "_").lower()

    @property
    def bounds(self) -> tuple[Any, Any] | None:
        """The least and the greatest value of a number that has both."""
        bounds = getattr(self.kind, "ge", None), getattr(self.kind, "le", None)
        return None if None in bounds else bounds

    def get(self, scene: Struct) -> Any:
        """Its value in a scene."""
        return attrgetter(self.key)(scene)

    def set[S: Struct](self, scene: S, value: object) -> S:
        """A copy of the scene in which it has this value."""
        return _with(scene, self.key, value)


@cache
def settings_of(schema: type[Struct]) -> Mapping[str, Setting]:
    """Every setting, by its dotted key, in the order of declaration."""
    return {each.key: each for each in _declared(inspect.type_info(schema), "")}


def _declared(table: inspect.Type, prefix: str) -> Iterator[Setting]:
    assert isinstance(table, inspect.StructType)
    hints = get_type_hints(table.cls, include_extras=True)
    for each in table.fields:
        key, kind = prefix + each.name, each.type
        hint = hints[each.name]
        setting = getattr(hint, "__metadata__", [None])[-1]
        if not isinstance(setting, Setting):
            yield from _declared(kind, f"{key}.")
            continue
        if isinstance(kind, inspect.UnionType) and kind.includes_none and len(kind.types) == 2:
            kind = kind.types[0]
        choices = kind.values if isinstance(kind, inspect.LiteralType) else setting.choices
        found = {"default": each.default, "annotation": hint, "kind": kind, "choices": choices}
        yield replace(setting, key=key, **found)


def _with[S: Struct](table: S, key: str, value: object) -> S:
    name, _, rest = key.partition(".")
    return table.__replace__(**{name: _with(getattr(table, name), rest, value) if rest else value})
