"""The names and codes that readings use, and the tables of trackers and classifiers.

Each name compares equal to its plain string. The module imports no library, so that a command line
can list its choices at no cost.
"""

import unicodedata
from enum import StrEnum
from typing import Final, Self


class _Coded(StrEnum):
    @property
    def code(self) -> int:
        """The number that stands for this name on the wire: its place in the list, from 1."""
        return list(type(self)).index(self) + 1


class Emotion(_Coded):
    """The six basic expressions and neutral, in the order of Hupont's codes (1 to 7)."""

    JOY = "joy"
    SURPRISE = "surprise"
    DISGUST = "disgust"
    ANGER = "anger"
    SADNESS = "sadness"
    FEAR = "fear"
    NEUTRAL = "neutral"


EXPRESSIVE: Final = tuple(each for each in Emotion if each is not Emotion.NEUTRAL)
FIRST_OWN_CODE: Final = len(Emotion) + 1
MOST_OWN: Final = 8
"""How many expressions of their own a person can have at once."""


class OwnExpression(str):
    """An expression that one person has named and taught, with a `code` from 8 up.

    A name starts with a letter and has no spaces or punctuation, so that it is never a formula in
    a spreadsheet or a pattern in OSC. Any other raises ValueError.
    """

    code: int

    def __new__(cls, name: str, code: int = FIRST_OWN_CODE) -> Self:
        # The vowel signs of Indic scripts and the like are marks.
        valid = all(each in "_-" or unicodedata.category(each)[0] in "LMN" for each in name)
        if not (valid and name[:1].isalpha() and len(name) <= 20):
            raise ValueError(
                f"the name {name!r} must be a letter, then up to 19 letters, digits, - or _"
            )
        if name in (*Emotion, "nobody"):
            raise ValueError(f"the name {name!r} has a meaning already")
        if not FIRST_OWN_CODE <= code < 2**31:
            raise ValueError(f"{name!r} needs a code from {FIRST_OWN_CODE} up, not {code}")
        self = super().__new__(cls, name)
        self.code = code
        return self

    @property
    def value(self) -> str:
        """The plain string, as an `Emotion` has."""
        return str(self)


Expression = Emotion | OwnExpression


class Mouth(_Coded):
    """LAFTER's five mouth shapes (codes 1 to 5)."""

    NEUTRAL = "neutral"
    SMILE = "smile"
    SAD = "sad"
    OPEN = "open"
    SMILE_OPEN = "smile_open"


class HandGesture(_Coded):
    """The shapes of a hand that have a name (codes 1 to 7)."""

    NONE = "none"
    OPEN = "open"
    FIST = "fist"
    POINT = "point"
    VICTORY = "victory"
    THUMBS_UP = "thumbs_up"
    OK = "ok"


class Side(StrEnum):
    """The person's own left or right."""

    LEFT = "left"
    RIGHT = "right"

    @property
    def opposite(self) -> Side:
        return Side.RIGHT if self is Side.LEFT else Side.LEFT

    @property
    def sign(self) -> int:
        """Its direction along X, for someone who faces +Z."""
        return 1 if self is Side.LEFT else -1


DIGITS: Final = ("thumb", "index", "middle", "ring", "little")


class Valence(StrEnum):
    """Whether an expression is pleasant, after Ghanem and Caplier."""

    POSITIVE = "positive"
    NEGATIVE = "negative"
    NEUTRAL = "neutral"
    DOUBT = "doubt"


class EventKind(StrEnum):
    """What an event reports."""

    ENTER = "enter"
    LEAVE = "leave"
    EMOTION = "emotion"
    MOUTH = "mouth"
    NOD = "nod"
    SHAKE = "shake"
    GESTURE = "gesture"
    WAVE = "wave"


NO_FACE_CODE: Final = 0
"""The emotion code for a frame with no face. It is a state, never an event."""

# The tables name each class without importing it, so that only the chosen ones are loaded.
OBSERVERS: Final = {
    "mesh": "perception.tracking.mesh.observer:MeshObserver",
    "blobs": "perception.tracking.blobs.observer:BlobObserver",
    "wireframe": "perception.tracking.wireframe.observer:WireframeObserver",
}
"""Each tracker's `FaceObserver`."""

