"""The figures that planners go by, for the model and for what they might use in its place."""

from collections.abc import Mapping

import numpy as np
from pydantic import BaseModel

from gapcast.bundle.manifest import BASELINES
from gapcast.bundle.storage import general_bundle
from gapcast.evaluation.backtest import Backtest, Estimates, combine, select
from gapcast.evaluation.trials import Trial
from gapcast.inference.predictor import Predictor
from gapcast.series.arrays import Floats, Ints

DECILES = [each / 10 for each in range(1, 10)]


class Figures(BaseModel):
    """WAPE and bias are shares of the readings' sum, averaged over channels. The others are in usual changes."""

    mase: float | None
    wape: float | None
    bias: float | None
    quantile_loss: float | None


def compare(trial: Trial, ours: Mapping[str, Estimates]) -> dict[str, Figures]:
    """On the readings that all of them answered. The trial has to ask for `DECILES`."""
    general = _general(trial)
    own, theirs = in_common(ours, trial.cells(general) if general else ours)
    simple = {
        "last reading": own.last_reading,
        "seasonal naive": own.seasonal_naive,
        BASELINES[trial.task]: own.baseline,
    }
    figures = {"model": _figures(own, own.value, own.quantile_loss)}
    figures |= {name: _figures(own, each, np.abs(each - own.truth)) for name, each in simple.items()}
    return figures | ({"general model": _figures(theirs, theirs.value, theirs.quantile_loss)} if general else {})


def in_common(first: Mapping[str, Estimates], second: Mapping[str, Estimates]) -> tuple[Estimates, Estimates]:
    """Two models' answers to one trial, at the cells with a reading that both answered."""
    pairs = []
    for one, other in zip(first.values(), second.values(), strict=True):
        shared = np.intersect1d(one.cell[~np.isnan(one.truth)], other.cell)
        pairs.append([select(each, np.isin(each.cell, shared)) for each in (one, other)])
    ones, others = zip(*pairs, strict=True)
    return combine(ones), combine(others)


def _general(trial: Trial) -> Backtest | None:
    """None where the model is one, or sees further ahead."""
    ours = trial.backtest
    if not ours.predictor.manifest.channels:
        return None
    general = Predictor.of(general_bundle(trial.task), ours.predictor.engine.device)
    if trial.task == "forecast" and int(trial.options.horizon or 0) > (general.manifest.horizon or 0):
        return None
    return Backtest(general, ours.names, trial.series)


def _figures(cells: Estimates, value: Floats, quantile_loss: Floats) -> Figures:
    error, size = value - cells.truth, np.bincount(cells.channel, np.abs(cells.truth)).astype(float)
    return Figures(
        mase=finite_mean(np.abs(error) / cells.usual_change),
        wape=_share(np.abs(error), cells.channel, size),
        bias=_share(error, cells.channel, size),
        quantile_loss=finite_mean(quantile_loss / cells.usual_change),
    )


def _share(errors: Floats, channels: Ints, sizes: Floats) -> float | None:
    return finite_mean(np.bincount(channels, errors)[sizes > 0] / sizes[sizes > 0])


def finite_mean(figures: Floats) -> float | None:
    return float(figures[is_finite].mean()) if (is_finite := np.isfinite(figures)).any() else None
