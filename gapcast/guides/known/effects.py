"""One series' known inputs, as a factor and an offset for each cell."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from gapcast.guides.known.by_lead import LONGEST_LOOK_BACK, SHORTEST_LOOK_BACK, SecondForecast, regress_by_lead
from gapcast.guides.known.features import build_terms, fill_unknown, is_flag
from gapcast.guides.known.regression import FEWEST_CYCLES, Rhythm, fit_effect
from gapcast.series.arrays import Bools, Floats
from gapcast.series.gaps import interpolate
from gapcast.series.holidays import holidays_at
from gapcast.series.known import padded
from gapcast.series.scaling import Scaler
from gapcast.series.seasons import calendar_periods, own_periods
from gapcast.series.series import Series
from gapcast.series.stamps import DAY
from gapcast.series.statistics import observed_mean, reading_counts

_BLOCK_DAYS, _SHORTEST_BLOCK, _LONGEST_BLOCK = 270, 4096, 13_000  # that share a fit
_HALF_LIFE_DAYS, _HALF_LIFE_STEPS = 45, 300
_SHORTEST_UNDATED_DAY = 20  # steps. A shorter cycle is more likely a week or a year
_FEWEST_CLOSED = 3


class Effects(NamedTuple):
    """A reading is `factor * rest + offset`. Steps are the last axis but one, and may go on past the readings."""

    factor: Floats
    """0 where an input settles the reading, as a shop's being closed does."""
    offset: Floats

    def taken_from(self, values: Floats) -> Floats:
        """What is left for a network. A settled reading says nothing of that, but did arrive, so it is interpolated."""
        factor, offset = (each[..., : values.shape[-2], :] for each in self)
        rest = (values - offset) / np.where(factor > 0, factor, np.nan)
        if not factor.all():
            rest = np.where((factor == 0) & ~np.isnan(values), interpolate(rest), rest)
        return rest


def fit_effects(series: Series, values: Floats, holidays: str | None, horizon: int, *, to_forecast: bool) -> Effects:
    """`values` is the series as step × channel. A forecast needs the last block alone, and its end most."""
    rhythm = _rhythm(series, values)
    length, block = len(values), int(np.clip(_BLOCK_DAYS * rhythm.day, _SHORTEST_BLOCK, _LONGEST_BLOCK))
    blocks = max(round(length / block), 1)
    bounds = (
        [max(length - block, 0), length] if to_forecast else [each * length // blocks for each in range(blocks + 1)]
    )
    half_life = max(_HALF_LIFE_DAYS * rhythm.day, _HALF_LIFE_STEPS) if to_forecast else np.inf

    shape = length + horizon, values.shape[1]
    effects = Effects(np.ones(shape), np.zeros(shape))
    for start, stop in pairwise(bounds):
        steps, block_values = range(start, stop + horizon * (stop == length)), values[start:stop]
        inputs, details = _inputs(series, holidays, steps)
        flags = [line for line in inputs.T if is_flag(line)]
        terms = build_terms(inputs, details, stop - start, rhythm.day, int(reading_counts(block_values).max()))
        for channel, readings in enumerate(block_values.T):
            factor, offset = (each[start : steps.stop, channel] for each in effects)
            is_settled, settled = _settled(readings, flags, len(steps))
            free = np.where(is_settled[: len(readings)], np.nan, readings)
            if fitted := fit_effect(free, terms, rhythm, half_life):
                (factor if fitted.multiplies else offset)[:] = fitted.effect
            factor[is_settled], offset[is_settled] = 0, settled[is_settled]
    return effects


def second_forecast(series: Series, values: Floats, holidays: str | None, effects: Effects) -> SecondForecast | None:
    """Step ahead × channel. Only channels on which the inputs have an effect get one, and only steps that are open."""
    length, steps = len(values), len(effects.factor)
    if length < SHORTEST_LOOK_BACK or (day := _rhythm(series, values).day) == 1:
        return None
    start = max(length - LONGEST_LOOK_BACK, 0)
    inputs, _ = _inputs(series, holidays, range(start, steps))
    found = np.full((2, steps - length, values.shape[1]), np.nan)
    levels = observed_mean(values[start:])[0]
    for channel, effect in enumerate(((effects.factor[start:] - 1) * levels + effects.offset[start:]).T):
        if effect.any():
            found[..., channel] = regress_by_lead(values[start:, channel], inputs, effect, day)
    return SecondForecast(*np.where(effects.factor[length:] > 0, found, np.nan))


def _rhythm(series: Series, values: Floats) -> Rhythm:
    if series.timeline and (grid := series.timeline.grid).dated:
        periods = calendar_periods(grid)
        has_days = bool(periods) and periods[0] * grid.step == DAY
    else:
        # An input's slow swings hide the season in the readings, and less so in their changes.
        recent = values[-_SHORTEST_BLOCK:]
        both = np.array([np.diff(recent, axis=0, prepend=np.nan), recent])
        found = own_periods(both, Scaler.fit(both))
        own = next((int(np.bincount(each[each > 0]).argmax()) for each in found if each.any()), 0)
        periods, has_days = [own, 7 * own] if own else [], own >= _SHORTEST_UNDATED_DAY
    seen_often = [period for period in periods if FEWEST_CYCLES * period <= len(values)]
    return Rhythm(periods[0] if has_days and seen_often else 1, max(seen_often, default=1))


def _inputs(series: Series, holidays: str | None, steps: range) -> tuple[Floats, Floats]:
    """Step × column: those that may act in any way, and a calendar's details."""
    columns: list[Floats] = [np.empty((len(steps), 0))]
    columns += [fill_unknown(padded(rows[steps.start :], len(steps))) for rows in series.known.values()]
    days_off, details = holidays_at(holidays, series.timeline, steps) if holidays else (columns[0], columns[0])
    return np.hstack([*columns, days_off]), details


def _settled(readings: Floats, flags: list[Floats], steps: int) -> tuple[Bools, Floats]:
    """Where a flag has always meant one reading, which others seldom are; and that reading."""
    is_settled, settled = np.zeros(steps, bool), np.zeros(steps)
    is_read = ~np.isnan(readings)
    for flag in flags:
        for state in (flag == flag.min(), flag == flag.max()):
            inside, outside = (readings[is_read & each[: len(readings)]] for each in (state, ~state))
            if min(len(inside), len(outside)) >= _FEWEST_CLOSED and (inside == inside[0]).all():
                by_chance = np.mean(outside == inside[0]) + 0.05
                if by_chance < 1 and by_chance ** len(inside) < 1e-3:
                    is_settled |= state
                    settled[state] = inside[0]
    return is_settled & (is_read & ~is_settled[: len(readings)]).any(), settled
