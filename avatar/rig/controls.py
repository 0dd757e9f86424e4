"""A character's face controls, found under the names that modelling programs give to shapes."""

import math
import re
from collections import defaultdict
from functools import lru_cache
from typing import Final

import numpy as np

from avatar.rig.character import Character
from avatar.rig.expressions import Expression, MorphBind
from perception.names import BLENDSHAPES

_VISEME_PREFIX: Final = "(vrcv?|aavi[0-9]+|viseme|vowel|v|.*fclmth|mouth)?"
_EMOTION_PREFIX: Final = "(.*fclall)?"
_PRESET_PATTERNS: Final = {
    "aa": f"{_VISEME_PREFIX}(aa?|ah)|mouthopen|あ",
    "ih": f"{_VISEME_PREFIX}(ih?)|い",
    "ou": f"{_VISEME_PREFIX}(ou|oo|uu?)|う",
    "ee": f"{_VISEME_PREFIX}(ee?)|え",
    "oh": f"{_VISEME_PREFIX}(oh?)|お",
    "pp": f"{_VISEME_PREFIX}(pp|mbp|bmp|pbm)|vexplosive|ん",
    "ff": f"{_VISEME_PREFIX}(ff|fv)|vdentallip",
    "th": f"{_VISEME_PREFIX}th",
    "dd": f"{_VISEME_PREFIX}(dd|tdn|tldn)",
    "kk": f"{_VISEME_PREFIX}(kk|kg|kghng)",
    "ch": f"{_VISEME_PREFIX}(ch|chj|chsh)|vaffricate",
    "ss": f"{_VISEME_PREFIX}(ss|sz)",
    "nn": f"{_VISEME_PREFIX}nn|visemel",
    "rr": f"{_VISEME_PREFIX}rr|visemer",
    "blink": "(vrc|eyes?)?blink|(.*fcl)?eyes?closed?|closeeyes|まばたき",
    "blinkLeft": "((vrc)?blink|wink|(.*fcl)?eyeclosed?)(l|left)|ウィンク",
    "blinkRight": "((vrc)?blink|wink|(.*fcl)?eyeclosed?)(r|right)|ウィンク右",
    "lookLeft": "(eyes)?(look|gaze)left",
    "lookRight": "(eyes)?(look|gaze)right",
    "lookDown": "(eyes)?(look|gaze)down",
    "lookUp": "(eyes)?(look|gaze)up",
    "happy": f"{_EMOTION_PREFIX}(happy|joy)|笑い",
    "angry": f"{_EMOTION_PREFIX}(angry|anger)|怒り",
    "sad": f"{_EMOTION_PREFIX}(sad|sadness|sorrow)|困る",
    "relaxed": f"{_EMOTION_PREFIX}(relaxed|fun)|(mouth)?smile|にっこり",
    "surprised": f"{_EMOTION_PREFIX}surprised?|びっくり",
    "fear": "fear|scared",
    "disgust": "disgust(ed)?",
}
_PRESET: Final = re.compile(
    "|".join(f"(?P<{name}>{words})" for name, words in _PRESET_PATTERNS.items())
)
_MAX_NAME_LENGTH: Final = 100
_SYNONYMS: Final = {
    "mouthSmile": ("smile", "mouthcornerpull"),
    "mouthFrown": ("mouthcornerdepress",),
    "browDown": ("browdrop", "browlower"),
    "browOuterUp": ("browraise", "browraiseouter"),
    "browInnerUp": ("browraiseinner", "browraisein"),
    "eyeWide": ("eyewiden",),
    "cheekSquint": ("cheekraise",),
    "mouthUpperUp": ("mouthupupper", "upperlipraise", "mouthupperlipraise"),
    "mouthLowerDown": ("mouthdownlower", "mouthlowerlipdepress"),
    "mouthPucker": ("kiss",),
}
"""What Character Creator, MetaHuman and rigs after FACS call ARKit's shapes, without the side."""
_RHUBARB: Final = dict(
    zip("ABCDEFGH", ("pp", "ih", "ee", "aa", "oh", "ou", "ff", "nn"), strict=True)
)
"""Rhubarb Lip Sync letters its mouth shapes. G and H are optional."""
_AZURE: Final = {
    "aa": "2", "ee": "4", "ih": "6", "ou": "7", "oh": "8", "rr": "13", "nn": "14", "ss": "15",
    "ch": "16", "th": "17", "ff": "18", "dd": "19", "kk": "20", "pp": "21",
}  # fmt: skip
"""Azure Speech numbers its visemes from 0 to 21."""
_MIN_REACH: Final = 0.002
"""In heights of the head: half a millimetre, or about a pixel of a portrait at 720p."""

STANDARD_CONTROLS: Final = (*BLENDSHAPES, *_PRESET_PATTERNS)
"""The names by which Mien drives a face: ARKit's shapes, VRM 1.0's presets and the consonants."""


def _arkit_aliases() -> dict[str, tuple[str, str]]:
    aliases = {}
    for name in BLENDSHAPES:
        stem = name.removesuffix("Left").removesuffix("Right")
        own_side = name.removeprefix(stem).lower()
        for word in (stem.lower(), *_SYNONYMS.get(stem, ())):
            if not own_side:
                aliases[word] = (name, "")
            is_split = name in ("browInnerUp", "cheekPuff")
            for side in ("left", "right") if is_split else filter(None, [own_side]):
                for form in (word + side, word + side[0], side + word, side[0] + word):
                    aliases[form] = (name, side if is_split else "")
    return aliases


