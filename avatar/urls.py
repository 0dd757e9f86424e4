"""Recognising URLs, and redacting their passwords, tokens and stream keys.

Text is redacted where it leaves Mien (the standard streams, the log file and the window's notices),
so code that makes a message need not care. URLs are found by their syntax. A message may also quote
any part of what was typed, in any case, so the secrets in the arguments and the scene are
registered, and masked wherever they appear.
"""

import io
import re
import sys
from collections.abc import Iterable
from typing import Any, Final, TextIO

_SCHEME = r"[A-Za-z][A-Za-z0-9+.-]{1,30}"
# A scheme is often mistyped or left out.
_START = re.compile(rf"[^@]*?{_SCHEME}(?::[/\\]+)|\s*[a-z]{{3,5}}//")
_BARE_LOGIN = re.compile(r"\s*(?![A-Za-z]:[/\\])[^/\\:@\s]+:.+@(?=[\w.\[:\]-]+(?:/|\s*$))")
# A password is often typed with its slashes and at signs unescaped, so a login runs to the last
# at sign before any query, unless what comes first is plainly a host and its port.
_HOST = r"(?:\[[^/]*|[^/:@.]*\.[^/:@]*:\d+)/|[^/:@]*:\d+/[^@]*="
_LOGIN = re.compile(rf"(?!{_HOST})[^/]*:[^@]*@(?:[^=]*@)?(?:[^/]*@)?|[^/]*@")
# Some cameras take their parameters in the path, joined by `&` or `_`.
_QUERY = re.compile(r"[?#].*|(?<![^/\\])[^/\\?#]*=.*", re.DOTALL)
_SECRET_PARAMETER = re.compile(
    r"(?<=[?&;_/])[a-z]*(?:pass|pw|psk|key|token|secret|auth|sig|streamid)[a-z]*="
    r"(.+?)(?=_[a-z]+=|[&;?]|$)",
    re.IGNORECASE,
)
_OPAQUE_TOKEN = re.compile(
    r"(?<=[/=])(?=[a-z]*\d)(?=\d*[a-z])([a-z\d]{16,})(?=[/?&]|$)", re.IGNORECASE
)
# RTMP's key follows the application's name, if there is one. UniFi's is all of the path.
_STREAM_KEYS = {
    "rtmp": re.compile(r"[^/\\]*[/\\](?:[^/\\?]*[/\\]|(?![a-z]{1,8}\d?(?:\?|$)))([^?]+)"),
    "rtsps": re.compile(r"[^/\\]*[/\\](\w{12,})(?:\?|$)"),
}

_MASK: Final = "***"
# A URL that went through `Path` has one slash, or a backslash. Punctuation may follow it.
_URL = re.compile(r"(?<![\w+.-])[A-Za-z][\w+.-]+:[/\\]+\S*[^\s:,;)'\"]")
_WORD = re.compile(r"[^\W_]{4,}")
_COMMON_WORD = re.compile(r"[a-z]{1,10}")

_known: frozenset[str] = frozenset()


def is_url(text: str) -> bool:
    """Whether `text` names a stream. A Windows drive letter is no scheme."""
    return re.match(rf"{_SCHEME}://", text) is not None


def secrets_in(text: str) -> list[str]:
    """The passwords, tokens and stream key in what may be a URL, however it was mistyped."""
    start, login, rest = _split(text)
    user, colon, password = login[:-1].partition(":")
    found = [password if colon else user, *(rest[a:b] for a, b in _secret_spans(start, rest))]
    return [each.strip() for each in found if each.strip()]


def without_secrets(url: str) -> str:
    """The URL as it may be saved: without its login, tokens and stream key."""
    start, _, rest = _split(url)
    spans = _secret_spans(start, rest)
    return start + "".join(c for n, c in enumerate(rest) if not any(a <= n < b for a, b in spans))


def for_display(url: str) -> str:
    """The URL without its query either, since any parameter may be a secret by another name."""
    start, _, rest = _split(plain := without_secrets(url))
    location = _QUERY.sub("", rest)
    if not start:
        return plain
    return start + (location.rstrip("/\\") if "rtmp" in start.lower() else location)


def register_secrets(texts: Iterable[str]) -> None:
    """From now on, mask the secrets in these texts of the user's wherever they appear."""
    global _known
    words, public = set(), set()
    for text in texts:
        for secret in secrets_in(text):
            words |= {secret, *_WORD.findall(secret)}
            text = text.replace(secret, " ", 1)
        public |= {*_WORD.findall(text.casefold())}
    # Masking a word that was also typed outside a secret would reveal it.
    _known |= {each for each in words if len(each) > 3 and each.casefold() not in public}


def redacted(text: str) -> str:
    """The text as it may be shown or logged."""
    for secret in sorted(_known, key=len, reverse=True):
        word = re.escape(secret)
        # A common word is a secret only beside a URL's punctuation, and not in a sentence.
        in_url = rf"(?<=[:=/\\']){word}|{word}(?=[@/\\])"
        pattern = in_url if _COMMON_WORD.fullmatch(secret) else word
        text = re.sub(rf"(?<![^\W_])(?:{pattern})(?![^\W_])", _MASK, text, flags=re.IGNORECASE)
    return _URL.sub(lambda url: for_display(url[0]), text)


def redact_standard_streams() -> None:
    """Redact all that Python prints from now on, tracebacks and other libraries' warnings too."""
    for name in ("stdout", "stderr"):
        # A program with no console has none.
        if isinstance(stream := getattr(sys, name), io.TextIOBase):
            setattr(sys, name, _RedactingStream(stream))  # type: ignore[arg-type]


def _split(text: str) -> tuple[str, str, str]:
    """Split into the scheme with what precedes it, the login with its at sign, and the rest."""
    start = found[0] if (found := _START.match(text)) else ""
    pattern = _LOGIN if start else _BARE_LOGIN
    login = found[0] if (found := pattern.match(text, len(start))) else ""
    return start, login, text[len(start + login) :]


def _secret_spans(start: str, rest: str) -> list[tuple[int, int]]:
    keys = (key.match(rest) for scheme, key in _STREAM_KEYS.items() if scheme in start.lower())
    opaque = _OPAQUE_TOKEN.finditer(rest) if start else ()
    return [found.span(1) for found in (*keys, *opaque, *_SECRET_PARAMETER.finditer(rest)) if found]


class _RedactingStream:
    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        self._stream.write(redacted(text))
        return len(text)
