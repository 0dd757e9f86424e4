"""Telling a URL from a file's name, and which of its parts are secret."""

import re

_SCHEME = r"[A-Za-z][A-Za-z0-9+.-]+"
# A password is often typed with its slashes and at signs unescaped, and a scheme with a slip.
_START = re.compile(rf"(?:.*?{_SCHEME}:?[/\\]{{2,}}|.*?{_SCHEME}:[/\\])?", re.DOTALL)
_LOGIN = re.compile(r"(?:[^/]*:[^?]*@|[^/]*:[^/=]*@)?(?:[^/]*@)?")
_BARE_LOGIN = re.compile(r"\s*(?![A-Za-z]:[/\\])[^/\\:@\s]+:.+@(?=[\w.\[:\]-]+(?:/|\s*$))")
# Some cameras take a password as a setting in the path, and RTMP's key follows the first folder.
_SETTINGS = re.compile(r"[?#].*|[^/\\?#]*=.*", re.DOTALL)
_RTMP_KEY = re.compile(r"[^/\\]*[/\\][^/\\]*([/\\].*)", re.DOTALL)
_CREDENTIAL = re.compile(r"(?:pass|pw|psk|key|token|secret|auth|sig|streamid)\w*=([^&;]+)", re.I)


def is_url(text: str) -> bool:
    """Whether `text` names a stream. A Windows drive letter is no scheme."""
    return re.match(rf"{_SCHEME}://", text) is not None


def without_secrets(url: str) -> str:
    """The URL as it may be shown or saved: with no user, password, query or stream key."""
    start, _, place, _, _ = _parts(url)
    return start + place


def secrets_in(text: str) -> list[str]:
    """The passwords, tokens and stream key in what may be a URL, however it was mistyped."""
    _, login, _, key, settings = _parts(text)
    user, colon, password = login[:-1].partition(":")
    found = [password if colon else user, key[1:], *_CREDENTIAL.findall(settings)]
    return [each.strip() for each in found if each.strip()]


def _parts(text: str) -> tuple[str, str, str, str, str]:
    """The scheme, the login, the host with the path, the stream key and the settings."""

    def first(pattern: re.Pattern[str], text: str) -> str:
        return found[0] if (found := pattern.match(text)) else ""

    start = first(_START, text)
    if not start or "@" in start:
        login = first(_BARE_LOGIN, text)
        return "", login, text[len(login) :], "", ""
    login = first(_LOGIN, text[len(start) :])
    rest = text[len(start) + len(login) :]
    place = _SETTINGS.sub("", rest)
    keyed = "rtmp" in start.lower() and _RTMP_KEY.match(place)
    key = keyed[1] if keyed else ""
    return start, login, place.removesuffix(key), key, rest[len(place) :]
