"""The evidence for the speech class that no single frame holds: a mouth that keeps moving."""

from perception.features.cues import Cues
from perception.features.talking import Talking
from perception.reading import Floats


class Speech:
    """Follows one face. It gives 0 for a photo or a held face, and 1 for steady talk."""

    def __init__(self) -> None:
        self._talking = Talking()

    def __call__(self, cues: Cues, elapsed: float) -> float:
        return self.hear(cues.estimate.weights, elapsed)

    def hear(self, weights: Floats, elapsed: float) -> float:
        """The same from blendshape weights alone."""
        # The onset of an expression looks partly like talk. Cubing keeps it from delaying a code.
        return self._talking(weights, elapsed) ** 3
