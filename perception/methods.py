"""Choosing a tracker and classifiers by their names in the tables of `names`."""

from dataclasses import dataclass
from pkgutil import resolve_name

from perception.checks import check_choice
from perception.names import EMOTION_METHODS, MOUTH_METHODS, OBSERVERS, VALENCE_METHODS


@dataclass(frozen=True)
class Methods:
    """The emotion, valence and mouth classifiers, by name. An unknown name raises ValueError."""

    classifier: str = "default"
    valence: str = "default"
    mouth: str = "default"

    def __post_init__(self) -> None:
        check_choice("classifier", self.classifier, EMOTION_METHODS)
        check_choice("valence method", self.valence, VALENCE_METHODS)
        check_choice("mouth method", self.mouth, MOUTH_METHODS)


def check_methods(tracker: str, methods: Methods) -> None:
    """Raise ValueError for a method that needs a measurement which this tracker cannot take."""
    resolve_name(OBSERVERS[tracker]).check_methods(methods)
