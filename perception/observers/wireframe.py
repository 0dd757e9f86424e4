"""One person as the `wireframe` tracker sees them. It cannot see where the eyes point."""

from functools import partial

import numpy as np

from perception.classifiers.bayes import GaussianBayes
from perception.classifiers.cauchy import CauchyBayes
from perception.classifiers.jury import Methods, Verdict
from perception.classifiers.scores import EMOTIONS, named
from perception.classifiers.tan import TreeAugmentedBayes
from perception.classifiers.valence import likeliest_valence
from perception.features.motion import Motion, box_of
from perception.features.pose import Aligned, Matrix, StraightAhead, Triple, angles_of, position_of
from perception.features.smoothing import Smoother
from perception.features.units import MOTION_UNITS
from perception.names import BLENDSHAPES, HIDDEN_BY_A_HAND, Emotion, Mouth, Valence
from perception.observers.base import Observation, Observer
from perception.reading import Gaze, Head, Picture
from perception.resources import parameters
from perception.tracking.wireframe.lines import points_of, workings_of
from perception.tracking.wireframe.model import shipped_model
from perception.tracking.wireframe.readout import mouth_of, weights_of
from perception.tracking.wireframe.state import SHAPE, State, X, Y, level_of, origin_of, turn_of
from perception.tracking.wireframe.track import Sighting
from perception.tracking.wireframe.tracker import WireframeTracker

FILES = "wireframe_"
"""What the names of the classifiers' files for this tracker start with."""

_CLASSIFIERS = {
    "default": TreeAugmentedBayes,
    "bayes": GaussianBayes,
    "cauchy": CauchyBayes,
    "tan": TreeAugmentedBayes,
}
_UNCLASSIFIED = Verdict(
    Emotion.NEUTRAL,
    named([float(emotion is Emotion.NEUTRAL) for emotion in EMOTIONS]),
    Valence.NEUTRAL,
    Mouth.NEUTRAL,
)
_LEGIBLE = 0.7
_IN_VIEW = ~np.isin(BLENDSHAPES, HIDDEN_BY_A_HAND)

# The size of change that stands out from the noise in each number of a state, with the origin's
# in centimetres; then the same in the weights.
_SHAPE = SHAPE.stop - SHAPE.start
_KNEES = np.array([0.026, 0.026, 0.014, 0.1, 0.1, 0.015, *[0.1] * _SHAPE], np.float32)
_WEIGHT_KNEE = 0.08
_FACE_CALM, _HEAD_CALM = 0.12, 0.45
_CALMS = np.array([_HEAD_CALM] * SHAPE.start + [_FACE_CALM] * _SHAPE, np.float32)


class WireframeObserver(Observer[Sighting]):
    """The resting face is the tracker's, because it is what each frame is matched against."""

    _last: Sighting
    _size: tuple[int, int]

    def __init__(self, methods: Methods) -> None:
        self._state, self._weights = Smoother(_CALMS), Smoother(_FACE_CALM)
        self._ahead: StraightAhead | None = None
        self._verdict = _UNCLASSIFIED
        self.use(methods)

    @staticmethod
    def tracker(max_faces: int) -> WireframeTracker:
        # Loaded now, so that the first visitor does not wait for them.
        shipped_model(), parameters(FILES + "fit")
        return WireframeTracker(max_faces)

    @staticmethod
    def check(methods: Methods) -> None:
        for kind, name, known in (
            ("classifier", methods.classifier, _CLASSIFIERS),
            ("valence method", methods.valence, ["default"]),
            ("mouth method", methods.mouth, ["default"]),
        ):
            if name not in known:
                raise ValueError(
                    f"The wireframe tracker has no measurements for the {kind} {name!r}. "
                    f"Choose from: {', '.join(known)}; or use the mesh tracker."
                )

    def use(self, methods: Methods) -> None:
        self._classifier = _CLASSIFIERS[methods.classifier](FILES)

    def interrupt(self) -> None:
        self._state.reset()
        self._weights.reset()

    def take_neutral(self) -> None:
        self._last.take_neutral()
        turn, position = self._pose(self._last.state)
        self._ahead = StraightAhead(angles_of(turn), position)
        self.interrupt()

    def observe(
        self, picture: Picture, sighting: Sighting, elapsed: float, steady: bool
    ) -> Observation:
        self._last, self._size = sighting, (picture.shape[1], picture.shape[0])
        units = sighting.units.astype(np.float32)
        weights = weights_of(units) * sighting.legible
        if sighting.hidden:
            weights *= _IN_VIEW
        if sighting.hidden or sighting.legible < _LEGIBLE:
            self._verdict = _UNCLASSIFIED
        elif steady:
            emotion, scores = self._classifier.classify(
                units[: len(MOTION_UNITS)], weights, elapsed
            )
            valence = likeliest_valence(scores.values())
            self._verdict = Verdict(emotion, scores, valence, mouth_of(units))

        knees = _KNEES.copy()
        knees[X : Y + 1] *= abs(level_of(sighting.state))
        raw = sighting.state.astype(np.float32)
        state = self._state(raw, elapsed, knees, self.smoothing).astype(float)
        turn, position = self._ahead(*self._pose(state)) if self._ahead else self._pose(state)
        points = points_of(state)
        weights = self._weights(weights, elapsed, _WEIGHT_KNEE, self.smoothing)
        head = Head(*angles_of(turn), position)
        motion = Motion(points, box_of(points), head, Gaze(0.0, 0.0), weights)
        return Observation(motion, self._verdict, partial(workings_of, state))

    def _pose(self, state: State) -> tuple[Matrix, Triple]:
        turn = turn_of(state)
        aligned = Aligned(np.empty(0, np.float32), turn, abs(level_of(state)), origin_of(state))
        return turn, position_of(aligned, self._size)
