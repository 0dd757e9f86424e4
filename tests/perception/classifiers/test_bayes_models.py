import numpy as np
import pytest
from scipy import stats
from sklearn.naive_bayes import GaussianNB

from perception.classifiers.bayes import (
    CauchyBayes,
    GaussianBayes,
    TreeAugmentedBayes,
    mutual_information,
)


def from_tree(rng, parents, slopes, centres, count=1500):
    """Samples of each class, in which every unit is linear in its parent."""
    classes = []
    for own_slopes, centre in zip(slopes, centres, strict=True):
        units = rng.normal(size=(count, len(parents)))
        for child in range(1, len(parents)):
            units[:, child] += own_slopes[child] * units[:, parents[child]]
        classes.append(units + centre)
    return np.concatenate(classes), np.repeat(range(len(classes)), count)


def edges(parents):
    return {frozenset((child, int(parent))) for child, parent in enumerate(parents) if child}


def test_gaussian_bayes_agrees_with_scikit_learn():
    rng = np.random.default_rng(0)
    labels = np.repeat(range(7), 40)
    units = rng.normal(rng.normal(size=(7, 12))[labels], rng.uniform(0.5, 2, (7, 12))[labels])
    ours = GaussianBayes.log_likelihoods(units, GaussianBayes.fit(units, labels))
    theirs = GaussianNB(var_smoothing=0).fit(units, labels).predict_joint_log_proba(units)
    np.testing.assert_allclose(ours + np.log(1 / 7), theirs)


def test_cauchy_bayes_agrees_with_scipy():
    units = stats.cauchy.rvs((1, -3), (0.2, 2), (500, 2), random_state=0)
    model = CauchyBayes.fit(units, np.zeros(500, int))
    centres, spreads = np.transpose([stats.cauchy.fit(column) for column in units.T])
    np.testing.assert_allclose([model["centres"][0], model["spreads"][0]], [centres, spreads], 1e-3)
    expected = stats.cauchy.logpdf(units, centres, spreads).sum(axis=1)
    np.testing.assert_allclose(CauchyBayes.log_likelihoods(units, model)[:, 0], expected, atol=0.01)


def test_one_wild_unit_sways_gaussian_bayes_but_not_cauchy():
    labels = np.repeat([0, 1], 300)
    units = np.random.default_rng(0).normal(3 * labels[:, None], 1, (600, 12))
    wink = np.r_[np.zeros(11), 60]
    told = [
        method.log_likelihoods(wink, method.fit(units, labels, 1)).argmax()
        for method in (GaussianBayes, CauchyBayes)
    ]
    assert told == [1, 0]


@pytest.mark.parametrize("seed", range(8))
def test_tan_recovers_a_known_tree(seed):
    rng = np.random.default_rng(seed)
    parents = [0, *(rng.integers(child) for child in range(1, 12))]
    # Slopes change sign and centres lie far apart, so a tree that ignored the class would be wrong.
    slopes = rng.uniform(0.6, 1, (3, 12)) * rng.choice([-1, 1], (3, 12))
    units, labels = from_tree(rng, parents, slopes, rng.normal(0, 8, (3, 12)))
    model = TreeAugmentedBayes.fit(units, labels)
    assert model["parents"].tolist() == parents
    np.testing.assert_allclose(model["slopes"][:, 1:], slopes[:, 1:], atol=0.1)

    order = rng.permutation(12)
    shuffled = TreeAugmentedBayes.fit(units[:, order], labels)["parents"]
    assert {frozenset(order[list(edge)]) for edge in edges(shuffled)} == edges(parents)


def test_tan_of_two_units_is_their_joint_gaussian():
    units, labels = from_tree(np.random.default_rng(0), [0, 0], [[0, 0.7]], [[1, 2]])
    joint = stats.multivariate_normal(units.mean(axis=0), np.cov(units.T, bias=True))
    ours = TreeAugmentedBayes.log_likelihoods(units, TreeAugmentedBayes.fit(units, labels))
    np.testing.assert_allclose(ours[:, 0], joint.logpdf(units), atol=1e-6)


def test_tan_tells_apart_classes_that_differ_only_in_their_dependence():
    units, labels = from_tree(np.random.default_rng(0), [0, 0], [[0, 4], [0, -4]], np.zeros((2, 2)))
    naive, tan = (
        (method.log_likelihoods(units, method.fit(units, labels)).argmax(axis=1) == labels).mean()
        for method in (GaussianBayes, TreeAugmentedBayes)
    )
    assert naive < 0.6 and tan > 0.88


def test_mutual_information_weighs_classes_by_their_priors():
    covariances = np.array([[[4, 1.2], [1.2, 1]], np.eye(2)])
    information = mutual_information(covariances, np.array([0.25, 0.75]))
    assert information[0, 1] == pytest.approx(0.25 * -0.5 * np.log(1 - 0.6**2))


@pytest.mark.parametrize("method", [GaussianBayes, CauchyBayes, TreeAugmentedBayes])
def test_one_example_a_class_is_enough_to_fit(method):
    units = np.random.default_rng(0).normal(size=(7, 12))
    likelihoods = method.log_likelihoods(units, method.fit(units, np.arange(7)))
    assert np.isfinite(likelihoods).all()
    assert likelihoods.argmax(axis=1).tolist() == list(range(7))
