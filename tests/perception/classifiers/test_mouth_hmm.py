from types import SimpleNamespace

import numpy as np
import pytest
from hmmlearn.hmm import GaussianHMM

from perception.classifiers.hmm import STATES, MouthHmm, log_emissions, viterbi_step
from perception.resources import parameters
from workshop.fitting.hmm import fit_left_to_right, join_transitions

FIRSTS = np.cumsum([0, *STATES.values()])[:-1]


def test_continuous_decoding_ends_where_hmmlearns_viterbi_does():
    rng = np.random.default_rng(0)
    part = np.array([[0.7, 0.3, 0], [0, 0.8, 0.2], [0, 0, 1]])
    roots = np.tril(rng.normal(0, 0.4, (6, 3, 3)), -1) + rng.uniform(0.5, 1.5, (6, 1, 1)) * np.eye(
        3
    )
    reference = GaussianHMM(6, "full")
    reference.startprob_, reference.transmat_ = (
        np.full(6, 1 / 6),
        join_transitions([part, part], [0.3, 0.4]),
    )
    reference.means_, reference.covars_ = rng.normal(size=(6, 3)), roots @ roots.mT
    reference.n_features = 3
    frames, _ = reference.sample(80, random_state=0)

    model = {"means": reference.means_, "whitening": np.linalg.inv(roots)}
    transitions = np.log(reference.transmat_ + 1e-300)
    paths = log_emissions(frames[0], model)
    for count in range(2, len(frames)):
        paths = viterbi_step(paths, transitions, log_emissions(frames[count - 1], model))
        assert paths.argmax() == reference.decode(frames[:count])[1][-1]


def test_training_finds_the_stages_of_a_sequence():
    rng = np.random.default_rng(0)
    stages = np.array([[0, 0], [4, 0], [4, 4]])
    held = [np.repeat(stages, rng.integers(3, 9, 3), axis=0) for _ in range(40)]
    model = fit_left_to_right([rng.normal(each, 0.3) for each in held], 3)
    np.testing.assert_allclose(model.means_, stages, atol=0.15)
    assert not np.tril(model.transmat_, -1).any()


def test_the_shipped_models_run_left_to_right():
    allowed = np.eye(19, dtype=bool) | np.eye(19, k=1, dtype=bool)
    allowed[np.ix_(FIRSTS - 1, FIRSTS)] = True
    for transitions in np.exp(parameters("hmm")["log_transitions"]):
        np.testing.assert_allclose(transitions.sum(axis=1), 1, 1e-5)
        assert np.array_equal(transitions > 0, allowed)


@pytest.mark.parametrize("rate", [10, 30, 120])
def test_any_shape_can_follow_any_other_at_any_rate(rate):
    usual = dict(zip(STATES, parameters("hmm")["means"][1][FIRSTS], strict=True))
    decode = MouthHmm()
    for shape in (each for one in STATES for other in STATES for each in (one, other)):
        cues = SimpleNamespace(mouth=usual[shape], personal=True)
        assert [decode(cues, 1 / rate) for _ in range(rate // 2)][-1] == shape
