"""What `evaluate --out` writes: a row for each answer that was scored."""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from gapcast.evaluation.backtest import Estimates, Forecasts, Labelled
from gapcast.evaluation.trials import Trial
from gapcast.series.arrays import Ints
from gapcast.series.series import Series
from gapcast.series.stamps import Stamps, join_stamps
from gapcast.tables.table import Table


def backtest_rows(table: Table, trial: Trial, found: Mapping[str, Estimates | Labelled]) -> pl.DataFrame:
    """Its columns' names are its own, so that none of the file's can clash with them."""
    frames, ids, manifest = [], table.records.identity.ids, trial.backtest.manifest
    for question, each in found.items():
        columns = [] if ids is None else [ids[each.member].alias("id")]
        columns.append(_times("time", table, trial.series, each.member, each.step))
        if isinstance(each, Forecasts):
            columns += [
                _times("origin", table, trial.series, each.member, each.step - each.lead),
                pl.Series("lead", each.lead),
            ]
        else:
            columns.append(pl.Series("question", [question]).new_from_index(0, len(each.member)))
        columns += (
            _classes(each, manifest.classes) if isinstance(each, Labelled) else _cells(each, manifest.channel_names)
        )
        frames.append(pl.DataFrame(columns))
    return pl.concat(frames)


def _cells(cells: Estimates, channels: list[str]) -> list[pl.Series]:
    names = ["truth", "value", "lower", "upper", *["existence"] * isinstance(cells, Forecasts)]
    figures = [
        pl.Series(name, getattr(cells, name), nan_to_null=True)
        for name in (*names, "baseline", "last_reading", "seasonal_naive")
    ]
    return [pl.Series("channel", channels)[cells.channel], *figures]


def _classes(cases: Labelled, classes: list[str]) -> list[pl.Series]:
    labels = [pl.Series("truth", classes)[cases.truth], pl.Series("label", classes)[cases.probabilities.argmax(axis=1)]]
    return labels + [pl.Series(f"p_{name}", each) for name, each in zip(classes, cases.probabilities.T, strict=True)]


def _times(name: str, table: Table, series: Sequence[Series], members: Ints, steps: Ints) -> pl.Series:
    """`members` never falls."""
    present, starts = np.unique(members, return_index=True)
    parts = [
        timeline.stamps(own) if (timeline := series[member].timeline) else Stamps(own, dated=False)
        for member, own in zip(present, np.split(steps, starts[1:]), strict=True)
    ]
    return table.records.clock.write_whole(name, join_stamps(parts), np.zeros(len(steps), bool))
