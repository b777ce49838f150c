"""What people decide on, from the general models: totals, thresholds and silences; and what they cost."""

import time
from collections.abc import Iterator
from itertools import product

import numpy as np

import gapcast
from benchmarks import datasets
from benchmarks.harness import Bench, row
from benchmarks.outages import HOURS, outage_cases
from benchmarks.suite import tasks
from gapcast.bundle.storage import general_bundle
from gapcast.evaluation.backtest import rolling_origins
from gapcast.evaluation.metrics import brier, calibration_error
from gapcast.inference.options import Options
from gapcast.inference.predictor import Predictor
from gapcast.inference.query import Query
from gapcast.series.gaps import interpolate

SHARES = {"below": 0.2, "above": 0.8}
"""Thresholds are these quantiles of each channel's readings; for a forecast, of those in its last eight horizons."""
Events = tuple[np.ndarray, np.ndarray]
"""Whether each happened, and its probability."""


def totals(bench: Bench) -> None:
    """The share of sums that the 90% interval covers, and its width over that of the cells' own bounds added up."""
    general, found = gapcast.load("general"), []
    for case in outage_cases(bench.data):
        result = general.impute(case.shown, totals=case.day)
        sums, lower, upper = (
            np.add.reduceat(each, result.totals.start) for each in (case.truth, result.lower, result.upper)
        )
        is_open = (result.totals.upper > result.totals.lower) & ~np.isnan(sums)
        found.append(
            _covers(*(each[is_open] for each in (sums, result.totals.lower, result.totals.upper, upper - lower)))
        )
        row(case.name, case.gap, *found[-1])
    for gap, own in zip(HOURS, np.reshape(found, (-1, len(HOURS), 2)).mean(axis=0), strict=True):
        row("days with an outage of", gap, *own)
    row("all outages", *np.mean(found, axis=0))
    row("the same as counters", *(np.mean(each) for each in np.reshape(list(_as_counters(bench)), (-1, len(HOURS))).T))

    predictor, found = Predictor.of(general_bundle("forecast"), "cpu"), []
    for task in tasks(bench):
        answers = predictor.answer(
            Query("forecast", task.histories, ["y"], Options(horizon=task.horizon, totals="all"))
        )
        bands = [
            (own.totals.lower.item(), own.totals.upper.item(), (own.upper - own.lower).sum())
            for own in (each.future for each in answers)
        ]
        found.append(_covers(task.truth.sum(axis=1), *np.transpose(bands)))
        row(task.name, *found[-1])
    row("the suite's horizons", *np.mean(found, axis=0))


def _as_counters(bench: Bench) -> Iterator[float]:
    """For each outage case, of a meter that adds up the amounts by which each channel is above its lowest."""
    for case in outage_cases(bench.data):
        used = interpolate(case.truth) - np.nanmin(case.truth, axis=0)
        used[0] = 0
        totals = (
            gapcast.load("general").impute(np.where(case.hidden, np.nan, used.cumsum(axis=0)), totals=case.day).totals
        )
        rises = np.add.reduceat(used, totals.start)
        yield np.mean(((totals.lower <= rises) & (rises <= totals.upper))[totals.upper > totals.lower])


def _covers(truth: np.ndarray, lower: np.ndarray, upper: np.ndarray, added_up: np.ndarray) -> list[float]:
    return [np.mean((lower <= truth) & (truth <= upper)), np.median((upper - lower) / (added_up + 1e-100))]


def thresholds(bench: Bench) -> None:
    row("", "mean probability", "share that happened", "calibration error", "Brier score", "that of the share")
    for name, found in (("forecasts", list(_ahead(bench))), ("outages", list(_in_outages(bench)))):
        for question, events in zip(("a step", "any step"), zip(*found, strict=True), strict=True):
            _calibration(f"{name}, {question}", *map(np.concatenate, zip(*events, strict=True)))


def _ahead(bench: Bench) -> Iterator[tuple[Events, Events]]:
    predictor = Predictor.of(general_bundle("forecast"), "cpu")
    for task in tasks(bench):
        for history, truth in zip(task.histories, task.truth, strict=True):
            limits = {side: np.quantile(history.values[-8 * task.horizon :], share) for side, share in SHARES.items()}
            (answer,) = predictor.answer(Query("forecast", [history], ["y"], Options(horizon=task.horizon, **limits)))
            for side, happened in (("below", truth < limits["below"]), ("above", truth > limits["above"])):
                steps, any_step = getattr(answer.future, side)[:, 0], getattr(answer.future, f"{side}_any")
                yield (happened, steps), (happened.any(keepdims=True), any_step)


