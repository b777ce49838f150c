"""Imputation around the engine: from a panel to windows, and from the graph's outputs to filled cells."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gapcast.bundle.manifest import SHARES
from gapcast.guides.context import Context
from gapcast.inference.batches import Batch, Outputs
from gapcast.inference.distribution import Estimate, in_users_units, restore_readings
from gapcast.inference.drift import Drift
from gapcast.inference.encoding import Windows, decode, encode
from gapcast.inference.notes import Notes
from gapcast.inference.panel import Panel
from gapcast.inference.probe import Probe
from gapcast.inference.query import Filled, Options
from gapcast.inference.setup import Setup
from gapcast.intervals import REACHES, UNPROBED, WHOLE_CHANNEL, normal_factor, reach
from gapcast.series.arrays import Bools, Floats
from gapcast.series.gaps import Gaps, interpolate, measure_gaps
from gapcast.series.statistics import observed_mean
from gapcast.series.windows import covering_starts, cut_windows, stitch


class Cells(NamedTuple):
    """The graph's outputs, scaled, as series × step × channel."""

    value: Floats
    scale: Floats
    uncertainty: Floats
    surprise: Floats | None = None


class Imputing:
    """A panel is answered a stretch at a time, in order, with the same numbers as all at once."""

    def __init__(self, setup: Setup, panel: Panel, options: Options, notes: Notes, drift: Drift) -> None:
        self._setup, self._panel, self._options, self._notes, self._drift = setup, panel, options, notes, drift
        manifest = setup.manifest
        self._size = min(panel.length, manifest.window)
        self._starts = covering_starts(panel.length, self._size)
        self._context = None
        if "context" in manifest.signature.graphs["impute"].inputs:
            self._context = Context(panel.values, panel.scaler, manifest.periods_of(panel.series, panel.values))
        self._probe, self._widening = None, np.array(UNPROBED if manifest.calibration.probe else 1, np.float32)
        if manifest.calibration.probe and panel.length >= 2 * manifest.window:
            self._probe = Probe(setup, panel, self._context)
        self._has_long_gap: Bools = np.zeros(len(panel.series), bool)

    def prepare(self, steps: range) -> list[Batch]:
        """The batches whose outputs `finish` takes next."""
        setup, panel = self._setup, self._panel
        first, stop = self._starts.searchsorted([steps.start - self._size + 1, steps.stop])
        self._steps, self._over = steps, self._starts[first:stop]
        scaled = panel.scaler.scale(panel.values[:, self._over[0] : self._over[-1] + self._size])
        self._windows = cut_windows(scaled, self._over - self._over[0], self._size)
        windows = Windows(self._windows, context=self._context.cut(self._over, self._size) if self._context else None)
        self._batch = Batch("impute", setup.passes, encode(setup.manifest, "impute", windows, setup.placement))
        return [self._batch, self._probe.batch] if self._probe else [self._batch]

    def finish(self, outputs: Outputs) -> Sequence[Filled]:
        setup, panel, steps = self._setup, self._panel, self._steps
        if self._probe:
            self._widening, self._probe = self._probe.factors(outputs), None
        cells, gaps = self._decode(outputs), self._gaps()

        groups = np.where(panel.seen, reach(gaps.length), WHOLE_CHANNEL)
        half = setup.impute_factors[groups, np.arange(len(setup.names))] * self._widening
        half *= cells.scale + setup.map_weight * cells.uncertainty
        if panel.length > self._size and (long := gaps.length > self._size).any():
            has_long_gap = (long & panel.seen).any(axis=(1, 2))
            self._notes.long_gaps += int(np.count_nonzero(has_long_gap & ~self._has_long_gap))
            self._has_long_gap |= has_long_gap
            whole = normal_factor(setup.level) * panel.deviation
            half = np.maximum(half, long * np.minimum(4 * gaps.depth / self._size, 1) * whole)

        readings = panel.values[:, steps.start : steps.stop]
        mask = ~np.isnan(readings)
        fields = restore_readings(in_users_units(panel, Estimate(cells.value, half, half)), readings)
        uncertainty = np.where(panel.unknown, np.nan, panel.scaler.tidy(cells.uncertainty * panel.scaler.spread))
        if self._options.max_gap is not None:
            too_long = gaps.length > self._options.max_gap
            fields[:, too_long] = uncertainty[too_long] = np.nan
        values, lower, upper = fields
        anomaly = [] if cells.surprise is None else [np.where(mask, self._rank(cells.surprise), np.nan)]
        return list(map(Filled, values, mask, uncertainty, lower, upper, *anomaly))

    def _decode(self, outputs: Outputs) -> Cells:
        setup, answered = self._setup, outputs[self._batch]

        def field(name: str) -> Floats:
            return decode(answered[name], self._size, len(setup.names), setup.placement)

        fields = [field("value"), field("scale"), field("uncertainty")]
        if setup.passes:
            surprise = field("surprise")
            self._drift.count_checks(surprise, setup.usual_surprise)
            fields += [surprise] * self._options.anomalies
        if len(self._starts) == 1:
            return Cells(*fields)

        observed = ~np.isnan(self._windows)
        fields[0] = self._bridge(fields[0], ~observed.any(axis=1, keepdims=True))
        confidence = np.where(observed, 1, (fields[1] + 1e-6) ** -2)
        skipped = self._steps.start - self._over[0]
        return Cells(
            *(each[:, skipped : skipped + len(self._steps)] for each in stitch(fields, confidence, self._over))
        )

    def _gaps(self) -> Gaps:
        """Exact up to the longest length that changes an answer."""
        steps, margin = self._steps, 1 + max(self._size, self._options.max_gap or 0, 2 ** len(REACHES))
        start = max(steps.start - margin, 0)
        gaps = measure_gaps(~np.isnan(self._panel.values[:, start : steps.stop + margin]))
        inner = slice(steps.start - start, steps.stop - start)
        return Gaps(gaps.length[:, inner], gaps.depth[:, inner])

    def _bridge(self, value: Floats, empty: Bools) -> Floats:
        """A window with no reading on a channel takes its level from the windows on either side."""
        if not empty.any():
            return value
        levels = self._levels[:, self._over].reshape(empty.shape)
        return value + np.where(empty & ~np.isnan(levels), levels - value.mean(axis=1, keepdims=True), 0)

    @cached_property
    def _levels(self) -> Floats:
        values = self._panel.values
        means = np.full(values.shape, np.nan)
        for start in self._starts:
            means[:, start] = observed_mean(values[:, start : start + self._size])[:, 0]
        return self._panel.scaler.scale(interpolate(means))

    def _rank(self, surprise: Floats) -> Floats:
        """The share of normal readings that surprise less."""
        if self._setup.surprises is None:
            return surprise
        ranks = [
            np.interp(surprise[..., channel], usual, SHARES) for channel, usual in enumerate(self._setup.surprises)
        ]
        return np.stack(ranks, axis=-1).round(4)
