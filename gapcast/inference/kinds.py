"""The first stage of the pipeline and the last: counters and angles are coded, and the answers are turned back."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from gapcast.guides.faults import FROZEN, SPIKE, ZERO
from gapcast.inference.distribution import Modelled
from gapcast.intervals import MAP_LEVEL, normal_factor
from gapcast.series import angles, counters
from gapcast.series.arrays import Bools, Floats
from gapcast.series.coding import Coding
from gapcast.series.scaling import Scaler
from gapcast.series.seasons import two_periods
from gapcast.series.series import Series
from gapcast.series.states import States
from gapcast.series.statistics import extremes, mean_of_band, observed_deviation, observed_mean, reading_counts


class Coded:
    """Series of one length whose channels are of the same kinds. Arrays are series × step × channel."""

    def __init__(
        self, coding: Coding, series: Sequence[Series], readings: Floats, names: Sequence[str], to_forecast: bool
    ) -> None:
        self._coding, self._series, self._readings = coding, series, readings
        self._counters, self._counted = coding.of_kind("counter"), coding.holding("increment")
        self._states = coding.of_kind("state")
        self.values = coding.encode(readings, to_forecast=to_forecast)
        """What the network is shown."""
        self._two_values = States.of(readings[..., self._states], [names[each] for each in self._states])

    def needed_for(self, steps: range) -> range:
        """The steps to impute so that these can be answered: a counter's gap is summed whole."""
        margin = counters.LONGEST_GAP if self._counters else 0
        return range(max(steps.start - margin, 0), min(steps.stop + margin, self._readings.shape[1]))

    def imputed(self, modelled: Modelled, steps: range) -> Modelled:
        """In the user's channels."""
        width, by_level = self._readings.shape[2], {}
        edges = self._counters and counters.Edges._make(each[:, steps.start : steps.stop] for each in self._edges)
        for level in modelled.by_level:
            by_level[level] = own = self._angles_and_states(modelled, level)
            if edges and self._counted:
                among = [self._counters.index(each) for each in self._counted]
                rates, halves = self._increments(modelled, level)
                own_edges = counters.Edges._make(each[..., among] for each in edges)
                own[..., self._counted] = counters.summed_across_gaps(
                    own_edges, rates, halves, self._power, self._usual(level)
                )
            if edges:
                own[..., self._counters] = counters.between_readings(self._tidy(own[..., self._counters]), edges)

        mean = self._chances(modelled)
        _, lower, upper = by_level[MAP_LEVEL]
        widths = np.where(np.equal(self._coding.kinds, "angle"), (upper - lower) % 360, upper - lower)
        assert modelled.uncertainty is not None
        is_number = np.equal(self._coding.kinds, "number")
        uncertainty = np.where(is_number, modelled.uncertainty[..., :width], widths / (2 * normal_factor(MAP_LEVEL)))
        if mean is not None:
            chance = mean[..., self._states]
            uncertainty[..., self._states] = self._two_values.deviation(chance)
            readings = self._readings[:, steps.start : steps.stop, self._states]
            mean[..., self._states] = np.where(np.isnan(readings), chance, readings == self._two_values.high)
        return self._with_faults(modelled)._replace(by_level=by_level, uncertainty=uncertainty, mean=mean)

    def forecast(self, modelled: Modelled) -> Modelled:
        assert modelled.existence is not None
        assert modelled.outcomes is not None
        width, by_level = self._readings.shape[2], {}
        existence = modelled.existence[..., :width]
        for level in modelled.by_level:
            by_level[level] = own = self._angles_and_states(modelled, level)
            if counted := self._counted:
                rates, halves = self._increments(modelled, level)
                history = self._readings[..., counted]
                own[..., counted] = counters.summed_ahead(history, rates, halves, existence[..., counted], self._power)
            if each := self._counters:
                own[..., each] = counters.from_the_last_reading(self._tidy(own[..., each]), self._readings[..., each])

        # A counter's value is a sum of means already, and an angle's is the mean direction.
        mean = np.where(np.isin(self._coding.kinds, ["counter", "angle"]), by_level[MAP_LEVEL][0], np.nan)
        if (chances := self._chances(modelled)) is not None:
            mean[..., self._states] = chances[..., self._states]
        outcomes = modelled.outcomes._replace(values=modelled.outcomes.values[:, :, :width])
        return Modelled(by_level, existence=existence, mean=mean, outcomes=outcomes)

    def _angles_and_states(self, modelled: Modelled, level: float) -> Floats:
        fields, width = modelled.by_level[level], self._readings.shape[2]
        own = fields[..., :width].copy()
        if circled := self._coding.holding("cosine"):
            own[..., circled] = angles.from_coordinates(fields[..., circled], fields[..., width:])
        if every := self._coding.of_kind("angle"):
            own[..., every] = angles.wrapped(own[..., every], self._readings[..., every], level)
        if (mean := self._chances(modelled)) is not None:
            own[..., self._states] = self._two_values.fields(mean[..., self._states], level)
        return own

    def _chances(self, modelled: Modelled) -> Floats | None:
        """Of each state's higher value, and NaN for the other channels."""
        if not self._states:
            return None
        fields = modelled.by_level[MAP_LEVEL]
        mean = np.full((*fields.shape[1:3], self._readings.shape[2]), np.nan)
        mean[..., self._states] = self._two_values.chance(fields[..., self._states])
        return mean

    def _increments(self, modelled: Modelled, level: float) -> tuple[Floats, Floats]:
        """Their means, since medians do not add up, and half of their intervals' widths. Unknown ones are 0."""
        own, central = (
            np.nan_to_num(modelled.by_level[each][..., self._counted]).clip(0) for each in (level, MAP_LEVEL)
        )
        # A band leaves out what is as rare as rain, and a sum of many steps cannot.
        least_rate, least_half = self._usual(level) * self._seldom_rises / 2
        return np.maximum(mean_of_band(central), least_rate), np.maximum((own[2] - own[1]) / 2, least_half)

    def _usual(self, level: float) -> Floats:
        """The same two, of each counter as a whole."""
        return np.nan_to_num([observed_mean(self._rates), normal_factor(level) * observed_deviation(self._rates)])

    def _with_faults(self, modelled: Modelled) -> Modelled:
        """A counter that stands still is frozen. An angle or a state has no level to shift, and no dead value."""
        if modelled.anomaly is None or modelled.fault is None:
            return modelled
        width, kinds = self._readings.shape[2], np.array(self._coding.kinds)
        anomaly, fault = modelled.anomaly[..., :width].copy(), modelled.fault[..., :width]
        circled = self._coding.holding("cosine")
        anomaly[..., circled] = np.fmax(anomaly[..., circled], modelled.anomaly[..., width:]) ** 2
        fault = np.where((kinds != "number") & (fault == ZERO), FROZEN, fault)
        is_possible = (kinds != "state") & ((kinds != "angle") | (fault == FROZEN) | (fault == SPIKE))
        return modelled._replace(anomaly=anomaly, fault=fault * is_possible)

    def _tidy(self, fields: Floats) -> Floats:
        """Rounds away what summing made up, and keeps as many digits as the readings can have."""
        size = np.fmax(extremes(np.abs(self._readings[..., self._counters]))[1], 1e-90)
        return Scaler(size, size * 1e-6).tidy(fields)

    @cached_property
    def _edges(self) -> counters.Edges:
        return counters.Edges.of(self._readings[..., self._counters])

    @cached_property
    def _rates(self) -> Floats:
        return self.values[..., self._counted]

    @cached_property
    def _seldom_rises(self) -> Bools:
        seldom: Bools = 4 * (self._rates > 0).sum(axis=1, keepdims=True) < reading_counts(self._rates)
        return seldom

    @cached_property
    def _power(self) -> Floats:
        periods = two_periods(self._series, self._rates, Scaler.fit(self._rates), pooled=False)
        return counters.persistence(self._rates, periods)
