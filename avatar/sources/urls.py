"""Telling a URL from a file's name, and showing it safely."""

import re

# A password is often typed with its slashes and at signs unescaped.
_LOGIN = re.compile(r"(?<=://)(?:[^/]*:[^?]*@)?(?:[^/]*@)?")
# Some cameras take a password as a setting in the path, and RTMP's key follows the first folder.
_TAIL = re.compile(r"[?#].*|[^/?#]*=.*", re.DOTALL)
_RTMP_KEY = re.compile(r"^(rtmp\w*://[^/]*/[^/]*)/.*", re.IGNORECASE)


def is_url(text: str) -> bool:
    """Whether `text` names a stream. A Windows drive letter is no scheme."""
    return re.match(r"[A-Za-z][A-Za-z0-9+.-]+://", text) is not None


def without_secrets(url: str) -> str:
    """The URL as it may be shown or saved: with no user, password, query or stream key."""
    return _RTMP_KEY.sub(r"\1", _TAIL.sub("", _LOGIN.sub("", url, count=1)))
