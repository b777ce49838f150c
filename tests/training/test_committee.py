import numpy as np
import pytest
import torch

import gapcast
from gapcast.bundle.storage import Bundle
from gapcast.models.committee import Shape, describe
from gapcast.models.networks import load_network
from gapcast.training.boosting import boost
from gapcast.training.cases import FOLDS, Cases
from gapcast.training.stacking import stack

BRIEF = {"config": {"fit": {"steps": 120}}, "quiet": True}


def bumps(count, seed):
    """One bump anywhere, with a slow rise or a slow fall. No summary of the readings tells the two apart."""
    rng = np.random.default_rng(seed)
    labels, bump = np.arange(count) % 2, np.linspace(0, 1, 16)
    series = rng.normal(0, 0.08, (count, 80, 1))
    for values, label in zip(series, labels, strict=True):
        start = rng.integers(4, 60)
        values[start : start + 16, 0] += bump if label else bump[::-1]
    return np.where(rng.random(series.shape) < 0.5, np.nan, series), labels


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    series, labels = bumps(40, 0)
    gapcast.train(
        "classify", series, labels=labels, out=(out := tmp_path_factory.mktemp("committee") / "bumps"), **BRIEF
    )
    return out


def accuracy(model):
    series, labels = bumps(300, 1)
    return np.mean(model.classify(series).probabilities.argmax(axis=1) == labels)


def test_a_shape_is_learned_from_forty_series_with_half_of_their_cells_missing(folder):
    assert accuracy(gapcast.load(folder)) > 0.93


def test_tuning_on_a_few_series_keeps_what_the_voters_knew(folder, tmp_path):
    series, labels = bumps(12, 2)
    tuned = gapcast.train("classify", series, labels=labels, start=folder, out=tmp_path / "tuned", **BRIEF)
    assert accuracy(tuned) > 0.9


def test_padding_changes_no_vote(folder):
    committee = load_network(Bundle.read(folder)).committee
    values = torch.tensor(bumps(4, 3)[0][:, :50], dtype=torch.float32)
    padded = torch.cat([values, torch.full((4, 6, 1), torch.nan)], dim=1)
    logits = [
        committee(torch.zeros(4, 2), each.nan_to_num(), ~each.isnan(), (torch.arange(each.shape[1]) < 50).expand(4, -1))
        for each in (values, padded)
    ]
    torch.testing.assert_close(*logits, atol=1e-3, rtol=0)


def cases_of(labels):
    return Cases(labels.long(), torch.arange(len(labels)) % FOLDS, torch.ones(len(labels)), len(labels))


def test_trees_learn_an_interaction_and_are_judged_on_rows_that_they_never_saw():
    torch.manual_seed(0)
    values = torch.randn(1500, 1, 3)
    described = describe(Shape(3, 1, 2), values, torch.ones_like(values).bool(), torch.ones(1500, 1).bool())
    labels = (values[:, 0, 0] > 0.5) ^ (values[:, 0, 1] > -0.3)
    rng = np.random.default_rng(0)
    fit = boost(Shape(3, 1, 2), described.statistics, cases_of(labels), 30, rng)
    assert (fit.logits.argmax(1) == labels).float().mean() > 0.95
    torch.testing.assert_close(fit.rehearsal(described)[::FOLDS], fit.logits[::FOLDS], atol=1e-4, rtol=0)

    coins = torch.rand(1500) < 0.5
    guessed = boost(Shape(3, 1, 2), described.statistics, cases_of(coins), 30, rng).logits.argmax(1)
    assert (guessed == coins).float().mean() < 0.56


def test_stacking_finds_the_true_weight_and_ignores_noise():
    torch.manual_seed(0)
    logits, noise = 2 * torch.randn(2, 4000, 3)
    labels = torch.multinomial(logits.softmax(1), 1)[:, 0]
    weights = stack([logits / 3, noise], cases_of(labels)).weights
    assert weights.tolist() == pytest.approx([3, 0], abs=0.2)
