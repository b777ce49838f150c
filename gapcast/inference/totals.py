"""What goes into a panel's totals: its periods, its cells, and for a forecast the first period's steps so far."""

from collections.abc import Callable, Sequence

import numpy as np

from gapcast.inference.answers import Estimated, Totals
from gapcast.inference.distribution import restore_readings
from gapcast.inference.finishing import Readings
from gapcast.inference.notes import Notes
from gapcast.inference.options import Options
from gapcast.intervals import normal_factor
from gapcast.joint.dependence import Chains
from gapcast.joint.marginals import Marginals
from gapcast.joint.totals import Summands, Summing
from gapcast.series.arrays import Bools, Floats, Ints
from gapcast.series.gaps import interpolate
from gapcast.series.periods import ALL, Periods, cut_into_periods, longest_period
from gapcast.series.seasons import seasonal_mean
from gapcast.series.series import Series
from gapcast.series.statistics import are_whole, observed_deviation

_CYCLES = 8  # that a gap in the period so far is filled from
_FEWEST_STEPS = 64


class Totalling:
    """Arrays are series × step × channel."""

    def __init__(
        self, series: Sequence[Series], given: Readings, seasons: Ints, horizon: int, options: Options, notes: Notes
    ) -> None:
        assert options.totals
        self._given, self._seasons, self._level, self._notes = given, seasons, options.level, notes
        self._is_counter, self._is_angle, self._is_state = (
            np.equal(given.coding.kinds, kind) for kind in ("counter", "angle", "state")
        )
        length = given.values.shape[1]
        self._origin = length if horizon else 0
        """Periods that end before this step are left out."""
        self._start = max(length - longest_period(series[0], options.totals) - 1, 0) if horizon else 0
        steps = range(self._origin if options.totals == ALL else self._start, length + horizon)

        shared: dict[object, Periods] = {}
        self._periods = []
        for each in series:
            key = id(each) if each.timeline and each.timeline.zone else each.timeline
            if key not in shared:
                shared[key] = self._from_the_origin(cut_into_periods(each, options.totals, steps))
            self._periods.append(shared[key])
        notes.partial(shared.values())
        self._summing = Summing([np.append(self._start - 1, each.firsts) for each in self._periods], self._is_counter)

    def add(
        self,
        marginals: Marginals,
        is_open: Bools,
        answers: Sequence[Estimated],
        steps: range,
        is_due: Bools | None,
        chains_at: Callable[[range, Marginals], Chains],
    ) -> None:
        """A forecast has `is_due`, which ends with its horizon."""
        cells = self._summands(marginals, is_open, answers, is_forecast=is_due is not None)
        if is_due is not None:
            steps = range(self._start, steps.stop)
            every = np.concatenate([np.array(self._so_far(cells)), np.array(cells)], axis=2)
            is_closed = np.zeros(every.shape[1:], bool)
            is_closed[:, -is_due.shape[1] :] = ~is_due[:, -len(steps) :] & ~self._is_counter
            is_closed[:, : self._origin - self._start] &= np.isnan(self._given.values[:, self._start :])
            self._note_gaps(is_closed)
            cells = Summands(*np.where(is_closed, 0, every))
        self._summing.add(cells, chains_at(steps, marginals), steps)

    def totals(self) -> list[Totals]:
        found, size = [], np.fmax(*np.abs(self._given.ends))
        every = zip(self._periods, self._summing.totals(self._level), size, are_whole(self._given.values), strict=True)
        for periods, fields, largest, is_whole in every:
            fields = np.where(self._is_angle, np.nan, _tidy(fields[:, 1:], largest))
            fields[1:] = np.where(is_whole, _to_whole(fields), fields[1:])
            found.append(Totals(periods.starts, np.diff(periods.firsts), *fields))
        return found

    def _from_the_origin(self, periods: Periods) -> Periods:
        first = int(periods.firsts.searchsorted(self._origin, "right")) - 1
        began_earlier, goes_on = periods.is_partial
        return Periods(periods.firsts[first:], periods.starts[first:], (began_earlier and not first, goes_on))

    def _summands(
        self, marginals: Marginals, is_open: Bools, answers: Sequence[Estimated], is_forecast: bool
    ) -> Summands:
        values, lower, upper = (
            np.array([getattr(each, name) for each in answers]) for name in ("values", "lower", "upper")
        )
        mean, deviation, skewness = values.copy(), np.zeros(values.shape), np.zeros(values.shape)
        mean[is_open], deviation[is_open], skewness[is_open] = marginals.of(is_open).moments()
        floor, ceiling = marginals.floor, marginals.ceiling
        if is_forecast or self._is_state.any():
            said = np.array([each.mean for each in answers])
            mean = said if is_forecast else mean
        if self._is_state.any():
            is_unsure = is_open & self._is_state
            chance, low, high = (each[is_unsure] for each in (said, floor, ceiling))
            spread = np.sqrt(chance * (1 - chance))
            mean[is_unsure], deviation[is_unsure] = low + chance * (high - low), spread * (high - low)
            skewness[is_unsure] = (1 - 2 * chance) / spread
        return Summands(
            np.where(self._is_counter, values, mean), deviation, skewness * deviation, lower, upper, floor, ceiling
        )

    def _so_far(self, ahead: Summands) -> Summands:
        """A gap gets the usual reading of its phase. A counter's gets the line to its next reading or forecast."""
        values = self._given.values
        readings = values[:, self._start :]
        mean, deviation = readings.copy(), np.zeros(readings.shape)
        for member, channel in np.argwhere(np.isnan(readings).any(axis=1)):
            line, cells = values[member, :, channel, None], np.s_[member, :, channel, None]
            if self._is_counter[channel]:
                mean[cells] = interpolate(np.vstack([line, ahead.mean[cells][:1]]))[self._start : -1]
                deviation[cells] = ahead.deviation[cells][0] / 2
                continue
            season = max(int(self._seasons[member, channel, 0]), 1)
            recent = line[-max(_CYCLES * season, _FEWEST_STEPS, readings.shape[1]) :]
            usual = seasonal_mean(recent, season, season)[np.arange(-len(recent), 0) % season]
            spread = np.fmax(observed_deviation(recent - usual), ahead.deviation[cells].mean())
            mean[cells] = np.where(np.isnan(usual), ahead.mean[cells].mean(), usual)[-readings.shape[1] :]
            deviation[cells] = spread
        deviation *= np.isnan(readings)
        floor, ceiling = (np.broadcast_to(each, readings.shape).copy() for each in self._given.bounds)
        half = normal_factor(self._level) * deviation
        mean, lower, upper, floor, ceiling = (
            restore_readings(each, readings) for each in (mean, mean - half, mean + half, floor, ceiling)
        )
        return Summands(mean, deviation, 0 * deviation, lower, upper, floor, ceiling)

    def _note_gaps(self, is_closed: Bools) -> None:
        steps = np.arange(self._start, self._start + is_closed.shape[1])[:, None]
        is_summed = steps >= np.array([each.firsts[0] for each in self._periods])[:, None, None]
        past = self._origin - self._start
        is_gap = np.isnan(self._given.values[:, self._start :]) & (is_summed & ~is_closed)[:, :past]
        self._notes.summed(is_gap, is_summed & is_closed)


def _to_whole(fields: Floats) -> Floats:
    """The bounds of a sum of whole numbers. A slow mover's lower one would otherwise leave out selling nothing."""
    value, lower, upper = fields
    return np.array([np.minimum(np.rint(lower), value), np.maximum(np.rint(upper), value)])


def _tidy(fields: Floats, largest: Floats) -> Floats:
    """Rounds away what floating point made up, and what is far finer than the interval."""
    finest = np.fmax(np.fmax(np.fmax(np.abs(fields[0]), largest) * 1e-14, (fields[2] - fields[1]) * 1e-7), 1e-200)
    digits = 10 ** -np.floor(np.log10(finest))
    tidy: Floats = np.rint(fields * digits) / digits
    return tidy
