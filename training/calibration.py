"""Makes intervals and probabilities mean what they say, on held-out data and through the serving predictor."""

from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch.nn import functional as F

from gapcast.bundle.manifest import SHARES, Calibration, Logistic, Manifest
from gapcast.evaluation.backtest import Backtest, Estimates, Forecasts, Imputed, rolling_origins, select
from gapcast.evaluation.hiding import hide_mixed, spare_one
from gapcast.evaluation.metrics import interval_score
from gapcast.evaluation.scores import units
from gapcast.inference.query import Options, Query
from gapcast.intervals import LEVELS, Bands, Misses, conformal_factors, fit_bands
from gapcast.series.arrays import Bools, Floats, Ints
from gapcast.series.series import Series
from gapcast.training.split import Part, Split

_CELLS = 700_000  # on the grid, in each trial
_PASSES = (0, 3, 10)  # one from each of the manifest's pass classes
_ENOUGH_FOR_A_TAIL = 300
_MAP_WEIGHTS = (0.0, 0.25, 0.5, 1.0)


def calibrate(backtest: Backtest, parts: Split, rng: np.random.Generator) -> Calibration:
    """`backtest` runs the uncalibrated model, whose bounds are its raw error scale."""
    manifest, held_out = backtest.manifest, parts.calibration
    fitted: dict[str, Any] = {}
    if "impute" in manifest.tasks:
        pieces = [_pieces(part, manifest, rng) for part in (held_out, parts.train)]
        questions = [(each, [_hide(piece, rng) for piece in each]) for each in pieces]
        fitted["impute"] = []
        for passes in _PASSES:
            cells, earlier = (backtest.impute(*question, Options(passes=passes)) for question in questions)
            fitted["impute"].append(_impute_bands(cells, earlier, manifest))
        fitted["surprises"] = _surprises(backtest, pieces[0][::2] + pieces[1][::2])
    if manifest.classes:
        cases = backtest.classify(_variants(held_out.series, rng), Options())
        count = max(len(held_out.series), sum(map(len, held_out.series)) / manifest.window)
        fitted["classes"] = _logistic(np.log(cases.probabilities.clip(1e-12)), cases.truth, count)
    if manifest.horizon:
        latest = _rolling_forecasts(backtest, held_out.series, held_out.firsts)
        past = _rolling_forecasts(
            backtest, held_out.series, [min(first, manifest.window // 2) for first in held_out.firsts]
        )
        arrived, earlier_arrived = (select(each, ~np.isnan(each.truth)) for each in (latest, past))
        fitted |= {
            "forecast": _bands(arrived, earlier_arrived, manifest),
            "existence": _existence(past, manifest.horizon),
        }
    return Calibration(**fitted)


def _bands(held_out: Estimates, earlier: Estimates, manifest: Manifest) -> Bands:
    return fit_bands(_misses(held_out, manifest), _misses(earlier, manifest), len(manifest.channels))


def _impute_bands(held_out: Imputed, earlier: Imputed, manifest: Manifest) -> Bands:
    """Adds as much of the spread over the passes to the error scale as gives the best intervals."""

    def widened(cells: Imputed, weight: float) -> Imputed:
        extra = weight * cells.uncertainty
        return replace(cells, lower=cells.lower - extra, upper=cells.upper + extra)

    def cost(weight: float) -> float:
        cells = widened(held_out, weight)
        factor = conformal_factors(_misses(cells, manifest).size[:, None])[LEVELS.index(0.9)]
        half = factor * (cells.upper - cells.value)
        scores = interval_score(cells.truth, cells.value - half, cells.value + half, 0.9)
        return float(np.sum(scores / units(manifest)[cells.channel]))

    weight = min(_MAP_WEIGHTS, key=cost)
    bands = _bands(widened(held_out, weight), widened(earlier, weight), manifest)
    return bands.model_copy(update={"map_weight": weight})


def _misses(cells: Estimates, manifest: Manifest) -> Misses:
    error = cells.truth - cells.value
    room = np.where(error < 0, cells.value - cells.lower, cells.upper - cells.value)
    sizes = np.abs(error) / np.maximum(room, 1e-7 * manifest.scaler.spread[cells.channel])
    return Misses(sizes, cells.channel, cells.reach)


def _rolling_forecasts(backtest: Backtest, series: list[Series], firsts: list[int]) -> Forecasts:
    manifest, horizon = backtest.manifest, backtest.manifest.horizon or 0
    cost = 1 + 10 * manifest.makes_passes
    count = int(np.clip(_CELLS / (cost * (horizon + manifest.window / 4) * len(manifest.channels)), 200, 4000))
    return backtest.forecast(series, rolling_origins(series, firsts, horizon, count), Options(horizon=horizon))


def _existence(cells: Forecasts, horizon: int) -> Logistic:
    """Over all of the past. Outages are few and shared, so one in the last tenth would skew every probability."""
    logits = np.log(np.stack([1 - cells.existence, cells.existence], axis=1).clip(1e-6))
    fitted = _logistic(logits, (~np.isnan(cells.truth)).astype(int), len(logits) / horizon)
    return Logistic(slope=fitted.slope, offsets=[fitted.offsets[1] - fitted.offsets[0]])


def _pieces(part: Part, manifest: Manifest, rng: np.random.Generator) -> list[Series]:
    """Windows of the part, repeated or sampled to a fixed amount of work."""
    # A model that is fitted on the whole of a series is asked about longer pieces.
    window = manifest.window * (8 if manifest.signature.scale == "series" else 1)
    every = [
        piece
        for series, first in zip(part.series, part.firsts, strict=True)
        for start in range(first, max(len(series) - window // 2, first + 1), window // 4 + 1)
        if (piece := series.cut(start, start + window)).mask.any() and (start == first or len(series) > window)
    ]
    wanted = max(_CELLS // (window * len(manifest.channels)) // (1 if manifest.task == "impute" else 4), 16)
    return [every[pick] for pick in np.resize(rng.permutation(len(every)), min(wanted, 30 * len(every), 3000))]


def _hide(series: Series, rng: np.random.Generator) -> Bools:
    return spare_one(hide_mixed(series.mask[None], rng)[0], series.mask)


def _variants(series: list[Series], rng: np.random.Generator) -> list[Series]:
    """The series as they are, and as live ones are: cut short, and with cells missing."""
    variants = list(series)
    for each in series:
        assert each.labels is not None
        cut = each.cut(0, int(np.ceil(len(each) * rng.uniform(0.4, 1))))
        if (each.labels[:-1] < 0).all():
            cut = replace(cut, labels=each.labels[-len(cut) :])
        variants += [cut, each.hide(_hide(each, rng))]
    return variants


def _surprises(backtest: Backtest, pieces: list[Series]) -> list[list[float]]:
    """A channel with too few readings for a tail of its own borrows that of all."""
    answer = backtest.predictor.answer(Query("impute", pieces[: len(pieces) // 2 + 1], options=Options(anomalies=True)))
    every = np.concatenate([each.filled.anomaly for each in answer if each.filled])
    own = [column[~np.isnan(column)] for column in every.T]
    quantiles = np.array(
        [np.quantile(each if len(each) >= _ENOUGH_FOR_A_TAIL else np.concatenate(own), SHARES) for each in own]
    )
    # Strictly rising, so that on a constant channel rounding is no anomaly.
    rising: list[list[float]] = (quantiles + 0.1 * np.array(SHARES)).round(4).tolist()
    return rising


def _logistic(logits: Floats, truth: Ints, cases: float) -> Logistic:
    """Temperature and offsets by maximum likelihood, held near 1 and 0 as firmly as `cases` are few."""
    inputs, targets = torch.from_numpy(logits), torch.from_numpy(truth).long()
    change = torch.zeros(1 + logits.shape[1], dtype=torch.float64, requires_grad=True)
    optimiser = torch.optim.LBFGS([change], max_iter=50, line_search_fn="strong_wolfe")

    def loss() -> torch.Tensor:
        optimiser.zero_grad()
        total = F.cross_entropy(change[0].exp() * inputs + change[1:], targets)
        total = total + 2 * change.square().sum() / cases
        torch.autograd.backward(total)
        return total

    optimiser.step(loss)  # type: ignore[no-untyped-call]
    return Logistic(slope=change[0].exp().item(), offsets=change[1:].tolist())
