"""What changes with the amount and the density of an imputer's data."""

import numpy as np
import pytest

import gapcast
from gapcast.series.dataset import Dataset
from gapcast.series.series import Series
from gapcast.training.sampling import Sampler
from gapcast.training.settings import TrainingSettings
from gapcast.training.sizing import default_batch, draft_manifest
from gapcast.training.split import Part


def drafted(count, channels, missing):
    rng = np.random.default_rng(0)
    shape = count, 48, channels
    series = list(map(Series, np.where(rng.random(shape) < missing, np.nan, rng.normal(size=shape))))
    dataset = Dataset(series, list(map(str, range(channels))))
    return series, draft_manifest(dataset, series, "impute", 0, TrainingSettings())


@pytest.mark.parametrize(("count", "expected"), [(20, ("dense", 0, 5)), (100, ("steps", 8, 16))])
def test_half_a_million_readings_earn_the_larger_network_and_a_batch_that_is_worth_its_step(count, expected):
    _, manifest = drafted(count, 132, 0)
    assert (manifest.config["layout"], manifest.config["cell_mixing"], default_batch(manifest)) == expected


@pytest.mark.parametrize(("missing", "least", "most"), [(0, 0.15, 0.3), (0.8, 0.005, 0.05)])
def test_dense_data_loses_most_of_a_window_more_often_than_sparse_data(missing, least, most):
    series, manifest = drafted(50, 8, missing)
    sampler = Sampler(Part(series, [0] * len(series)), manifest, False, augment=True)
    sample = sampler.draw(3000, np.random.default_rng(0))
    shown = sample.inputs["mask"].sum(axis=(1, 2)) / sample.observed.sum(axis=(1, 2)).clip(1)
    assert least < np.mean(shown < 0.4) < most


def test_the_larger_network_exports_and_learns_one_channel_from_another(tmp_path):
    rng = np.random.default_rng(0)
    truth = rng.normal(size=(300, 24, 1)) + rng.normal(0, 0.1, (300, 24, 2))
    config = {"model": {"layout": "steps", "cell_mixing": 8}, "fit": {"steps": 250}}
    model = gapcast.train("impute", truth[:250], out=tmp_path / "twins", config=config, quiet=True)
    shown = truth[250:].copy()
    shown[:, ::5, 0] = np.nan
    assert np.abs(model.impute(shown).values - truth[250:])[:, ::5, 0].mean() < 0.3  # 0.8 without the other channel
