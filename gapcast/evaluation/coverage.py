"""Whether intervals cover what they claim, overall and in groups."""

import numpy as np
from pydantic import BaseModel

from gapcast.bundle.manifest import Manifest, Score
from gapcast.evaluation.backtest import Estimates, Forecasts, select
from gapcast.evaluation.metrics import interval_score
from gapcast.evaluation.scores import units
from gapcast.intervals import REACHES
from gapcast.series.arrays import Ints


class Group(BaseModel):
    cells: int
    covered: float
    mae: Score
    width: Score
    """The mean, in deviations, beside that of the one width that covers exactly the level of these very cells."""


class Coverage(BaseModel):
    level: float
    overall: Group
    groups: dict[str, dict[str, Group]]
    """By channel, and by gap length or horizon."""
    interval_score: Score
    """Against the band of one width a channel that covers exactly `level` of these very cells."""


def measure_coverage(cells: Estimates, manifest: Manifest, level: float) -> Coverage | None:
    cells = select(cells, ~np.isnan(cells.truth))
    if not len(cells.truth):
        return None
    covered = (cells.lower <= cells.truth) & (cells.truth <= cells.upper)

    misses = [np.abs(each - cells.truth) / units(manifest)[cells.channel] for each in (cells.value, cells.baseline)]
    widths = (cells.upper - cells.lower) / units(manifest)[cells.channel]

    def by(group: Ints, names: list[str] | tuple[str, ...]) -> dict[str, Group]:
        counts = np.bincount(group)
        hits, ours, theirs, width = (np.bincount(group, each) / counts.clip(1) for each in (covered, *misses, widths))
        return {
            names[each]: Group(
                cells=counts[each],
                covered=hits[each],
                mae=Score(model=ours[each], baseline=theirs[each]),
                width=Score(model=width[each], baseline=2 * np.quantile(misses[0][group == each], level)),
            )
            for each in np.flatnonzero(counts)
        }

    errors, half = np.abs(cells.truth - cells.value), np.zeros(len(covered))
    for channel in np.unique(cells.channel):
        half[cells.channel == channel] = np.quantile(errors[cells.channel == channel], level)
    ours, constant = (
        np.mean(interval_score(cells.truth, lower, upper, level) / units(manifest)[cells.channel])
        for lower, upper in ((cells.lower, cells.upper), (cells.value - half, cells.value + half))
    )
    reach = "horizon" if isinstance(cells, Forecasts) else "gap length"
    return Coverage(
        level=level,
        overall=by(np.zeros_like(cells.channel), ["all"])["all"],
        groups={"channel": by(cells.channel, manifest.channel_names), reach: by(cells.reach, REACHES)},
        interval_score=Score(model=float(ours), baseline=float(constant)),
    )
