from dataclasses import replace

import numpy as np
import pytest

import gapcast
from gapcast.bundle.manifest import Score
from gapcast.bundle.storage import general_bundle
from gapcast.errors import InputError
from gapcast.evaluation.backtest import Backtest
from gapcast.evaluation.evaluate import Evaluation, evaluate_cells
from gapcast.evaluation.trials import Trial
from gapcast.evaluation.verdict import judge
from gapcast.inference.options import Options
from gapcast.inference.predictor import Predictor
from gapcast.series.series import Series
from tests import generated


def traces(figure):
    return {each.name: np.array(each.y) for each in figure.data}


def test_a_plot_shows_the_results_own_numbers_for_the_series_that_is_asked_for(shops):
    result = shops.forecast(generated.shops(21))
    drawn = traces(result.plot("north"))
    np.testing.assert_array_equal(drawn["forecast"], result.values.filter(shop="north")["sales"])
    np.testing.assert_array_equal(drawn["sales"], result.existence.filter(shop="north")["sales"])
    with pytest.raises(InputError, match="expected one of '007'"):
        result.plot("west")


def test_a_plot_of_classes_has_a_line_for_each(walks):
    result = walks.classify(np.sin(np.arange(120).reshape(60, 2)))
    assert [traces(result.plot())[name][-1] for name in result.classes] == result.probabilities.tolist()


def test_a_channels_name_is_drawn_as_text():
    figure = gapcast.load("general").impute([1, None, 3], channels=["<a href='x'>y</a>"]).plot()
    assert figure.layout.annotations[0].text == "&lt;a href='x'&gt;y&lt;/a&gt;"


def test_a_model_that_loses_to_its_baseline_fails_that_check():
    scores = {
        "10% hidden": {"mae": Score(model=0.3, baseline=0.2)},
        "50% hidden": {"mae": Score(model=0.3, baseline=0.6)},
    }
    worse, better = judge(Evaluation(model="m", version="v", task="impute", baseline="a line", scores=scores))
    assert (worse.passed, worse.text) == (False, "10% hidden: its error is 0.300 against 0.200 for a line, 50% higher.")
    assert better.passed


@pytest.mark.parametrize(("widened", "passes"), [(1, True), (30, False)])
def test_a_band_that_covers_by_being_absurdly_wide_fails(widened, passes):
    series = [Series(generated.hourly(0.5, 1, 800)[0])]
    trial = Trial(
        Backtest(Predictor.of(general_bundle("impute"), "cpu"), ["y"], series), series, [0], Options(passes=0)
    )
    found = {
        name: replace(each, upper=each.upper + (widened - 1) * (each.upper - each.lower) * (each.reach > 2))
        for name, each in trial.cells().items()
    }
    width = judge(evaluate_cells(trial, found))[-1]
    assert (width.passed, "too wide" in width.text) == (passes, not passes)
