"""Telling a URL from a file's name, and which of its parts are secret."""

import re

_SCHEME = r"[A-Za-z][A-Za-z0-9+.-]{1,30}"
# A scheme is often typed with a slip, or left out.
_START = re.compile(rf"[^@]*?{_SCHEME}(?::[/\\]+)|\s*[a-z]{{3,5}}//")
_BARE_LOGIN = re.compile(r"\s*(?![A-Za-z]:[/\\])[^/\\:@\s]+:.+@(?=[\w.\[:\]-]+(?:/|\s*$))")
# A password is often typed with its slashes and at signs unescaped, so a login runs to the last
# at sign before any settings, unless what comes first is plainly a host and its port.
_HOST = r"(?:\[[^/]*|[^/:@.]*\.[^/:@]*:\d+)/|[^/:@]*:\d+/[^@]*="
_LOGIN = re.compile(rf"(?!{_HOST})[^/]*:[^@]*@(?:[^=]*@)?(?:[^/]*@)?|[^/]*@")
# Some cameras take their settings in the path, joined by `&` or `_`.
_SETTINGS = re.compile(r"[?#].*|(?<![^/\\])[^/\\?#]*=.*", re.DOTALL)
_NAMED = re.compile(
    r"(?<=[?&;_/])[a-z]*(?:pass|pw|psk|key|token|secret|auth|sig|streamid)[a-z]*="
    r"(.+?)(?=_[a-z]+=|[&;?]|$)",
    re.IGNORECASE,
)
_OPAQUE = re.compile(r"(?<=[/=])(?=[a-z]*\d)(?=\d*[a-z])([a-z\d]{16,})(?=[/?&]|$)", re.IGNORECASE)
# RTMP's key follows the application's name, if there is one. UniFi's is all of the path.
_KEYS = {
    "rtmp": re.compile(r"[^/\\]*[/\\](?:[^/\\?]*[/\\]|(?![a-z]{1,8}\d?(?:\?|$)))([^?]+)"),
    "rtsps": re.compile(r"[^/\\]*[/\\](\w{12,})(?:\?|$)"),
}


def is_url(text: str) -> bool:
    """Whether `text` names a stream. A Windows drive letter is no scheme."""
    return re.match(rf"{_SCHEME}://", text) is not None


def secrets_in(text: str) -> list[str]:
    """The passwords, tokens and stream key in what may be a URL, however it was mistyped."""
    start, login, rest = _parts(text)
    user, colon, password = login[:-1].partition(":")
    found = [password if colon else user, *(rest[a:b] for a, b in _spans(start, rest))]
    return [each.strip() for each in found if each.strip()]


def without_secrets(url: str) -> str:
    """The URL as it may be saved: with no login, and nothing where a token or a key stood."""
    start, _, rest = _parts(url)
    spans = _spans(start, rest)
    return start + "".join(c for n, c in enumerate(rest) if not any(a <= n < b for a, b in spans))


def for_display(url: str) -> str:
    """The URL with no settings either, since any of them may be a secret by another name."""
    start, _, rest = _parts(plain := without_secrets(url))
    place = _SETTINGS.sub("", rest)
    return start + (place.rstrip("/\\") if "rtmp" in start.lower() else place) if start else plain


def _parts(text: str) -> tuple[str, str, str]:
    """The scheme with what precedes it, the login with its at sign, and the rest."""
    start = found[0] if (found := _START.match(text)) else ""
    login = (
        found[0] if (found := (_LOGIN if start else _BARE_LOGIN).match(text, len(start))) else ""
    )
    return start, login, text[len(start + login) :]


def _spans(start: str, rest: str) -> list[tuple[int, int]]:
    keys = (key.match(rest) for scheme, key in _KEYS.items() if scheme in start.lower())
    opaque = _OPAQUE.finditer(rest) if start else ()
    return [found.span(1) for found in (*keys, *opaque, *_NAMED.finditer(rest)) if found]
