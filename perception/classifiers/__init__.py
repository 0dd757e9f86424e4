"""Naming what a face shows: its emotion, valence and mouth shape.

A method is a class. Each face gets an instance of its own, which is called for every frame with
that frame's `Cues` and its duration in seconds; a photo's is 0. These tables name the classes, so
that one is imported only when it is chosen.
"""

from typing import Final

EMOTION_METHODS: Final = {
    "default": "default:DefaultEmotion",
    "rules": "rules:Rules",
    "bayes": "bayes:GaussianBayes",
    "cauchy": "cauchy:CauchyBayes",
    "tan": "tan:TreeAugmentedBayes",
}
"""Each returns an `Emotion`, and every emotion's probability by name."""

VALENCE_METHODS: Final = {
    "default": "default:DefaultValence",
    "ghanem": "ghanem:Ghanem",
}
"""Each returns a `Valence`."""

MOUTH_METHODS: Final = {
    "default": "default:DefaultMouth",
    "hmm": "hmm:MouthModels",
}
"""Each returns a `Mouth`."""
