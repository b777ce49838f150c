"""Conformal factors: by how much a network's error scale must grow to cover each level."""

from dataclasses import replace

import numpy as np

from gapcast.bundle.manifest import LEVELS, Bands, Manifest
from gapcast.evaluation.backtest import Estimates, Imputed, combine
from gapcast.evaluation.metrics import interval_score
from gapcast.evaluation.scores import units
from gapcast.inference.view import REACHES
from gapcast.series.arrays import Floats, Ints

_MAP_WEIGHTS = (0.0, 0.25, 0.5, 1.0)
_TRUSTED_MISSES = 10  # a group that should have this many cells outside counts half on its own


def fit_bands(held_out: Estimates, earlier: Estimates, manifest: Manifest) -> Bands:
    """A factor for each channel, times one for each reach.

    Held-out cells set the width. How channels differ is also read off earlier ones, since the last tenth of a
    series is a single season.
    """
    pooled = combine([held_out, earlier])
    misses = _misses(pooled, manifest)[:, None]
    by_channel = _relative(misses / _quantiles(misses), pooled.channel, len(manifest.channels))
    misses = _misses(held_out, manifest)[:, None] / by_channel[held_out.channel]
    overall = _quantiles(misses)
    by_reach = overall * _relative(misses / overall, held_out.reach, REACHES)
    return Bands(by_reach=by_reach.round(5).tolist(), by_channel=by_channel.round(5).tolist())


def fit_impute_bands(held_out: Imputed, earlier: Imputed, manifest: Manifest) -> Bands:
    """Adds as much of the uncertainty map to the error scale as gives the best intervals."""

    def widened(cells: Imputed, weight: float) -> Imputed:
        extra = weight * cells.uncertainty
        return replace(cells, lower=cells.lower - extra, upper=cells.upper + extra)

    def cost(weight: float) -> float:
        cells = widened(held_out, weight)
        half = (cells.upper - cells.value) * _quantiles(_misses(cells, manifest)[:, None])[LEVELS.index(0.9)]
        scores = interval_score(cells.truth, cells.value - half, cells.value + half, 0.9)
        return float(np.sum(scores / units(manifest)[cells.channel]))

    weight = min(_MAP_WEIGHTS, key=cost)
    bands = fit_bands(widened(held_out, weight), widened(earlier, weight), manifest)
    return bands.model_copy(update={"map_weight": weight})


def _misses(cells: Estimates, manifest: Manifest) -> Floats:
    """By what factor each interval would have to grow to reach the truth."""
    error = cells.truth - cells.value
    room = np.where(error < 0, cells.value - cells.lower, cells.upper - cells.value)
    misses: Floats = np.abs(error) / np.maximum(room, 1e-7 * manifest.scaler.spread[cells.channel])
    return misses


def _quantiles(misses: Floats) -> Floats:
    """The split-conformal quantile at each level, of cells × levels or of cells × 1."""
    if not len(misses):
        return np.ones(len(LEVELS))
    ranks = np.ceil((len(misses) + 1) * np.array(LEVELS)).astype(int).clip(max=len(misses))
    quantiles: Floats = np.sort(misses, axis=0)[ranks - 1, np.arange(len(LEVELS)) % misses.shape[1]].clip(0.01)
    return quantiles


def _relative(misses: Floats, group: Ints, groups: int) -> Floats:
    """Group × level: each group's own quantiles, shrunk towards 1 where its cells are few."""
    counts = np.bincount(group, minlength=groups)[:, None]
    own = np.array([_quantiles(misses[group == each]) for each in range(groups)])
    factors: Floats = own ** (counts / (counts + _TRUSTED_MISSES / (1 - np.array(LEVELS))))
    return factors
