"""What holds of every answer, on series from the generator that the general models' training uses, with other seeds."""

import numpy as np
import pytest

import gapcast
from gapcast.training.generator import Generator

GENERAL = gapcast.load("general")
each_seed = pytest.mark.parametrize("seed", range(1000, 1030))
each_task = pytest.mark.parametrize("task", ["impute", "forecast"])


def draw(seed):
    """Up to four channels in any unit, each with a few readings at least."""
    rng = np.random.default_rng(seed)
    steps, channels = int(np.exp(rng.uniform(2.5, 7))), int(rng.integers(1, 5))
    generator = Generator(rng, channels, steps, Generator.draw_periods(rng))
    truth = generator.related().astype(float)
    lost = generator.gaps(truth) | (rng.random(truth.shape) < 0.1)
    lost[:, rng.choice(steps, 5, replace=False)] = False
    return (np.where(lost, np.nan, truth) * 10 ** rng.uniform(-3, 5, (channels, 1))).T


def fields(result):
    return np.array([result.values, result.lower, result.upper])


def assert_close(found, expected, values):
    np.testing.assert_allclose(*(each / (np.nanstd(values, axis=0) + 1e-12) for each in (found, expected)), atol=0.01)


@each_seed
def test_readings_come_back_exactly_and_everything_lies_in_its_band(seed):
    values = draw(seed)
    filled, future, mask = GENERAL.impute(values), GENERAL.forecast(values), ~np.isnan(values)
    for field in fields(filled):
        np.testing.assert_array_equal(field[mask], values[mask])
    for result in (filled, future):
        assert ((result.lower <= result.values) & (result.values <= result.upper)).all()
    np.testing.assert_array_equal(filled.uncertainty > 0, ~mask)
    assert ((future.existence >= 0) & (future.existence <= 1)).all()


@each_seed
def test_a_fill_and_its_band_stay_near_the_range_of_the_readings_around_them(seed):
    values = draw(seed)
    result = GENERAL.impute(values, passes=0)
    for step, channel in np.argwhere(np.isnan(values)):
        read = np.flatnonzero(~np.isnan(values[:, channel]))
        place = np.searchsorted(read, step)
        around = values[read[max(place - 100, 0) : place + 100], channel]
        if (width := np.ptp(around)) and 0 < place < len(read):
            assert around.min() - 0.5 * width <= result.values[step, channel] <= around.max() + 0.5 * width
            assert around.min() - 1.5 * width <= result.lower[step, channel]
            assert result.upper[step, channel] <= around.max() + 1.5 * width


@each_task
@each_seed
def test_the_answer_for_other_units_is_the_same_answer_in_those_units(seed, task):
    values = draw(seed)
    values = values[:, [len(np.unique(each)) > 3 for each in values.T]]  # equal readings get a band from their size
    values = values - 2 * np.nanmax(np.abs(values), axis=0)  # so that no floor applies
    factor, shift = 10.0 ** (seed % 9 - 4), 3.3 * np.nanstd(values, axis=0)
    plain, other = (fields(getattr(GENERAL, task)(each)) for each in (values, factor * (values - shift)))
    assert_close(other / factor + shift, plain, values)


@each_task
@each_seed
def test_the_order_of_series_and_channels_and_the_company_of_others_change_nothing(seed, task):
    values, ask = draw(seed), getattr(GENERAL, task)
    alone = fields(ask(values))
    assert_close(fields(ask(values[:, ::-1]))[..., ::-1], alone, values)
    among = ask([values[::-1], values[: len(values) // 2], values, 3 * values])
    assert_close(np.array([among.values[2], among.lower[2], among.upper[2]]), alone, values)


@pytest.mark.parametrize("seed", range(5))
def test_so_it_is_for_a_trained_model(weather, seed):
    values = draw(seed)[:, :1] / np.nanstd(draw(seed)[:, 0]) * [3, 40] + [20, 500]
    alone = fields(weather.impute(values, channels=["temp", "load"]))
    among = weather.impute([values[::-1, ::-1], values[:, ::-1]], channels=["load", "temp"])
    assert_close(np.array([among.values[1], among.lower[1], among.upper[1]])[..., ::-1], alone, values)
    assert ((alone[1] <= alone[0]) & (alone[0] <= alone[2])).all()
