"""The many ways in which modelling programs spell the same face shape."""

import re
from typing import Final

from perception.names import BLENDSHAPES

_VISEME: Final = "(vrcv?|viseme|v|.*fclmth|mouth)?"
_MOOD: Final = "(.*fclall)?"
_PRESETS: Final = {
    "aa": f"{_VISEME}(aa?|ah)|mouthopen|あ",
    "ih": f"{_VISEME}(ih?)|い",
    "ou": f"{_VISEME}(ou|uu?)|う",
    "ee": f"{_VISEME}(ee?)|え",
    "oh": f"{_VISEME}(oh?)|お",
    "blink": "(vrc|eyes?)?blink|(.*fcl)?eyes?closed?|まばたき",
    "blinkLeft": "((vrc)?blink|wink|(.*fcl)?eyeclosed?)(l|left)|ウィンク",
    "blinkRight": "((vrc)?blink|wink|(.*fcl)?eyeclosed?)(r|right)|ウィンク右",
    "lookLeft": "(eyes)?lookleft",
    "lookRight": "(eyes)?lookright",
    "lookDown": "(eyes)?lookdown",
    "lookUp": "(eyes)?lookup",
    "happy": f"{_MOOD}(happy|joy)",
    "angry": f"{_MOOD}(angry|anger)",
    "sad": f"{_MOOD}(sad|sadness|sorrow)",
    "relaxed": f"{_MOOD}(relaxed|fun)|(mouth)?smile",
    "surprised": f"{_MOOD}surprised?",
    "fear": "fear|scared",
    "disgust": "disgust(ed)?",
}
_PRESET: Final = re.compile("|".join(f"(?P<{name}>{words})" for name, words in _PRESETS.items()))
_LONGEST_NAME: Final = 100


def _arkit_spellings() -> dict[str, tuple[str, str]]:
    spellings = {name.lower(): (name, "") for name in BLENDSHAPES}
    for name in BLENDSHAPES:
        for side in ("left", "right"):
            stem = name.lower().removesuffix(side)
            if stem != name.lower() or name in ("browInnerUp", "cheekPuff"):
                half = side if stem == name.lower() else ""
                for form in (stem + side, stem + side[0], side + stem, side[0] + stem):
                    spellings[form] = (name, half)
    return spellings


_ARKIT: Final = _arkit_spellings()


def meaning(name: str) -> tuple[str, str] | None:
    """The ARKit shape or VRM 1.0 preset that a name stands for, and which half of it, if any.

    Case, separators and an exporter's prefix do not matter. Some rigs split in two a shape that
    ARKit has whole, such as `cheekPuff_L`.
    """
    name = name[-_LONGEST_NAME:].lower()
    words = re.findall(r"[^\W_]+", name)
    for start in range(len(words)):
        if found := _ARKIT.get("".join(words[start:])):
            return found
    # A preset's name is too short to look for after any prefix: `brow_angry` is not `angry`.
    pieces = re.sub(r"[^\w.]|_", "", name).split(".")
    for start in range(len(pieces)):
        if (match := _PRESET.fullmatch("".join(pieces[start:]))) and match.lastgroup:
            return match.lastgroup, ""
    return None
