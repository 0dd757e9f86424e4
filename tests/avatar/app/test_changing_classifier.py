import pytest

from avatar.app.arguments import parse_arguments
from avatar.app.perceiving import Reader
from avatar.sources.frame import Frame
from faces import demo
from perception import read_photo
from perception.names import CLASSIFIERS


@pytest.mark.parametrize("still", [False, True])
def test_each_classifier_comes_in_turn_and_is_named(still):
    options = parse_arguments(["mirror", "--valence", "ghanem", "--mouth", "hmm"])
    reader, picture = Reader(options, still=still), demo("sadness")
    reader.prepare(Frame(picture, 0))
    for number, name in enumerate([*CLASSIFIERS[1:], CLASSIFIERS[0]]):
        reader.ask_for_next_classifier()
        face = reader.read(Frame(picture, number / 30)).faces[0]
        assert reader.news.get_nowait() == f"Classifier: {name}"
        if still:
            expected = read_photo(picture, None, name, valence="ghanem", mouth="hmm")[0]
            assert face.emotion_scores == expected.emotion_scores
            assert (face.valence, face.mouth) == (expected.valence, expected.mouth)
        else:
            assert reader._perceiver.classifier == name
            assert (reader._perceiver.valence, reader._perceiver.mouth) == ("ghanem", "hmm")
