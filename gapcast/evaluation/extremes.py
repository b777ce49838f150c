"""Where a model does worst, in the user's own units. An average hides these."""

from collections.abc import Sequence

import numpy as np
from pydantic import BaseModel

from gapcast.evaluation.backtest import Backtest, Estimates, select
from gapcast.series.series import Series
from gapcast.series.statistics import extremes

_LISTED = 5


class Place(BaseModel):
    id: str | int | None
    channel: str


class Worst(Place):
    cells: int
    mae: float
    baseline_mae: float
    mase: float


class Widest(Place):
    time: str | int
    lower: float
    upper: float
    lowest_reading: float
    highest_reading: float


def worst_series(cells: Estimates, backtest: Backtest, series: Sequence[Series]) -> list[Worst]:
    """By MASE, for each channel of each series."""
    cells = select(cells, np.isfinite(cells.truth + cells.usual_change))
    names = backtest.manifest.channel_names
    lines, line, counts = np.unique(cells.member * len(names) + cells.channel, return_inverse=True, return_counts=True)
    errors = np.abs(cells.value - cells.truth)
    mae, baseline, mase = (
        np.bincount(line, each) / counts
        for each in (errors, np.abs(cells.baseline - cells.truth), errors / cells.usual_change)
    )
    return [
        Worst(
            id=series[lines[each] // len(names)].id,
            channel=names[lines[each] % len(names)],
            cells=counts[each],
            mae=mae[each],
            baseline_mae=baseline[each],
            mase=mase[each],
        )
        for each in np.argsort(-mase)[:_LISTED]
    ]


def widest_bands(cells: Estimates, backtest: Backtest, series: Sequence[Series]) -> list[Widest]:
    """Beside the range of the series' own readings; one for each channel of each series at most."""
    cells, names = select(cells, ~np.isnan(cells.truth)), backtest.manifest.channel_names
    ends = np.full((2, len(series), len(names)), np.nan)
    ends[..., backtest.columns] = np.concatenate([extremes(each.values) for each in series], axis=1)
    lowest, highest = ends[:, cells.member, cells.channel]
    width = np.where(highest > lowest, (cells.upper - cells.lower) / (highest - lowest + 1e-300), 0)
    order = np.argsort(-width)
    _, firsts = np.unique((cells.member * len(names) + cells.channel)[order], return_index=True)
    return [
        Widest(
            id=(own := series[cells.member[each]]).id,
            channel=names[cells.channel[each]],
            time=own.spelled(cells.step[[each]])[0],
            lower=cells.lower[each],
            upper=cells.upper[each],
            lowest_reading=lowest[each],
            highest_reading=highest[each],
        )
        for each in order[np.sort(firsts)[:_LISTED]]
        if width[each] > 0
    ]
