"""From what the model said of a panel to each series' answer: within its bounds, with its readings as they came."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gapcast.inference.distribution import Modelled, restore_readings
from gapcast.inference.notes import Notes
from gapcast.inference.query import Filled, Future, Options
from gapcast.series.arrays import Bools, Floats
from gapcast.series.bounds import Bounds
from gapcast.series.gaps import measure_gaps

_FAULTY = 0.995  # the least anomaly of a reading in a fault


def filled(
    modelled: Modelled, values: Floats, steps: range, bounds: Bounds, options: Options, notes: Notes
) -> Iterator[Filled]:
    """`modelled` has those steps of the `values`."""
    readings = values[:, steps.start : steps.stop]
    mask = ~np.isnan(readings)
    fields = restore_readings(_within(bounds, modelled.by_level[options.level], notes, mask), readings)
    assert modelled.uncertainty is not None
    uncertainty, mean = np.where(mask, 0, modelled.uncertainty), modelled.mean
    if options.max_gap is not None:
        first = max(steps.start - options.max_gap - 1, 0)
        lengths = measure_gaps(~np.isnan(values[:, first : steps.stop + options.max_gap + 1])).length
        too_long = lengths[:, steps.start - first : steps.stop - first] > options.max_gap
        for each in (*fields, uncertainty, *([] if mean is None else [mean])):
            each[too_long] = np.nan
    anomaly = fault = None
    if modelled.anomaly is not None and modelled.fault is not None:
        fault = modelled.fault * mask
        anomaly = np.where(mask, np.fmax(modelled.anomaly, _FAULTY * (fault > 0)).round(4), np.nan)
    return map(Filled, fields[0], mask, uncertainty, fields[1], fields[2], *_by_series(len(mask), anomaly, fault, mean))


def futures(modelled: Modelled, bounds: Bounds, options: Options, notes: Notes) -> Iterator[Future]:
    values, lower, upper = _within(bounds, modelled.by_level[options.level], notes)
    return map(Future, values, lower, upper, *_by_series(len(values), modelled.existence, modelled.mean))


def _within(bounds: Bounds, fields: Floats, notes: Notes, mask: Bools | None = None) -> Floats:
    notes.bounded(bounds, fields, mask)
    within: Floats = np.minimum(np.maximum(fields, bounds.floor, out=fields), bounds.ceiling, out=fields)
    return within


def _by_series(count: int, *fields: NDArray[Any] | None) -> list[Any]:
    return [[None] * count if each is None else each for each in fields]
