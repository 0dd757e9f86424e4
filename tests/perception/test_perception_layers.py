import ast
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest

from perception import BLENDSHAPES, Box, Gaze, Head, Perceiver, names, perceiver
from perception.classifiers.base import FaceLabels
from perception.crop import SquareCrop
from perception.features.motion import FaceMotion
from perception.tracking.base import FaceObservation, FaceObserver
from programs import ROOT

LAYERS = (
    "native", "names", "apertures", "visemes", "quaternions", "smoothing",
    "reading", "checks", "resources", "landmarks", "geometry", "hand_model", "crop", "zones",
    "methods", "thumbnail", "litert", "detection", "estimator", "talking", "spectrum", "listener",
    "profile", "features", "classifiers", "tracking", "liveness", "events", "identity", "hands",
    "articulation", "speaker", "emotion_gate", "fusion",
    "perceiver", "photo", "shapes", "refitting",
)  # fmt: skip


def imports_of(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom) and node.module.partition(".")[0] == "perception":
            yield from (f"{node.module}.{alias.name}".split(".")[1:] for alias in node.names)


def test_each_layer_imports_only_earlier_ones_and_only_photo_knows_a_tracker():
    package = ROOT / "perception"
    for path in set(package.rglob("*.py")) - {package / "__init__.py"}:
        own = list(path.relative_to(package).with_suffix("").parts)
        for other in imports_of(path):
            assert LAYERS.index(other[0]) <= LAYERS.index(own[0]), path
            if other[0] == "tracking" and other[1] != "base":
                assert own[:2] in (other[:2], ["photo"]), path


def test_the_package_and_its_names_load_no_library():
    code = "import sys, perception.names; print(*{'numpy', 'cv2', 'msgspec'} & sys.modules.keys())"
    assert not subprocess.check_output([sys.executable, "-c", code], cwd=ROOT).strip()


class FixedObserver(FaceObserver):
    """A tracker that always has one face in the same place."""

    def __init__(self, methods):
        pass

    @staticmethod
    def new_tracker(max_faces):
        detection = SimpleNamespace(track_id=0, crop=SquareCrop(50 + 50j, 60))
        return SimpleNamespace(update=lambda image, elapsed: [detection])

    def observe(self, image, detection, elapsed, stable):
        head, weights = Head(0, 0, 0, (0, 0, -1)), np.zeros(len(BLENDSHAPES), np.float32)
        motion = FaceMotion(np.zeros((0, 3)), Box(30, 30, 40, 40), head, Gaze(0, 0), weights)
        return FaceObservation(motion, FaceLabels.neutral())

    select = interrupt = take_neutral = lambda *_: None


@pytest.mark.parametrize("liveness", ["assumed", "off"])
def test_a_new_tracker_is_one_class_and_one_row(monkeypatch, liveness):
    monkeypatch.setitem(names.OBSERVERS, "fixed", f"{__name__}:FixedObserver")
    monkeypatch.setattr(perceiver, "TRACKERS", tuple(names.OBSERVERS))
    reader = Perceiver("fixed", liveness=liveness)
    image = np.random.default_rng(0).integers(256, size=(100, 100, 3), dtype=np.uint8)
    readings = [reader.process(image, frame / 30) for frame in range(10)]
    assert [face.box for face in readings[-1].faces] == [(30, 30, 40, 40)]
    assert [event.kind for reading in readings for event in reading.events] == ["enter"]
    assert reader.take_neutral()
    assert (reader.profile(), reader.measurement()) == (None, None)
