"""A character's face controls, found under the names that modelling programs give to shapes."""

import re
from collections import defaultdict
from typing import Final

from avatar.rig.character import Character
from avatar.rig.expressions import Expression, MorphBind
from perception.names import BLENDSHAPES

_VISEME_PREFIX: Final = "(vrcv?|viseme|v|.*fclmth|mouth)?"
_EMOTION_PREFIX: Final = "(.*fclall)?"
_PRESET_PATTERNS: Final = {
    "aa": f"{_VISEME_PREFIX}(aa?|ah)|mouthopen|あ",
    "ih": f"{_VISEME_PREFIX}(ih?)|い",
    "ou": f"{_VISEME_PREFIX}(ou|uu?)|う",
    "ee": f"{_VISEME_PREFIX}(ee?)|え",
    "oh": f"{_VISEME_PREFIX}(oh?)|お",
    "blink": "(vrc|eyes?)?blink|(.*fcl)?eyes?closed?|まばたき",
    "blinkLeft": "((vrc)?blink|wink|(.*fcl)?eyeclosed?)(l|left)|ウィンク",
    "blinkRight": "((vrc)?blink|wink|(.*fcl)?eyeclosed?)(r|right)|ウィンク右",
    "lookLeft": "(eyes)?lookleft",
    "lookRight": "(eyes)?lookright",
    "lookDown": "(eyes)?lookdown",
    "lookUp": "(eyes)?lookup",
    "happy": f"{_EMOTION_PREFIX}(happy|joy)",
    "angry": f"{_EMOTION_PREFIX}(angry|anger)",
    "sad": f"{_EMOTION_PREFIX}(sad|sadness|sorrow)",
    "relaxed": f"{_EMOTION_PREFIX}(relaxed|fun)|(mouth)?smile",
    "surprised": f"{_EMOTION_PREFIX}surprised?",
    "fear": "fear|scared",
    "disgust": "disgust(ed)?",
}
_PRESET: Final = re.compile(
    "|".join(f"(?P<{name}>{words})" for name, words in _PRESET_PATTERNS.items())
)
_MAX_NAME_LENGTH: Final = 100


def _arkit_aliases() -> dict[str, tuple[str, str]]:
    aliases = {name.lower(): (name, "") for name in BLENDSHAPES}
    for name in BLENDSHAPES:
        for side in ("left", "right"):
            stem = name.lower().removesuffix(side)
            if stem != name.lower() or name in ("browInnerUp", "cheekPuff"):
                half = side if stem == name.lower() else ""
                for form in (stem + side, stem + side[0], side + stem, side[0] + stem):
                    aliases[form] = (name, half)
    return aliases


_ARKIT_ALIASES: Final = _arkit_aliases()


def canonical_name(name: str) -> tuple[str, str] | None:
    """The ARKit shape or VRM 1.0 preset that a name stands for, and which half of it, if any.

    Case, separators and an exporter's prefix do not matter. Some rigs split in two a shape that
    ARKit has whole, such as `cheekPuff_L`.
    """
    name = name[-_MAX_NAME_LENGTH:].lower()
    words = re.findall(r"[^\W_]+", name)
    for start in range(len(words)):
        if found := _ARKIT_ALIASES.get("".join(words[start:])):
            return found
    # A preset's name is too short to look for after any prefix: `brow_angry` is not `angry`.
    pieces = re.sub(r"[^\w.]|_", "", name).split(".")
    for start in range(len(pieces)):
        if (match := _PRESET.fullmatch("".join(pieces[start:]))) and match.lastgroup:
            return match.lastgroup, ""
    return None


def find_controls(character: Character) -> dict[str, Expression]:
    """Its expressions and morph targets, by their own names and by ARKit's and VRM 1.0's.

    An expression that the author set up wins over a target that only has a likely name.
    """
    binds: dict[str, dict[tuple[int, str], MorphBind]] = defaultdict(dict)
    for node, names in {part.node: part.morphs.names for part in character.parts}.items():
        targets = sorted(enumerate(names), key=lambda target: not _is_standard(target[1]))
        for target, name in targets:
            for canonical, half in ((name, ""), canonical_name(name) or (name, "")):
                binds[canonical].setdefault((node, half), MorphBind(node, target, 1.0))
    controls = {name: Expression(tuple(found.values())) for name, found in binds.items()}
    for name in sorted(character.expressions, key=_is_standard):
        expression = character.expressions[name]
        if expression.morphs or expression.materials:
            canonical, half = canonical_name(name) or (name, "")
            controls[name] = controls[name if half else canonical] = expression
    return controls


def _is_standard(name: str) -> bool:
    return canonical_name(name) == (name, "")
