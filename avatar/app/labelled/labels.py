"""A labelled picture, and the words that people use for the seven expressions."""

import unicodedata
from pathlib import Path
from typing import NamedTuple

from perception.names import Emotion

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


class Labelled(NamedTuple):
    """`label` is an `Emotion`, or else the user's own word. `person` is None if not known."""

    path: Path
    label: str
    person: str | None


def plain(text: str) -> str:
    """Text without the differences that typing makes: case, spacing, width and composition."""
    return "_".join(unicodedata.normalize("NFKC", text).lower().split())


def emotion_of(word: str) -> Emotion | None:
    """The emotion that a word names. It may be numbered, as in `3_happy`."""
    return _SYNONYMS.get(plain(word).strip("0123456789._-"))


def label_of(word: str) -> str:
    """The emotion that a word names, or else the word itself."""
    return emotion_of(word) or plain(word)
