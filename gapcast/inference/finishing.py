"""From what the model said of a panel to each series' answer: within its bounds, with its readings as they came."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from gapcast.inference.answers import Estimated, Filled, Future
from gapcast.inference.distribution import Modelled, restore_readings
from gapcast.inference.notes import Notes
from gapcast.inference.options import Options
from gapcast.intervals import level_of
from gapcast.series.arrays import Bools, Floats
from gapcast.series.bounds import Bounds
from gapcast.series.coding import Coding
from gapcast.series.gaps import measure_gaps

_FAULTY = 0.995  # the least anomaly of a reading in a fault
_MEAN_DIGITS = 1e7  # of the outcomes' range

Answered = TypeVar("Answered", bound=Estimated)


class Readings(NamedTuple):
    """Series × step × channel as the user gave them, with their extremes and what they were found to be."""

    values: Floats
    ends: tuple[Floats, Floats]
    coding: Coding
    bounds: Bounds


def filled(
    modelled: Modelled, given: Readings, steps: range, options: Options, max_gap: int | None, notes: Notes
) -> Iterator[Filled]:
    """`modelled` has those steps of the readings. `max_gap` is in steps."""
    values = given.values
    readings = values[:, steps.start : steps.stop]
    mask = ~np.isnan(readings)
    fields = restore_readings(_fields(modelled, given, options, notes, mask), readings)
    assert modelled.uncertainty is not None
    uncertainty, mean = np.where(mask, 0, modelled.uncertainty), modelled.mean
    if max_gap is not None:
        first = max(steps.start - max_gap - 1, 0)
        lengths = measure_gaps(~np.isnan(values[:, first : steps.stop + max_gap + 1])).length
        too_long = lengths[:, steps.start - first : steps.stop - first] > max_gap
        for each in (*fields, uncertainty, *([] if mean is None else [mean])):
            each[too_long] = np.nan
    anomaly = fault = None
    if modelled.anomaly is not None and modelled.fault is not None:
        fault = modelled.fault * mask
        anomaly = np.where(mask, np.fmax(modelled.anomaly, _FAULTY * (fault > 0)).round(4), np.nan)
    return _by_series(Filled, fields, mask=mask, uncertainty=uncertainty, anomaly=anomaly, fault=fault, mean=mean)


def futures(
    modelled: Modelled, given: Readings, silent: Floats | None, options: Options, notes: Notes
) -> Iterator[Future]:
    fields = _fields(modelled, given, options, notes)
    mean = _mean(modelled, given.bounds) if options.wants("mean") or options.totals else None
    return _by_series(Future, fields, existence=modelled.existence, mean=mean, silent=silent)


def _fields(modelled: Modelled, given: Readings, options: Options, notes: Notes, mask: Bools | None = None) -> Floats:
    """The values, the lower bounds, the upper bounds, and then the quantiles that were asked for."""
    fields = modelled.by_level[options.level]
    notes.bounded(given.bounds, fields, mask)
    if options.quantiles:
        fields = np.concatenate([fields, _in_order(modelled, options, np.equal(given.coding.kinds, "angle"))])
    floor, ceiling = given.bounds
    within: Floats = np.minimum(np.maximum(fields, floor, out=fields), ceiling, out=fields)
    return within


def _in_order(modelled: Modelled, options: Options, is_angle: Bools) -> Floats:
    """Each is a bound of its own level's interval, kept from crossing the fields or another. Arcs have no order."""
    asked, found = options.quantiles or [], {}
    value, lower, upper = modelled.by_level[options.level]
    for quantile in asked:
        level, side = level_of(quantile), 1 if quantile < 0.5 else 2
        found[quantile] = modelled.by_level[level][side] if level else value

    # The three fields are quantiles too. One that is asked for stays between its neighbours among them.
    tail = round((1 - options.level) / 2, 9)
    marks = [tail, 0.5, round(1 - tail, 9)]
    limits = [-np.inf, lower, value, upper, np.inf]
    between = []
    for quantile in asked:
        least, most = limits[bisect_right(marks, quantile)], limits[bisect_left(marks, quantile) + 1]
        between.append(np.minimum(np.maximum(found[quantile], least), most))
    ordered: Floats = np.maximum.accumulate(between)
    return np.where(is_angle, list(found.values()), ordered) if is_angle.any() else ordered


def _mean(modelled: Modelled, bounds: Bounds) -> Floats:
    """Of the outcomes within the bounds, so that a slow mover's many zeros count as zeros."""
    assert modelled.outcomes is not None
    values, shares = modelled.outcomes
    values = np.minimum(np.maximum(values, bounds.floor[..., None]), bounds.ceiling[..., None])
    lowest, highest = values[..., 0], values[..., -1]
    digits = 10 ** np.ceil(np.log10(_MEAN_DIGITS / (highest - lowest + 1e-7 * np.abs(highest) + 1e-200)))
    mean = np.minimum(np.maximum(np.rint(values @ shares * digits) / digits, lowest), highest)
    return mean if modelled.mean is None else np.where(np.isnan(modelled.mean), mean, modelled.mean)


def _by_series(kind: type[Answered], fields: Floats, **others: NDArray[Any] | None) -> Iterator[Answered]:
    quantiles = np.moveaxis(fields[3:], 0, -1) if len(fields) > 3 else None
    every = {"values": fields[0], "lower": fields[1], "upper": fields[2], "quantiles": quantiles, **others}
    present = {name: each for name, each in every.items() if each is not None}
    return (kind(**dict(zip(present, own, strict=True))) for own in zip(*present.values(), strict=True))
