"""Small stand-ins for the files that the manual's examples name."""

import json
import re
import shutil
from functools import partial

import av
import cv2
import numpy as np
from scipy.io import wavfile

from avatar.resources import SCENES
from avatar.takes.jsonl import encode_line
from faces import demo
from readings import a_face, a_reading

_FILE = re.compile(
    r"[\w/*-]+\.(?:jpg|png|mp4|mov|wav|jsonl|json|csv|vrm|toml)\b|\b(?:photos|faces)\b/?"
)
_LABELLED = [(who, what) for who in ("ann", "bo", "cy") for what in ("neutral", "joy")]
_SHOWN = {"joy": "joy", "smile": "joy", "wink": "wink"}


def picture(name="rest"):
    """The demo's face, which smiles or winks if the name says so."""
    shows = next((face for word, face in _SHOWN.items() if word in name), "rest")
    return cv2.resize(demo(shows), (320, 240), interpolation=cv2.INTER_AREA)


def supply(folder, text, vrm):
    """Make each file that `text` names and `folder` lacks."""
    makers = {
        **dict.fromkeys((".jpg", ".png"), _photo),
        **dict.fromkeys((".mp4", ".mov"), _video),
        ".wav": _sound,
        ".jsonl": _take,
        ".json": _vrchat_avatar,
        ".csv": _table,
        ".vrm": partial(shutil.copy, vrm),
        ".toml": partial(shutil.copy, SCENES / "installation.toml"),
        "": _album,
    }
    for name in _FILE.findall(text):
        if not (path := folder / name.replace("*", "any")).exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            makers[path.suffix](path)


def _photo(path):
    cv2.imwrite(str(path), picture(path.stem))


def _video(path):
    with av.open(path, "w") as clip:
        stream = clip.add_stream("libx264", 10, {"preset": "ultrafast"}, width=320, height=240)
        for name in ["rest"] * 4 + ["joy"] * 6:
            clip.mux(stream.encode(av.VideoFrame.from_ndarray(picture(name), "bgr24")))
        clip.mux(stream.encode())


def _sound(path):
    wavfile.write(path, 16_000, np.sin(np.arange(8000, dtype=np.float32) / 8) / 4)


def _take(path):
    path.write_bytes(b"".join(encode_line(a_reading(a_face(), time=n / 10)) for n in range(5)))


def _vrchat_avatar(path):
    jaw = {"address": "/avatar/parameters/v2/JawOpen", "type": "Float"}
    path.write_text(json.dumps({"parameters": [{"name": "v2/JawOpen", "input": jaw}]}))


def _album(folder):
    folder.mkdir(exist_ok=True)
    for who, what in _LABELLED:
        _photo(folder / f"{who}-{what}.png")


def _table(path):
    _album(path.parent)
    rows = (f"{who}-{what}.png,{who},{what}\n" for who, what in _LABELLED)
    path.write_text("file,person,label\n" + "".join(rows))
