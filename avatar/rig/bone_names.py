"""Reading which bone a node's name stands for, whatever an exporter has put around it."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise
from typing import Final, NamedTuple

DIGITS: Final = (
    ("ThumbMetacarpal", "ThumbProximal", "ThumbDistal"),
    *(
        (f"{finger}Proximal", f"{finger}Intermediate", f"{finger}Distal")
        for finger in ("Index", "Middle", "Ring", "Little")
    ),
)
"""Each digit's bones from the palm out, thumb first. These names take a side in front."""
TWISTS: Final = {
    limb: tuple(f"{limb}Twist{number}" for number in ("", 2, 3, 4))
    for limb in ("UpperArm", "LowerArm")
}
"""The twist bones that each half of an arm may have. VRM has no names for these."""
_LIMB: Final = ("Shoulder", "UpperArm", "LowerArm", "Hand")
ARM_BONES: Final = tuple(
    side + bone
    for group in (_LIMB, *DIGITS, *TWISTS.values())
    for side in ("left", "right")
    for bone in group
)
BONES: Final = ("head", "neck", "chest", "jaw", "leftEye", "rightEye", *ARM_BONES)
"""The bones that Mien moves, under their VRM 1.0 names."""

_PATTERNS: Final = {
    "head": "head|kopf|tete|cabeza|cabeca|testa|golova|голова|atama|頭|头|头部|머리",
    "neck": "neck|hals|cou|cuello|pescoco|collo|шея|kubi|首|脖子|颈|목",
    "chest": "(upper)?chest|brust|pecho|peito|上半身|胸|가슴",
    "jaw": "(lower)?jaw(root)?|kiefer|machoire|mandibula|челюсть|あご|顎|下巴|턱",
    "Eye": "(face)?eye(ball)?|auge|oeil|ojo|olho|occhio|глаз|目|眼|눈",
    "UpperArm": "(up|upper)?arm|oberarm|bras|brazo|braco|braccio|腕|上臂",
    "LowerArm": "(fore|low|lower)arm|elbow|unterarm|avantbras|antebrazo|antebraco|ひじ|前臂",
}
# Within an arm, a part of a name is enough.
_ARM_WORDS: Final = {
    "twist": r"twist|\broll|捩",
    "metacarpal": "metacarpal|palm",
    "Shoulder": "shoulder",
    "Elbow": "elbow",
    "Thumb": "thumb|daumen|pouce|pulgar|親指|拇指",
    "Index": "index|forefinger|pointer|zeige|indice|人差?し?指|食指",
    "Middle": "mid|mittel|majeur|medio|中指",
    "Ring": r"\bring|annulaire|anular|薬指|无名指",
    "Little": "little|pink[yi]|small|klein|auriculaire|menique|小指",
    "Hand": r"hand|wrist|\bmain\b|\bmano\b|手首|手腕",
}
_SIDES: Final = {
    "left": "l|lt|left|links|gauche|izq|izquierd[oa]|左",
    "right": "r|rt|right|rechts|droite?|der|derech[oa]|右",
}
_NOISE: Final = "mixamorig|bip|bone|joint|jnt|def|adj|cc|base|[bcjmx]"
_MAX_NAME_LENGTH: Final = 100


class NameMatch(NamedTuple):
    """A node whose name holds a bone's, and how many other words that name has."""

    bone: str
    node: int
    other_words: int


def match_names(names: Sequence[str], joints: Collection[int]) -> Iterator[NameMatch]:
    """Every node that may be a bone. A word that most `joints` have is a prefix or a suffix."""
    words = [_words(name) for name in names]
    counts = Counter(word for joint in joints for word in set(words[joint]))
    affixes = {word for word, count in counts.items() if count > max(3, 0.8 * len(joints))}
    for node, own in enumerate(words):
        sides = {word: side for word in own for side in _SIDES if re.fullmatch(_SIDES[side], word)}
        side = next(iter(sides.values()), "")
        rest = [w for w in own if not (w in sides or w in affixes or re.fullmatch(_NOISE, w))]
        # Two words first, since `fore arm` is not an `arm`.
        phrases = [(2, a + b) for a, b in pairwise(rest)]
        for length, phrase in [*phrases, *((1, word) for word in rest)]:
            if (match := _BONE.fullmatch(phrase)) and match.lastgroup:
                if (bone := side + match.lastgroup) in BONES:
                    yield NameMatch(bone, node, len(rest) - length)
                break


def arm_words(name: str) -> list[str]:
    """What the name of a node within an arm speaks of, such as a twist, a digit or the hand."""
    text = " ".join(_words(name))
    return [kind for kind, words in _ARM_WORDS.items() if re.search(words, text)]


def _plain(text: str) -> str:
    """Without accents, and with full-width letters as ordinary ones."""
    apart = unicodedata.normalize("NFKD", text)
    return unicodedata.normalize("NFC", re.sub("[\u0300-\u036f]", "", apart))


_BONE: Final = re.compile("|".join(f"(?P<{b}>{words})" for b, words in _PATTERNS.items()))


def _words(name: str) -> list[str]:
    # FBX spells a full stop as FBXASC046.
    name = re.sub("FBXASC[0-9]{3}", " ", _plain(name[-_MAX_NAME_LENGTH:]))
    spaced = re.sub(
        "(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])|(?<=[左右])|(?=[左右])", " ", name
    )
    spaced = re.sub("^(left|right)", r"\1 ", spaced.lower())
    return re.findall(r"[^\W\d_]+", spaced)
