"""Makes intervals and probabilities mean what they say, on held-out data and through the serving predictor."""

from dataclasses import replace

import numpy as np
import torch
from torch.nn import functional as F

from gapcast.data.arrays import Bools, Floats, Ints
from gapcast.data.series import Series
from gapcast.evaluation.hiding import hide_mixed
from gapcast.evaluation.metrics import interval_score
from gapcast.evaluation.scores import units
from gapcast.evaluation.trials import Estimates, Forecasts, Imputed, Trials, rolling_origins, select
from gapcast.inference.manifest import LEVELS, SHARES, Bands, Calibration, Logistic, Manifest
from gapcast.inference.query import Options, Query
from gapcast.inference.view import REACHES
from gapcast.training.split import Part

_CELLS = 1_200_000  # on the grid, for each number of passes
_PASSES = (0, 3, 10)  # one from each of the manifest's pass classes
_MAP_WEIGHTS = (0.0, 0.25, 0.5, 1.0)
_TRUSTED = 100  # a group this large counts half on its own and half on the whole


def calibrate(trials: Trials, part: Part, rng: np.random.Generator) -> Calibration:
    """`trials` runs the uncalibrated model, whose bounds are its raw error scale."""
    manifest = trials.manifest
    calibration = Calibration()
    if "impute" in manifest.tasks:
        pieces = _pieces(part, manifest, rng)
        hidden = [_hide(piece, rng) for piece in pieces]
        bands = [_impute_bands(trials.impute(pieces, hidden, Options(passes=each)), manifest) for each in _PASSES]
        calibration = Calibration(impute=bands, surprises=_surprises(trials, pieces))
    if manifest.classes:
        cases = trials.classify(_variants(part.series, rng), Options())
        fitted = _logistic(np.log(cases.probabilities.clip(1e-12)), cases.truth, len(part.series))
        calibration = calibration.model_copy(update={"classes": fitted})
    if manifest.horizon:
        cells = _backtest(trials, part.series, part.firsts)
        bands = _bands(select(cells, ~np.isnan(cells.truth)), manifest)
        calibration = calibration.model_copy(update={"forecast": bands, "existence": _existence(trials, part)})
    return calibration


def _backtest(trials: Trials, series: list[Series], firsts: list[int]) -> Forecasts:
    manifest, horizon = trials.manifest, trials.manifest.horizon or 0
    cost = 1 + 10 * (manifest.architecture == "uasa")
    count = int(np.clip(_CELLS / (cost * (horizon + manifest.window / 4) * len(manifest.channels)), 200, 4000))
    return trials.forecast(series, rolling_origins(series, firsts, horizon, count), Options())


def _existence(trials: Trials, part: Part) -> Logistic:
    """Over all of the past. Outages are few and shared, so one in the last tenth would skew every probability."""
    cells = _backtest(trials, part.series, [min(first, trials.manifest.window // 2) for first in part.firsts])
    logits = np.log(np.stack([1 - cells.existence, cells.existence], axis=1).clip(1e-6))
    fitted = _logistic(logits, (~np.isnan(cells.truth)).astype(int), len(logits) / (trials.manifest.horizon or 1))
    return Logistic(slope=fitted.slope, offsets=[fitted.offsets[1] - fitted.offsets[0]])


def _pieces(part: Part, manifest: Manifest, rng: np.random.Generator) -> list[Series]:
    """Windows of the part, repeated or sampled to a fixed amount of work."""
    window = manifest.window
    every = [
        piece
        for series, first in zip(part.series, part.firsts, strict=True)
        for start in range(first, max(len(series) - window // 2, first + 1), window // 4 + 1)
        if (piece := series.cut(start, start + window)).mask.any() and (start == first or len(series) > window)
    ]
    wanted = max(_CELLS // (window * len(manifest.channels)) // (1 if manifest.task == "impute" else 4), 16)
    return [every[pick] for pick in np.resize(rng.permutation(len(every)), min(wanted, 30 * len(every), 3000))]


def _hide(piece: Series, rng: np.random.Generator) -> Bools:
    hidden: Bools = hide_mixed(piece.mask[None], rng)[0]
    hidden.flat[rng.choice(np.flatnonzero(piece.mask))] = False  # a series with no reading is not answered
    return hidden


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


def _impute_bands(cells: Imputed, manifest: Manifest) -> Bands:
    """Adds as much of the uncertainty map to the error scale as gives the best intervals."""

    def widened(weight: float) -> Imputed:
        extra = weight * cells.uncertainty
        return replace(cells, lower=cells.lower - extra, upper=cells.upper + extra)

    def cost(weight: float) -> float:
        wide = widened(weight)
        half = (wide.upper - wide.value) * _conformal(_misses(wide, manifest))[LEVELS.index(0.9)]
        scores = interval_score(cells.truth, cells.value - half, cells.value + half, 0.9)
        return float(np.sum(scores / units(manifest)[cells.channel]))

    weight = min(_MAP_WEIGHTS, key=cost)
    return _bands(widened(weight), manifest).model_copy(update={"map_weight": weight})


def _misses(cells: Estimates, manifest: Manifest) -> Floats:
    """By what factor each interval would have to grow to reach the truth."""
    error = cells.truth - cells.value
    room = np.where(error < 0, cells.value - cells.lower, cells.upper - cells.value)
    misses: Floats = np.abs(error) / np.maximum(room, 1e-7 * manifest.scaler.spread[cells.channel])
    return misses


def _conformal(misses: Floats) -> Floats:
    """The split-conformal quantile at each level."""
    if not len(misses):
        return np.ones(len(LEVELS))
    ranks = np.ceil((len(misses) + 1) * np.array(LEVELS)).astype(int).clip(max=len(misses))
    quantiles: Floats = np.sort(misses)[ranks - 1].clip(1e-3)
    return quantiles


def _bands(cells: Estimates, manifest: Manifest) -> Bands:
    """A factor for each reach times one for each channel, fitted in turns and shrunk where cells are few."""
    misses = _misses(cells, manifest)
    overall = _conformal(misses)
    by_reach, by_channel = np.ones((REACHES, len(LEVELS))), np.ones((len(manifest.channels), len(LEVELS)))

    def refit(factors: Floats, group: Ints, others: Floats) -> None:
        for index in np.unique(group):
            members = group == index
            count = np.count_nonzero(members)
            relative = misses[members, None] / others[members] / overall
            own = np.array([_conformal(column)[level] for level, column in enumerate(relative.T)])
            trust = count / (count + _TRUSTED * 0.1 / (1 - np.array(LEVELS)))
            factors[index] = own**trust

    for _ in range(2):
        refit(by_channel, cells.channel, by_reach[cells.reach])
        refit(by_reach, cells.reach, by_channel[cells.channel])
    return Bands(by_reach=(by_reach * overall).round(5).tolist(), by_channel=by_channel.round(4).tolist())


def _surprises(trials: Trials, pieces: list[Series]) -> list[list[float]]:
    """A channel with too few readings for a tail of its own borrows that of all."""
    answer = trials.predictor.answer(Query("impute", pieces[: len(pieces) // 2 + 1], options=Options(anomalies=True)))
    every = np.concatenate([each.filled.anomaly for each in answer.series if each.filled])
    own = [column[~np.isnan(column)] for column in every.T]
    quantiles = np.array(
        [np.quantile(each if len(each) >= 3 * _TRUSTED else np.concatenate(own), SHARES) for each in own]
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
