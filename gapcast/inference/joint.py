"""The last stage, for what is asked of a panel's cells together: samples, totals, and thresholds."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from gapcast.guides.blocks import SHARED_STEPS
from gapcast.inference.answers import Estimated, Filled, Future
from gapcast.inference.declared import by_channel
from gapcast.inference.distribution import Modelled, restore_readings
from gapcast.inference.finishing import Answered, Readings
from gapcast.inference.notes import Notes
from gapcast.inference.options import Options
from gapcast.inference.totals import Totalling
from gapcast.joint.arrivals import draw_arrivals
from gapcast.joint.dependence import SHORTEST_REACH, Chains, fit_dependence
from gapcast.joint.draws import MIXED_CHANNELS, Walk, generator
from gapcast.joint.marginals import MEDIAN, Marginals, knots_of, knots_of_states, put_in_order
from gapcast.joint.thresholds import Crossings
from gapcast.joint.variogram import correlate_channels, measure_moves
from gapcast.series import angles, counters
from gapcast.series.arrays import Bools, Floats, Ints
from gapcast.series.gaps import nearest_readings
from gapcast.series.scaling import Scaler
from gapcast.series.series import Series
from gapcast.series.states import States
from gapcast.series.statistics import at_steps

_FITTED_STEPS = {"impute": 8192, "forecast": 1024}
_NEVER = np.float32(1e9)  # steps, to a reading that there is not


class Joint:
    """An imputation's stretches are taken in order. Arrays are series × step × channel."""

    def __init__(
        self,
        series: Sequence[Series],
        given: Readings,
        unexplained: Floats,
        periods: Ints,
        horizon: int,
        options: Options,
        names: Sequence[str],
        notes: Notes,
    ) -> None:
        """`unexplained` are the readings less the effect of known inputs. An imputation has no `horizon`."""
        self._given, self._options, self._names, self._horizon = given, options, names, horizon
        self._is_counter, self._is_angle = (np.equal(given.coding.kinds, kind) for kind in ("counter", "angle"))
        count, length, channels = given.values.shape
        self._readings = np.concatenate([given.values, np.full((count, horizon, channels), np.nan)], axis=1)
        self._is_read = is_read = ~np.isnan(self._readings)
        self._before, self._after = nearest_readings(is_read)

        reach = (np.minimum(self._after, length + horizon) - self._before.clip(-1) - 1).max(axis=1, keepdims=True)
        reach = np.full_like(reach, horizon) if horizon else reach
        end = length if length < SHARED_STEPS else max(int(self._before[:, -1].max()) + 1, 1)
        fitted = slice(max(end - max(_FITTED_STEPS["forecast" if horizon else "impute"], 4 * horizon), 0), end)
        lines = np.where(self._is_counter | self._is_angle, given.values[:, fitted], unexplained[:, fitted, :channels])
        self._variogram = measure_moves(
            lines.swapaxes(1, 2).reshape(count * channels, -1),
            periods[:, :channels].reshape(count * channels, -1),
            max(int(reach.max()), SHORTEST_REACH),
            *(np.tile(each, count) for each in (self._is_counter, self._is_angle)),
        )
        self._reach = reach
        self._last_counts: Floats | None = None
        self._dependence = fit_dependence(
            self._variogram, reach, is_read[:, fitted].mean(axis=1, keepdims=True), horizon > 0
        )

        self._totalling = options.totals and Totalling(series, given, periods, horizon, options, notes)
        thresholds = {side: self._by_channel(side, each) for side, each in options.thresholds.items()}
        self._crossings = Crossings(thresholds, given.values, horizon, options.seed) if thresholds else None
        if options.totals or thresholds:
            notes.unordered(self._is_angle)

    def imputed(self, modelled: Modelled, steps: range, answers: Sequence[Filled]) -> Iterator[Filled]:
        return _with_fields(answers, self._fields(modelled, steps, answers, None))

    def forecast(self, modelled: Modelled, answers: Sequence[Future], is_due: Bools) -> Iterator[Future]:
        """`is_due` ends with the horizon."""
        length = self._given.values.shape[1]
        fields = self._fields(modelled, range(length, length + self._horizon), answers, is_due)
        for samples, future, due, rng in zip(
            fields.get("samples", ()), answers, is_due[:, -self._horizon :], self._generators, strict=False
        ):
            assert future.silent is not None
            samples[~draw_arrivals(future.existence, future.silent, due, samples.shape[-1], rng)] = np.nan
        return _with_fields(answers, fields)

    def _fields(
        self, modelled: Modelled, steps: range, answers: Sequence[Estimated], is_due: Bools | None
    ) -> dict[str, Any]:
        """Each has an entry for each series."""
        marginals = self._marginals(modelled, steps, answers)
        fields: dict[str, Any] = {}
        is_open = ~self._is_read[:, steps.start : steps.stop] & ~np.isnan(marginals.knots[MEDIAN])
        is_last = steps.stop == self._readings.shape[1]
        if self._options.samples or self._crossings:
            chains = self._chains(steps, marginals)
        if self._options.samples:
            fields["samples"] = self._samples(marginals, chains, is_open, steps)
        if self._crossings:
            fields |= self._crossings.by_step(marginals, chains, is_open)
            fields |= self._crossings.at_any_step() if is_last else {}
        if self._totalling:
            self._totalling.add(marginals, is_open, answers, steps, is_due, self._chains)
            fields |= {"totals": self._totalling.totals()} if is_last else {}
        return fields

    def _chains(self, steps: range, marginals: Marginals) -> Chains:
        """The `marginals` are of the last of those steps, or of all."""
        own, numbers = slice(steps.start, steps.stop), np.arange(steps.start, steps.stop, dtype=np.int32)[:, None]
        before, after = self._before[:, own], self._after[:, own]
        since = np.where(before < 0, _NEVER, (numbers - before).astype(np.float32))
        until = np.where(after >= self._readings.shape[1], _NEVER, (after - numbers).astype(np.float32))
        deviation = np.zeros(since.shape)
        deviation[:, -marginals.floor.shape[1] :] = marginals.spread()
        deviation[..., self._is_counter] = 0  # or its rise over a day within a long gap would seem too certain
        return self._dependence.chains(since, until, deviation)

    def _marginals(self, modelled: Modelled, steps: range, answers: Sequence[Estimated]) -> Marginals:
        """A reading is all of its own knots, and a cell that was not answered has NaN."""
        readings, knots = self._readings[:, steps.start : steps.stop], knots_of(modelled.by_level)
        floor, ceiling = (np.broadcast_to(each, readings.shape).copy() for each in self._given.bounds)
        if self._is_angle.any():
            knots = np.where(self._is_angle, angles.nearest_turn(knots, knots[MEDIAN]), knots)
        put_in_order(knots)
        if states := self._given.coding.of_kind("state"):
            assert modelled.mean is not None
            floor[..., states], ceiling[..., states], _ = self._states
            knots[..., states] = knots_of_states(modelled.mean[..., states], *self._states[:2])
        knots[:, np.isnan([each.values for each in answers])] = np.nan
        return Marginals(*(restore_readings(each, readings) for each in (knots, floor, ceiling)))

    def _samples(self, marginals: Marginals, chains: Chains, is_open: Bools, steps: range) -> Floats:
        """Series × step × channel × draw."""
        readings = self._readings[:, steps.start : steps.stop]
        samples = readings[..., None].repeat(self._options.samples or 0, axis=-1)
        for member, walk in enumerate(self._walks):
            own = Chains(*(each[:, member] for each in chains))
            for some, scores in walk.scores(own, np.flatnonzero(is_open[member].any(axis=1))):
                cells = marginals.of((member, some))
                values = _rounded(cells.at(scores), cells)
                np.maximum(values, cells.floor[..., None], out=values)
                samples[member, some] = np.minimum(values, cells.ceiling[..., None], out=values)
        if not self._given.coding.is_plain:
            self._keep_kinds(np.moveaxis(samples, -1, 0), steps)
        return samples

    def _keep_kinds(self, samples: Floats, steps: range) -> None:
        """In place, on draw × series × step × channel."""
        coding, own = self._given.coding, slice(steps.start, steps.stop)
        if states := coding.of_kind("state"):
            low, high, _ = self._states
            drawn = samples[..., states]
            samples[..., states] = np.where(drawn > (low + high) / 2, high, low + 0 * drawn)  # NaN stays NaN
        if circled := coding.of_kind("angle"):
            samples[..., circled] = angles.within_a_turn(samples[..., circled], self._given.values[..., circled])
        if counted := coding.of_kind("counter"):
            readings, last = self._readings[..., counted], self._readings.shape[1] - 1
            before, after = (each[:, own][..., counted].clip(0, last) for each in (self._before, self._after))
            numbers = np.arange(steps.start, steps.stop)[:, None]
            edges = counters.Edges(
                at_steps(readings, before), at_steps(readings, after), numbers - before, after - numbers
            )
            if self._last_counts is not None:  # a gap may go on from the stretch before
                goes_on = (edges.since[:, :1] > 0) & ~edges.was_reset[:, :1]
                firsts = samples[:, :, :1, counted]
                samples[:, :, :1, counted] = np.where(goes_on, np.fmax(self._last_counts, firsts), firsts)
            samples[..., counted] = counters.between_readings(samples[..., counted], edges)
            self._last_counts = samples[:, :, -1:, counted]
        restore_readings(samples, self._readings[:, own])

    def _by_channel(self, side: str, given: float | dict[str, float]) -> Floats:
        """NaN for a channel that has no threshold. An angle has none, since a circle has no order."""
        channels = range(len(self._is_angle))
        named = by_channel(given, self._names, side) if isinstance(given, dict) else dict.fromkeys(channels, given)
        return np.where(self._is_angle, np.nan, [named.get(channel, np.nan) for channel in channels])

    @cached_property
    def _states(self) -> States:
        states = self._given.coding.of_kind("state")
        return States.of(self._given.values[..., states], [self._names[each] for each in states])

    @cached_property
    def _generators(self) -> list[np.random.Generator]:
        return [generator(self._options.seed, each) for each in self._given.values] if self._options.samples else []

    @cached_property
    def _walks(self) -> list[Walk]:
        """The noise and the quickest part of the channels go together as their moves over one step do."""
        count, _, channels = self._readings.shape
        moves = self._variogram.moves.reshape(count, channels, len(self._variogram.lags), -1)
        mixings = []
        if channels > 1:
            slow = self._variogram.lags.searchsorted(np.maximum(self._reach.max(axis=(1, 2)) // 3, 1), "right") - 1
            both = np.stack([moves[:, :, 0], moves[np.arange(count), :, slow]], axis=1)
            blocks = (both[:, :, start : start + MIXED_CHANNELS] for start in range(0, channels, MIXED_CHANNELS))
            mixings = [correlate_channels(each)[:, [0, 0, 1, 1]] for each in blocks]
        return [
            Walk(rng, self._options.samples or 0, channels, [each[member] for each in mixings])
            for member, rng in enumerate(self._generators)
        ]


def _rounded(draws: Floats, cells: Marginals) -> Floats:
    """To four digits of each cell's spread, which keeps JSON short. A reading's are put back by its bounds."""
    spread = np.fmax(np.fmax(cells.knots[-1] - cells.knots[0], 1e-9 * np.abs(cells.knots[0])), 1e-90)
    spread = np.fmin(spread, np.where(cells.ceiling > cells.floor, cells.ceiling - cells.floor, np.inf))
    return Scaler(spread, 1000 * spread[..., None]).tidy(draws)


def _with_fields(answers: Sequence[Answered], fields: dict[str, Any]) -> Iterator[Answered]:
    for member, answer in enumerate(answers):
        yield replace(answer, **{name: each[member] for name, each in fields.items()})