def _in_outages(bench: Bench) -> Iterator[tuple[Events, Events]]:
    """For `any`, each outage is asked about alone, with twenty days on either side."""
    general = gapcast.load("general")
    for case in outage_cases(bench.data):
        edges = np.flatnonzero(np.diff(case.hidden.any(axis=1), prepend=False, append=False)).reshape(-1, 2)
        for start, stop in edges[:: 1 + len(edges) // 20]:
            truth = case.truth[(first := max(start - 20 * case.day, 0)) : stop + 20 * case.day]
            shown, gap = truth.copy(), slice(start - first, stop - first)
            shown[gap] = np.nan
            limits = {side: np.nanquantile(shown, share, axis=0) for side, share in SHARES.items()}
            result = general.impute(shown, passes=0, **{side: dict(enumerate(each)) for side, each in limits.items()})
            is_known, is_alone = ~np.isnan(truth[gap]), ~np.isnan(truth).any(axis=0)
            for side, happened in (("below", truth[gap] < limits["below"]), ("above", truth[gap] > limits["above"])):
                said = getattr(result, side)
                yield (
                    (happened[is_known], said.steps[gap][is_known]),
                    (happened.any(axis=0)[is_alone], said.any[is_alone]),
                )


def silences(bench: Bench, part: float = 1.0) -> None:
    """From origins all over that `part` of the time, since outages are few, each with up to 672 steps of history."""
    row(
        "",
        "mean probability",
        "share that happened",
        "calibration error",
        "Brier score",
        "that of the share",
        "product of 1 − existence",
    )
    predictor = Predictor.of(general_bundle("forecast"), "cpu")
    sets = {
        "Parking": datasets.parking(bench.data),
        "Metro traffic": datasets.metro(bench.data),
        "Beijing": datasets.beijing(bench.data),
    }
    for name, dataset in sets.items():
        series = [each.cut(0, int(part * len(each))) for each in dataset.series]
        for horizon in (4, 24, 48):
            origins = rolling_origins(series, [336] * len(series), horizon, 4000 // len(dataset.channels))
            cuts = [
                series[at].cut(max(step - 672, 0), step + horizon)
                for at, step in origins
                if step + horizon <= len(series[at])
            ]
            cuts = [each for each in cuts if each.mask[:-horizon].any(axis=0).all()]
            query = Query(
                "forecast", [each.cut(0, len(each) - horizon) for each in cuts], options=Options(horizon=horizon)
            )
            futures = [each.future for each in predictor.answer(query)]
            happened = np.ravel([~each.mask[-horizon:].any(axis=0) for each in cuts])
            multiplied = np.mean([np.prod(1 - each.existence, axis=0) for each in futures])
            _calibration(f"{name}, {horizon} steps", happened, np.ravel([each.silent for each in futures]), multiplied)


def _calibration(name: str, happened: np.ndarray, probability: np.ndarray, *more: float) -> None:
    scores = calibration_error(happened, probability), brier(happened, probability), happened.var()
    row(name, probability.mean(), happened.mean(), *scores, *more)


def cost(_: Bench) -> None:
    """CPU time in Python over the plain request's, with 20% missing: the best of five turns."""
    asked = {"plain": {}, "totals": {"totals": 24}, "100 samples": {"samples": 100}, "below": {"below": 50}}
    row("", "", "plain, ms", *list(asked)[1:])
    for task, name, shape, options in [
        ("impute", "general", (1, 200, 1), {}),
        ("impute", "general", (1, 48, 37), {}),
        ("impute", "general", (1, 8000, 3), {}),
        ("impute", "general", (1, 8000, 3), {"passes": 0}),
        ("impute", "general", (300, 60, 1), {}),
        ("impute", "gait", (1, 1000, 13), {}),
        ("forecast", "general", (1, 672, 1), {"horizon": 48}),
        ("forecast", "general", (1, 2000, 4), {"horizon": 720}),
        ("forecast", "general", (300, 100, 1), {"horizon": 12}),
        ("forecast", "parking", (32, 672, 1), {}),
    ]:
        rng = np.random.default_rng(0)
        values = 50 + 10 * np.sin(np.arange(shape[1]) / 3.82)[:, None] + rng.normal(size=shape)
        values[rng.random(shape) < 0.2] = np.nan
        ask, seconds = getattr(gapcast.load(name), task), np.zeros((5, len(asked)))
        for turn, (place, more) in product(range(len(seconds)), enumerate(asked.values())):
            began = time.process_time()
            ask(values, **options, **more)
            seconds[turn, place] = time.process_time() - began
        best = seconds.min(axis=0)
        row(
            f"{task}, {name} {options or ''}",
            " × ".join(map(str, shape)),
            f"{1000 * best[0]:.1f}",
            *(f"{each:.1f}" for each in best[1:] / best[0]),
        )
