"""The series that share a panel, through the stages of the tasks that they are wanted for."""

from collections.abc import Iterable, Iterator

import numpy as np

from gapcast.inference import finishing
from gapcast.inference.answers import Filled, Future, SeriesAnswer, Traits
from gapcast.inference.batches import Batch, Outputs
from gapcast.inference.classify import Classifying
from gapcast.inference.drift import Drift
from gapcast.inference.finishing import Readings
from gapcast.inference.forecast import Forecasting
from gapcast.inference.impute import Imputing
from gapcast.inference.joint import Joint
from gapcast.inference.kinds import Coded
from gapcast.inference.known import Explained
from gapcast.inference.notes import Notes
from gapcast.inference.panel import fit_panel
from gapcast.inference.query import Query
from gapcast.inference.setup import Setup
from gapcast.joint.arrivals import REMEMBERED_STEPS, chance_of_silence, due_steps
from gapcast.series.arrays import Ints
from gapcast.series.statistics import extremes


class Group:
    def __init__(
        self,
        setup: Setup,
        query: Query,
        horizon: int,
        members: list[int],
        readings: Readings,
        notes: Notes,
        drift: Drift,
    ) -> None:
        task, options = query.task, query.options
        self.members, self._series = members, [query.series[member] for member in members]
        self._readings, self._options, self._notes = readings, options, notes
        self._max_gap = query.longest_gap(self._series[0], setup.manifest)
        self._has_readings = np.asarray(~np.isnan(readings.ends[0]).all(axis=(1, 2)))
        notes.unanswered(~self._has_readings)

        self._coded, values, ends = None, readings.values, readings.ends
        if not readings.coding.is_plain:
            self._coded = Coded(readings.coding, self._series, values, setup.names, task == "forecast")
            notes.coded(readings.coding, np.isnan(values) | (task == "forecast"))
            values, ends = self._coded.values, extremes(self._coded.values)
        drift.count_readings(values, setup)

        self._explained, self._ahead = None, range(values.shape[1], values.shape[1] + horizon)
        if (holidays := options.holidays or setup.manifest.holidays) or any(each.known for each in self._series):
            to_forecast = task == "forecast" and not options.imputation
            self._explained = Explained(self._series, values, holidays, horizon, to_forecast=to_forecast)
            notes.unvaried(self._series)
            values, ends = self._explained.values, extremes(self._explained.values)

        self._imputing = self._classifying = self._forecasting = None
        if task == "forecast":
            self._forecasting = Forecasting(setup, self._series, values, horizon, notes)
        if task != "forecast" or options.imputation:
            panel = fit_panel(setup, self._series, values, ends)
            notes.scaled(panel)
            if task == "classify":
                self._classifying = Classifying(setup, panel, options.explain)
            if task == "impute" or options.imputation:
                self._imputing = Imputing(
                    setup, panel, options, notes, drift, self._explained.unsettled if self._explained else values
                )

        def joint(periods: Ints, ahead: int) -> Joint:
            return Joint(self._series, readings, values, periods, ahead, options, setup.names, notes)

        self._joint_gaps = joint(self._imputing.periods, 0) if self._imputing and options.is_joint else None
        self._joint_ahead = (
            joint(self._forecasting.periods, horizon) if self._forecasting and options.is_joint else None
        )

    def prepare(self, steps: range) -> list[Batch]:
        self._steps, self._imputed_steps = steps, self._coded.needed_for(steps) if self._coded else steps
        batches = [batch for task in (self._classifying, self._forecasting) if task for batch in task.batches]
        return batches + self._imputing.prepare(self._imputed_steps) if self._imputing else batches

    def finish(self, outputs: Outputs) -> Iterator[SeriesAnswer]:
        steps, kinds = self._steps, self._readings.coding.kinds
        classified = self._classifying.finish(outputs) if self._classifying else [None] * len(self.members)
        parts = zip(self._filled(outputs), classified, self._futures(outputs), strict=True)
        for index, (member, whole, part) in enumerate(zip(self.members, self._series, parts, strict=True)):
            series = whole if len(steps) == len(whole) else whole.cut(steps.start, steps.stop)
            if self._has_readings[index]:
                traits = Traits(kinds, *(side[index] for side in self._readings.bounds))
                yield SeriesAnswer(series, member, steps.start, *part, traits)
            else:
                yield SeriesAnswer(series, member, steps.start)

    def _filled(self, outputs: Outputs) -> Iterable[Filled | None]:
        if not self._imputing:
            return [None] * len(self.members)
        steps, readings = self._steps, self._readings
        # A counter's or a state's values are worked out from the bands.
        modelled = self._imputing.finish(outputs, self._options.needs_bands or self._coded is not None)
        if self._explained:
            modelled = self._explained.put_back(modelled, self._imputed_steps)
        if self._coded:
            first = steps.start - self._imputed_steps.start
            modelled = self._coded.imputed(modelled, self._imputed_steps).cut(slice(first, first + len(steps)))
        filled = finishing.filled(modelled, readings, steps, self._options, self._max_gap, self._notes)
        return self._joint_gaps.imputed(modelled, steps, list(filled)) if self._joint_gaps else filled

    def _futures(self, outputs: Outputs) -> Iterable[Future | None]:
        if not self._forecasting:
            return [None] * len(self.members)
        modelled = self._forecasting.finish(outputs)
        if self._explained:
            modelled = self._explained.with_second_forecast(self._explained.put_back(modelled, self._ahead))
        if self._coded:
            modelled = self._coded.forecast(modelled)
        if not (self._options.wants("silent") or self._joint_ahead):
            return finishing.futures(modelled, self._readings, None, self._options, self._notes)
        assert modelled.existence is not None
        is_read = ~np.isnan(self._readings.values[:, -REMEMBERED_STEPS:])
        is_due = due_steps(is_read, self._forecasting.periods[:, : is_read.shape[2]], len(self._ahead))
        silent = chance_of_silence(is_read, is_due, modelled.existence)
        futures = finishing.futures(modelled, self._readings, silent, self._options, self._notes)
        return self._joint_ahead.forecast(modelled, list(futures), is_due) if self._joint_ahead else futures
