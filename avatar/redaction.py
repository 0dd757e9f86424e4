"""Taking passwords and stream keys out of text, at the places where text leaves Mien.

Those are the standard streams, the log file and the window's notices. Code that makes a message
need not care. URLs are found by their form. Since a message may quote any part of what was typed,
in any case, the secrets in the arguments and the scene are also looked for by themselves.
"""

import io
import re
import sys
from collections.abc import Iterable
from typing import Any, Final, TextIO

from avatar.sources.urls import for_display, secrets_in

_MASK: Final = "***"
# A path's spelling of a URL has one slash, or a backslash. The message's punctuation follows it.
_URL = re.compile(r"(?<![\w+.-])[A-Za-z][\w+.-]+:[/\\]+\S*[^\s:,;)'\"]")
_WORD = re.compile(r"[^\W_]{4,}")
_EVERYDAY = re.compile(r"[a-z]{1,10}")

_known: frozenset[str] = frozenset()


def note_secrets(texts: Iterable[str]) -> None:
    """From now on, hide the secrets in these things that the user wrote, wherever they appear."""
    global _known
    words, public = set(), set()
    for text in texts:
        for secret in secrets_in(text):
            words |= {secret, *_WORD.findall(secret)}
            text = text.replace(secret, " ", 1)
        public |= {*_WORD.findall(text.casefold())}
    # Masking a word that was also typed in the open would only point at it.
    _known |= {each for each in words if len(each) > 3 and each.casefold() not in public}


def redacted(text: str) -> str:
    """The text as it may be shown or logged."""
    for secret in sorted(_known, key=len, reverse=True):
        word = re.escape(secret)
        # An everyday word is a secret only beside a URL's punctuation, and not in a sentence.
        form = rf"(?<=[:=/\\']){word}|{word}(?=[@/\\])" if _EVERYDAY.fullmatch(secret) else word
        text = re.sub(rf"(?<![^\W_])(?:{form})(?![^\W_])", _MASK, text, flags=re.IGNORECASE)
    return _URL.sub(lambda url: for_display(url[0]), text)


def redact_standard_streams() -> None:
    """Cover all that Python prints from now on, tracebacks and other libraries' warnings too."""
    for name in ("stdout", "stderr"):
        # A program with no console has none.
        if isinstance(stream := getattr(sys, name), io.TextIOBase):
            setattr(sys, name, _Redacting(stream))  # type: ignore[arg-type]


class _Redacting:
    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        self._stream.write(redacted(text))
        return len(text)