EMOTION_METHODS: Final = {
    "default": "perception.classifiers.default:DefaultEmotion",
    "rules": "perception.classifiers.rules:RuleClassifier",
    "bayes": "perception.classifiers.bayes:GaussianBayes",
    "cauchy": "perception.classifiers.bayes:CauchyBayes",
    "tan": "perception.classifiers.bayes:TreeAugmentedBayes",
}
"""Each returns an `Emotion`, and every emotion's probability by name."""

VALENCE_METHODS: Final = {
    "default": "perception.classifiers.default:DefaultValence",
    "ghanem": "perception.classifiers.ghanem:GhanemValence",
}
"""Each returns a `Valence`."""

MOUTH_METHODS: Final = {
    "default": "perception.classifiers.default:DefaultMouth",
    "hmm": "perception.classifiers.hmm:MouthHmm",
}
"""Each returns a `Mouth`."""

TRACKERS: Final = tuple(OBSERVERS)
CLASSIFIERS: Final = tuple(EMOTION_METHODS)
VALENCE_CLASSIFIERS: Final = tuple(VALENCE_METHODS)
MOUTH_CLASSIFIERS: Final = tuple(MOUTH_METHODS)
LIVENESS: Final = ("assumed", "required", "off")
MOST_FACES: Final = 8
MOST_HANDS: Final = 4 * MOST_FACES
"""What a take or a packet may hold: two for each face, and as many with no owner."""
MOST_SMOOTHING: Final = 4

BLENDSHAPES: Final = (
    "eyeBlinkLeft", "eyeLookDownLeft", "eyeLookInLeft", "eyeLookOutLeft", "eyeLookUpLeft",
    "eyeSquintLeft", "eyeWideLeft",
    "eyeBlinkRight", "eyeLookDownRight", "eyeLookInRight", "eyeLookOutRight", "eyeLookUpRight",
    "eyeSquintRight", "eyeWideRight",
    "jawForward", "jawLeft", "jawRight", "jawOpen",
    "mouthClose", "mouthFunnel", "mouthPucker", "mouthLeft", "mouthRight",
    "mouthSmileLeft", "mouthSmileRight", "mouthFrownLeft", "mouthFrownRight",
    "mouthDimpleLeft", "mouthDimpleRight", "mouthStretchLeft", "mouthStretchRight",
    "mouthRollLower", "mouthRollUpper", "mouthShrugLower", "mouthShrugUpper",
    "mouthPressLeft", "mouthPressRight", "mouthLowerDownLeft", "mouthLowerDownRight",
    "mouthUpperUpLeft", "mouthUpperUpRight",
    "browDownLeft", "browDownRight", "browInnerUp", "browOuterUpLeft", "browOuterUpRight",
    "cheekPuff", "cheekSquintLeft", "cheekSquintRight", "noseSneerLeft", "noseSneerRight",
    "tongueOut",
)  # fmt: skip
"""The 52 ARKit shapes, in Live Link's order. Left is the person's own left. `jawForward` cannot
be seen from the front, so it is always 0."""

HIDDEN_BY_A_HAND: Final = tuple(
    name for name in BLENDSHAPES if name.startswith(("mouth", "jaw", "tongue", "cheekPuff"))
)
"""The shapes that cannot be seen while the mouth is covered."""

BLINKS: Final = [BLENDSHAPES.index(f"eyeBlink{side}") for side in ("Left", "Right")]
"""Where the left and right blinks are in a vector of weights."""

VOWELS: Final = ("aa", "ih", "ou", "ee", "oh")
"""VRM's names for the vowels of father, see, food, bed and more."""
VISEMES: Final = (*VOWELS, "pp", "ff", "th", "dd", "kk", "ch", "ss", "nn", "rr")
"""The consonants are Oculus's: those of put, bat and mat; fat and vat; think; tip and doll; call
and gas; chair, join and she; sir and zeal; not and lot; and red."""

NOT_GAZE: Final = tuple(not name.startswith("eyeLook") for name in BLENDSHAPES)
"""A mask of the shapes that make an expression: all but the eight that give the gaze."""


def sideless(shape: str) -> str:
    """The name that a shape shares with its counterpart on the other side."""
    return shape.removesuffix("Left").removesuffix("Right")


def other_side(shape: str) -> str:
    """The shape that a mirror shows in place of this one."""
    for side, opposite in (("Left", "Right"), ("Right", "Left")):
        if shape.endswith(side):
            return shape.removesuffix(side) + opposite
    return shape
