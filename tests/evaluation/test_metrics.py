import numpy as np
import pytest
from sklearn import metrics as reference

from gapcast.evaluation import metrics
from gapcast.evaluation.baselines import linear_fill
from gapcast.evaluation.hiding import hide_evenly


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (metrics.roc_auc, reference.roc_auc_score),
        (metrics.average_precision, reference.average_precision_score),
        (metrics.brier, reference.brier_score_loss),
        (metrics.log_loss, reference.log_loss),
    ],
)
def test_a_metric_is_scikit_learns_ties_included(ours, theirs):
    rng = np.random.default_rng(0)
    score = rng.uniform(0.1, 0.9, 500).round(1)
    truth = rng.random(500) < score
    assert ours(truth, score) == pytest.approx(theirs(truth, score))


def test_the_calibration_error_weighs_each_bin_by_its_cases():
    truth, probability = np.array([True, False, False, False]), np.array([0.95, 0.95, 0.95, 0.05])
    assert metrics.calibration_error(truth, probability) == pytest.approx(0.75 * (0.95 - 1 / 3) + 0.25 * 0.05)


def test_the_interval_score_is_the_width_plus_a_penalty_for_a_miss():
    np.testing.assert_allclose(metrics.interval_score(np.array([1.0, 3]), np.zeros(2), np.full(2, 2), 0.9), [2, 22])


def test_linear_interpolation_is_flat_at_the_ends_and_falls_back_on_an_empty_channel():
    values = np.array([[np.nan, 1, np.nan, 3], [np.nan] * 4]).T
    assert linear_fill(values, np.array([0.0, 7])).T.tolist() == [[1, 1, 2, 3], [7] * 4]


def test_hiding_in_runs_takes_the_share_asked_for_in_whole_runs():
    hidden = hide_evenly(np.ones((60_000, 1), bool), 0.2, 12, np.random.default_rng(0))[:, 0]
    assert hidden.mean() == pytest.approx(0.2, abs=0.02)
    assert not (np.diff(np.flatnonzero(np.diff(hidden))) % 12).any()
