import numpy as np
import torch

from gapcast.training.future_batches import FutureBatches
from gapcast.training.gap_batches import GapBatches
from gapcast.training.generated_futures import generated_cuts
from gapcast.training.generated_gaps import generated_question
from gapcast.training.generator import Generator
from gapcast.training.pretraining import general_manifest
from gapcast.training.trade import Trade


def test_generated_lines_have_seasons_counts_and_gaps_that_keep_hours():
    generator = Generator(np.random.default_rng(0), 400, 480, (24, 168))
    lines = generator.separate()
    lost = generator.gaps(lines)
    by_hour = lines.reshape(400, -1, 24).mean(axis=1).var(axis=1) / (lines.var(axis=1) + 1e-9)
    assert np.isfinite(lines).all()
    assert 0.15 < np.mean(by_hour > 0.4) < 0.7
    assert np.mean((lines % 1 == 0).all(axis=1)) > 0.05
    assert np.mean(lost.reshape(400, -1, 24).all(axis=1).any(axis=1)) > 0.1


def test_pretraining_batches_are_finite_and_hide_something():
    rng = np.random.default_rng(0)
    gaps = GapBatches(general_manifest("impute"), generated_question, pool=400, uses=1).draw(64, rng)
    assert all(np.isfinite(each).all() for each in (gaps.truth, *gaps.inputs.values()))
    assert (gaps.observed & ~gaps.inputs["mask"]).any(axis=1).all()


def test_generated_futures_are_finite_and_some_are_lost_or_rest_at_0():
    source = FutureBatches(general_manifest("forecast"), generated_cuts, 1024, 1, torch.device("cpu"))
    futures = source.draw(1024, np.random.default_rng(0))
    assert all(each.isfinite().all() for each in futures.inputs.values())
    assert 0.01 < futures.future.isnan().float().mean() < 0.3
    assert 0.03 < futures.floor.isfinite().float().mean() < 0.4


def test_generated_sales_have_weeks_and_slow_movers():
    sales = Trade(np.random.default_rng(0), 400, np.datetime64("2020-01-06") + np.arange(700)).draw()
    by_weekday = sales.reshape(400, -1, 7).mean(axis=1).var(axis=1) / (sales.var(axis=1) + 1e-12)
    assert 0.1 < np.mean(by_weekday > 0.3) < 0.6
    assert 0.03 < np.mean((sales == 0).mean(axis=1) > 0.5) < 0.3
