"""TODO: merged."""

from dataclasses import dataclass
from pkgutil import resolve_name

from perception.checks import check_choice
from perception.names import EMOTION_METHODS, MOUTH_METHODS, VALENCE_METHODS


@dataclass(frozen=True)
class Methods:
    """A name from each of the three tables. Any other raises ValueError."""

    classifier: str = "default"
    valence: str = "default"
    mouth: str = "default"

    def __post_init__(self) -> None:
        check_choice("classifier", self.classifier, EMOTION_METHODS)
        check_choice("valence method", self.valence, VALENCE_METHODS)
        check_choice("mouth method", self.mouth, MOUTH_METHODS)


def check_methods(tracker: str, methods: Methods) -> None:
    """Raise ValueError for a method that needs a measurement which this tracker cannot take."""

    from perception.names import OBSERVERS

    resolve_name(f"perception.tracking.{OBSERVERS[tracker]}").check(methods)
