from dataclasses import replace

import pytest

from gapcast.bundle.manifest import Score
from gapcast.bundle.storage import general_bundle
from gapcast.evaluation.backtest import Backtest
from gapcast.evaluation.coverage import Coverage, Group
from gapcast.evaluation.evaluate import Evaluation, evaluate_cells
from gapcast.evaluation.rivals import Figures
from gapcast.evaluation.scores import Bin
from gapcast.evaluation.trials import Trial
from gapcast.evaluation.verdict import judge
from gapcast.inference.options import Options
from gapcast.inference.predictor import Predictor
from gapcast.reporting.recommendation import conclude
from gapcast.series.series import Series
from tests import generated

AHEAD = Score(model=0.3, baseline=0.6)


def figures(error, **others):
    every = {"mase": error, "wape": error, "bias": 0, "quantile_loss": error, "mean_error": {"kwh": 100 * error}}
    return Figures(**every | others)


def group(covered=0.9):
    return Group(cells=1000, covered=covered, mae=AHEAD, width=Score(model=1, baseline=1))


def evaluation(model, general=None, covered=None, **fields):
    """Of a forecaster that beats its baseline."""
    methods = {"model": model, "seasonal naive": figures(0.5), "seasonal mean": figures(0.6)}
    horizons = {name: group(share) for name, share in (covered or {"1": 0.9}).items()}
    coverage = Coverage(level=0.9, overall=group(), groups={"horizon": horizons}, interval_score=AHEAD)
    usual = {"task": "forecast", "baseline": "seasonal mean", "scores": {"all series": {"mae": AHEAD, "brier": AHEAD}}}
    methods |= {"general model": general} if general else {}
    return Evaluation(model="m", version="v", methods=methods, coverage=coverage, **usual | fields)


@pytest.mark.parametrize(
    ("ours", "general", "use", "headline"),
    [
        (figures(0.3), figures(0.4), "model", "Use this model."),
        (figures(0.4), figures(0.399), "general", "Use the general model."),
        (figures(0.3, wape=0.41), figures(0.4), "general", "Use the general model."),
        (figures(0.55), figures(0.58), "neither", "Trust neither this model nor the general one on this data."),
        (figures(0.58), figures(0.55), "neither", "Trust neither this model nor the general one on this data."),
    ],
)
def test_a_model_is_advised_only_if_no_method_beats_it_by_any_measure(ours, general, use, headline):
    advice = conclude(evaluation(ours, general), evaluation(general)).recommendation
    assert (advice.use, advice.headline) == (use, headline)


def test_the_advice_gives_the_errors_in_the_channels_units():
    advice = conclude(evaluation(figures(0.3), figures(0.4)), evaluation(figures(0.4))).recommendation
    assert advice.reasons == [
        "This model's forecasts of 'kwh' are off by 30 on average,"
        " against 50 for the seasonal naive guess and 40 for the general model."
    ]


def test_a_channel_or_a_horizon_that_fails_is_an_exception_in_the_headline():
    errors = {"kwh": 30, "rain": 2}
    found = evaluation(figures(0.3, mean_error=errors), covered={"1": 0.9, "2": 0.7, "3-4": 0.8, "65+": 0.8})
    for name in ("seasonal naive", "seasonal mean"):
        found.methods[name].mean_error["rain"] = 1
    assert conclude(found, None).recommendation.headline == (
        "Use this model, but do not rely on its answers for 'rain',"
        " or on its intervals at 2 to 4 or 65 or more steps ahead."
    )


def test_an_imputer_that_loses_one_way_of_hiding_is_ruled_out():
    scores = {"10% hidden": {"mae": Score(model=0.3, baseline=0.2)}, "50% hidden": {"mae": AHEAD}}
    found = conclude(evaluation(figures(0.3), task="impute", baseline="linear interpolation", scores=scores), None)
    assert found.recommendation.use == "neither"
    assert [each.text for each in found.verdict if not each.passed] == [
        "With 10% hidden, its error is 50% higher than that of linear interpolation."
    ]


@pytest.mark.parametrize(
    ("bins", "passed"), [([(1.0, 1.0)], []), ([(0.6, 1.0)], [False]), ([(0.0, 0.0), (1.0, 1.0)], [True, True])]
)
def test_where_every_reading_arrives_existence_earns_no_tick_but_can_still_fail(bins, passed):
    reliability = [Bin(probability=said, happened=happened, cases=500) for said, happened in bins]
    checks = judge(evaluation(figures(0.3), reliability=reliability))
    assert [each.passed for each in checks if "arrives" in each.text] == passed


@pytest.mark.parametrize(
    ("confusion", "accuracy", "use", "exceptions"),
    [
        ([[85, 5], [0, 10]], 0.95, "model", 0),
        ([[80, 10], [2, 8]], 0.88, "model", 1),
        ([[9, 0], [0, 0]], 1, "neither", 0),
    ],
)
def test_a_classifier_has_to_beat_the_commonest_class_among_several(confusion, accuracy, use, exceptions):
    scores = {"as given": {"log_loss": AHEAD, "accuracy": Score(model=accuracy, baseline=0.9)}}
    bins = [Bin(probability=0.1, happened=0.1, cases=100)]
    found = evaluation(figures(0.3), task="classify", scores=scores, confusion=confusion, reliability=bins)
    advice = conclude(found.model_copy(update={"methods": {}}), None).recommendation
    assert (advice.use, len(advice.exceptions)) == (use, exceptions)


def test_readings_that_never_vary_pass_nothing():
    assert [each.passed for each in judge(evaluation(figures(0, mase=None)))] == [False]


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