_ARKIT_ALIASES: Final = _arkit_aliases()


@lru_cache(maxsize=4096)
def canonical_name(name: str) -> tuple[str, str] | None:
    """The ARKit shape or VRM 1.0 preset that a name stands for, and which half of it, if any.

    Case, separators and an exporter's prefix do not matter. Some rigs split in two a shape that
    ARKit has whole, such as `cheekPuff_L`.
    """
    name = name[-_MAX_NAME_LENGTH:].lower()
    words = re.findall(r"[^\W_]+", name)
    for start in range(len(words)):
        if found := _ARKIT_ALIASES.get("".join(words[start:])):
            # `eye_smile_L` is no smile of the mouth.
            is_upper = not {"eye", "eyes", "brow"}.isdisjoint(words[:start][-1:])
            return None if is_upper and found[0].startswith("mouth") else found
    # A preset's name is too short to look for after any prefix: `brow_angry` is not `angry`.
    pieces = re.sub(r"[^\w.]|_", "", name).split(".")
    for start in range(len(pieces)):
        if (match := _PRESET.fullmatch("".join(pieces[start:]))) and match.lastgroup:
            return match.lastgroup, ""
    return None


def find_controls(character: Character) -> dict[str, Expression]:
    """What moves its face: expressions and targets, by their own names and by the standard ones.

    An assigned control wins over an expression that the author set up, and that over a target that
    only has a likely name. One that moves nothing is left out.
    """
    return {
        name: control
        for name, control in (named_controls(character) | dict(character.assigned)).items()
        if has_effect(character, control)
    }


def own_controls(character: Character) -> dict[str, Expression]:
    """Its expressions and targets, under only the names that the file gives them."""
    working = {n: each for n, each in character.expressions.items() if has_effect(character, each)}
    return _targets(character) | working


def named_controls(character: Character) -> dict[str, Expression]:
    """The controls that the file's names promise, whether or not they move anything."""
    targets = _targets(character)

    def rank(name: str) -> tuple[bool, float]:
        """Of two names for a shape, the standard one if it works, or the one that moves more."""
        reach = max(_reach(character, bind) for bind in targets[name].morphs)
        return not (_is_standard(name) and reach > _MIN_REACH), -reach

    likely: dict[str, dict[tuple[int, str], MorphBind]] = defaultdict(dict)
    for name in sorted(targets, key=rank):
        if found := canonical_name(name):
            for bind in targets[name].morphs:
                likely[found[0]].setdefault((bind.node, found[1]), bind)
    controls = targets | {name: Expression(tuple(each.values())) for name, each in likely.items()}
    if targets.keys() >= set("ABCDEF") and targets.keys().isdisjoint("IUO"):
        controls |= {_RHUBARB[letter]: targets[letter] for letter in _RHUBARB if letter in targets}
    if any(_has_azure_visemes(part.morphs.names) for part in character.parts):
        controls = {viseme: targets[number] for viseme, number in _AZURE.items()} | controls
    for name in sorted(character.expressions, key=_is_standard):
        expression = character.expressions[name]
        canonical, half = canonical_name(name) or (name, "")
        if has_effect(character, expression):
            controls[name] = controls[name if half else canonical] = expression
        elif expression.morphs:
            controls.setdefault(canonical, expression)
    return controls


def has_effect(character: Character, expression: Expression) -> bool:
    """Whether it changes anything that can be seen."""
    reach = max((_reach(character, bind) for bind in expression.morphs), default=0)
    return bool(expression.materials) or reach > _MIN_REACH


def moves_bone(character: Character, expression: Expression, bone: str) -> bool:
    """Whether it moves the surface that a bone carries, as a gaze must move the eyeballs."""
    carries = character.skeleton.subtree([character.skeleton.bones[bone]])
    carried = np.concatenate([carries[p.skin.nodes[p.skin.joints[:, 0]]] for p in character.parts])
    distances = np.abs(character.displacement(expression)).max(axis=1)
    return not carried.any() or bool(distances[carried].max() > 0.1 * distances.max())


def _has_azure_visemes(names: tuple[str, ...]) -> bool:
    """Targets with no names go by number too, so there must be a name beside the numbers."""
    return len(names) > 22 and set(filter(str.isdigit, names)) == set(map(str, range(22)))


def _targets(character: Character) -> dict[str, Expression]:
    """Each target's name, with the targets of that name in every mesh."""
    binds: dict[str, list[MorphBind]] = defaultdict(list)
    for node, names in {part.node: part.morphs.names for part in character.parts}.items():
        for target, name in enumerate(names):
            binds[name].append(MorphBind(node, target, 1.0))
    return {name: Expression(tuple(found)) for name, found in binds.items()}


def _reach(character: Character, bind: MorphBind) -> float:
    """How far it moves a vertex, in heights of the head."""
    if not character.reach:
        # It was made in code, and not read from a file.
        return math.inf
    reach = character.reach.get(bind.node, ())
    if bind.target >= len(reach) or not bind.weight:
        return 0.0
    height = float(character.head_bounds[1, 1] - character.head_bounds[0, 1])
    return abs(bind.weight) * float(reach[bind.target]) / max(height, 1e-30)


def _is_standard(name: str) -> bool:
    return canonical_name(name) == (name, "")
