import numpy as np
import pytest

from starbeat.training.folds import assign_folds
from starbeat.training.scores import compute_scores


def test_metrics_of_a_small_case():
    scores = compute_scores(list("aaaabbbc"), [*"aaabbb", "unknown", "a"], "abc")
    assert scores.confusion.tolist() == [[3, 1, 0, 0], [0, 2, 0, 1], [1, 0, 0, 0], [0, 0, 0, 0]]
    assert scores.accuracy == 5 / 8
    assert np.allclose(scores.precision, [3 / 4, 2 / 3, np.nan, 0], equal_nan=True)
    assert np.allclose(scores.recall[:3], [3 / 4, 2 / 3, 0])
    assert np.allclose(scores.false_alarm_rate[:3], [1 / 4, 1 / 5, 0])
    assert scores.macro_f1(min_support=2) == pytest.approx((3 / 4 + 2 / 3) / 2)


def test_metrics_match_scikit_learn():
    metrics = pytest.importorskip("sklearn.metrics")
    truth, predicted = np.random.default_rng(0).integers(4, size=(2, 200))
    scores = compute_scores(truth, predicted, "abcd")
    expected = metrics.precision_recall_fscore_support(truth, predicted)
    assert np.allclose([scores.precision, scores.recall, scores.f1, scores.support], expected)


def test_folds_keep_stars_whole_and_share_classes_evenly():
    stars = np.random.default_rng(0).permutation(np.repeat(np.arange(100), 3))
    labels = np.where(stars < 10, "rare", "common")
    fold = assign_folds(stars, labels, 5, seed=3)
    assert all(len(set(fold[stars == star])) == 1 for star in range(100))
    assert np.bincount(fold[labels == "rare"]).tolist() == [6] * 5
    assert not np.array_equal(fold, assign_folds(stars, labels, 5, seed=4))
