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
from gapcast.guides.blocks import takes_guides
from gapcast.inference.options import Options
from gapcast.inference.query import Query
from gapcast.intervals import LEVELS, Bands, Misses, conformal_factors, fit_bands
from gapcast.series.arrays import Bools, Floats, Ints
from gapcast.series.series import Series
from gapcast.training.gap_batches import Question
from gapcast.training.questions import ask_about
from gapcast.training.split import Part, Split

_CELLS = 700_000  # on the grid, in each trial
_REPEATS = 60  # of a small part's cells, their context included
_FEWEST_QUESTIONS = 8
_PASSES = (0, 3, 10)  # one from each of the manifest's pass classes
_ENOUGH_FOR_A_TAIL = 300
_MAP_WEIGHTS = (0.0, 0.25, 0.5, 1.0)

Questions = tuple[list[Series], list[Bools]]
"""Series, and the cells to hide in each."""


def calibrate(backtest: Backtest, parts: Split, rng: np.random.Generator) -> Calibration:
    """`backtest` runs the uncalibrated model, whose bounds are its raw error scale."""
    manifest, held_out = backtest.manifest, parts.calibration
    fitted: dict[str, Any] = {}
    if "impute" in manifest.tasks:
        fitted |= _imputation(backtest, parts, rng)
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
        bands = _bands(arrived, earlier_arrived, manifest)
        fitted |= {
            "forecast": bands.for_every_level(Options().level) if manifest.guides_forecasts else bands,
            "existence": _existence(past, manifest.horizon),
        }
    return Calibration(**fitted)


def _imputation(backtest: Backtest, parts: Split, rng: np.random.Generator) -> dict[str, Any]:
    manifest = backtest.manifest
    inputs = manifest.signature.graphs["impute"].inputs
    ask = _whole_stretches if takes_guides(inputs) else _windows
    # A tenth of a series holds few long gaps, and validation has chosen no more than the step to stop at.
    later = parts.calibration.joined(parts.validation) if takes_guides(inputs) else parts.calibration
    questions = [ask(part, manifest, rng) for part in (later, parts.train)]

    def answers(passes: int) -> tuple[Imputed, Imputed]:
        held_out, earlier = (backtest.impute(*question, Options(passes=passes)) for question in questions)
        return held_out, earlier

    if "guides" in inputs:  # the passes do not move the guides, so their spread says little of the error
        bands = [_bands(*answers(0), manifest).no_narrower_for_long_gaps()] * len(_PASSES)
    else:
        bands = [_impute_bands(*answers(passes), manifest) for passes in _PASSES]
    normal = [each for series, _ in questions for each in series[::4]]
    checks = _pass_surprises(backtest, normal[::2]) if takes_guides(inputs) else []
    return {"impute": bands, "surprises": _surprises(backtest, normal), "pass_surprises": checks}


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


def _whole_stretches(part: Part, manifest: Manifest, rng: np.random.Generator) -> Questions:
    """Guides are fitted on a whole series, and are weaker on a window than they will be when served."""
    budget = min(_CELLS // 2, _REPEATS * sum(each.values.size for each in part.series))
    asked: list[Question] = []
    cells = 0
    while len(asked) < _FEWEST_QUESTIONS or (cells < budget and len(asked) < 1000):
        asked.append(ask_about(part, rng))
        cells += asked[-1].hidden.size
    return [each.series for each in asked], [each.hidden for each in asked]


def _windows(part: Part, manifest: Manifest, rng: np.random.Generator) -> Questions:
    """Of the part, repeated or sampled to a fixed amount of work."""
    window = manifest.window
    every = [
        piece
        for series, first in zip(part.series, part.firsts, strict=True)
        for start in range(first, max(len(series) - window // 2, first + 1), window // 4 + 1)
        if (piece := series.cut(start, start + window)).mask.any() and (start == first or len(series) > window)
    ]
    wanted = max(_CELLS // (window * len(manifest.channels)) // (1 if manifest.task == "impute" else 4), 16)
    pieces = [every[pick] for pick in np.resize(rng.permutation(len(every)), min(wanted, 30 * len(every), 3000))]
    return pieces, [_hide(piece.mask, rng) for piece in pieces]


def _hide(mask: Bools, rng: np.random.Generator) -> Bools:
    return spare_one(hide_mixed(mask[None], rng)[0], mask)


def _variants(series: list[Series], rng: np.random.Generator) -> list[Series]:
    """The series as they are, and as live ones are: cut short, and with cells missing."""
    variants = list(series)
    for each in series:
        assert each.labels is not None
        cut = each.cut(0, int(np.ceil(len(each) * rng.uniform(0.4, 1))))
        if (each.labels[:-1] < 0).all():
            cut = replace(cut, labels=each.labels[-len(cut) :])
        variants += [cut, each.hide(_hide(each.mask, rng))]
    return variants


def _surprises(backtest: Backtest, pieces: list[Series]) -> list[list[float]]:
    """A channel with too few readings for a tail of its own borrows that of all."""
    answer = backtest.predictor.answer(Query("impute", pieces, options=Options(anomalies=True)))
    scored = [(each.filled.anomaly, each.filled.fault) for each in answer if each.filled]
    anomaly, fault = (np.concatenate(each) for each in zip(*scored, strict=True))
    every = np.where(fault, np.nan, anomaly)
    own = [column[~np.isnan(column)] for column in every.T]
    quantiles = np.array(
        [np.quantile(each if len(each) >= _ENOUGH_FOR_A_TAIL else np.concatenate(own), SHARES) for each in own]
    )
    # Strictly rising, so that on a constant channel rounding is no anomaly.
    rising: list[list[float]] = (quantiles + 0.1 * np.array(SHARES)).round(4).tolist()
    return rising


def _pass_surprises(backtest: Backtest, series: list[Series]) -> list[float]:
    predictor, channels = backtest.predictor, len(backtest.manifest.channels)
    job, found = predictor.start(Query("impute", series)), []
    for piece in job.pieces():
        chunks = (chunk for batch in job.prepare(piece) for chunk in batch.chunks(predictor.call_work))
        found += [predictor.run(chunk)["surprise"].reshape(-1, predictor.manifest.graph_channels) for chunk in chunks]
    usual = [float(np.quantile(each[each > 0], 0.9)) if each.any() else 1.0 for each in np.concatenate(found).T]
    return usual * (channels // len(usual))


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
