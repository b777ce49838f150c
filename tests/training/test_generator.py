import numpy as np

from gapcast.training.gap_batches import GapBatches
from gapcast.training.generated_batches import GeneratedFutures, generated_question
from gapcast.training.generator import Generator
from gapcast.training.pretraining import general_manifest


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
    gaps, futures = (
        GapBatches(general_manifest("impute"), generated_question, pool=400, uses=1).draw(64, rng),
        GeneratedFutures(general_manifest("forecast")).draw(64, rng),
    )
    assert all(np.isfinite(each).all() for each in (gaps.truth, *gaps.inputs.values(), futures.truth, futures.weight))
    assert (gaps.observed & ~gaps.inputs["mask"]).any(axis=1).all()
    assert 0 < np.isnan(futures.future).mean() < 0.6
