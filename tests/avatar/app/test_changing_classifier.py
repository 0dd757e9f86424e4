import pytest

from avatar.cli.parser import parse_arguments
from avatar.runtime.reader import FrameReader
from avatar.scene.editing import changed
from avatar.scene.options import tracking_of
from avatar.sources.frame import Frame
from faces import demo
from perception import read_photo
from perception.names import CLASSIFIERS


@pytest.mark.parametrize("still", [False, True])
def test_each_classifier_can_take_over_in_mid_run(still):
    options = parse_arguments(["mirror", "--valence", "ghanem", "--mouth", "hmm"])
    tracking = tracking_of(options)
    reader, picture = FrameReader(tracking, still=still), demo("sadness")
    reader.prepare(Frame(picture, 0))
    for number, name in enumerate([*CLASSIFIERS[1:], CLASSIFIERS[0]]):
        reader.configure(changed(tracking, classifier=name), still=still, live=False)
        face = reader.read(Frame(picture, number / 30)).faces[0]
        if still:
            expected = read_photo(picture, None, name, valence="ghanem", mouth="hmm")[0]
            assert face.emotion_scores == expected.emotion_scores
            assert (face.valence, face.mouth) == (expected.valence, expected.mouth)
        else:
            assert reader._perceiver.classifier == name
            assert (reader._perceiver.valence, reader._perceiver.mouth) == ("ghanem", "hmm")
