"""One query on its way through the pipeline, a piece at a time: `prepare`, then an engine, then `finish`."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from gapcast.engines.engine import Arrays
from gapcast.inference.batches import Batch, Outputs, group_by_kind, join, share_out
from gapcast.inference.classify import Classifying
from gapcast.inference.drift import Drift
from gapcast.inference.forecast import Forecasting
from gapcast.inference.impute import Imputing
from gapcast.inference.notes import Notes
from gapcast.inference.panel import fit_panel, stack
from gapcast.inference.pieces import Stretch, split
from gapcast.inference.query import Query, SeriesAnswer
from gapcast.inference.setup import Setup

_PIECE_CELLS = 250_000
_PANEL_CELLS = 50_000  # what a cache holds


class Job:
    """Pieces are taken in order, and each is finished before the next is prepared."""

    def __init__(self, setup: Setup, query: Query) -> None:
        self.setup, self.query = setup, query
        self.notes, self.drift = Notes(setup, query), Drift()
        self._groups: list[_Group] = []
        self._kinds: list[list[Batch]] = []

    def pieces(self) -> Iterator[list[Stretch]]:
        """Only an imputation is cut along time, since only its answer is as long as the series."""
        manifest, task = self.setup.manifest, self.query.task
        room = max(_PIECE_CELLS // max(manifest.graph_channels, len(self.setup.names)), 4 * manifest.window)
        lengths = [len(each) for each in self.query.series]
        return split(lengths, room, least=manifest.run_length(task, 1), stretch=room if task == "impute" else None)

    def prepare(self, piece: list[Stretch]) -> list[Batch]:
        """The piece's windows, with those that can share a call joined."""
        if piece[0].steps.start:  # a later stretch of a long series, which has been fitted already
            alike = [piece]
        else:
            alike = list(self._alike(piece))
            self._groups = [_Group(self, [each.member for each in stretches]) for stretches in alike]
        batches = [
            batch
            for group, stretches in zip(self._groups, alike, strict=True)
            for batch in group.prepare(stretches[0].steps)
        ]
        self._kinds = group_by_kind(batches)
        return [join(kind) for kind in self._kinds]

    def finish(self, outputs: Sequence[Arrays]) -> list[SeriesAnswer]:
        """Takes the engine's outputs for each prepared batch, and gives the piece's answers in the query's order."""
        by_batch = {
            batch: share
            for kind, output in zip(self._kinds, outputs, strict=True)
            for batch, share in zip(kind, share_out(output, kind), strict=True)
        }
        answers = [answer for group in self._groups for answer in group.finish(by_batch)]
        return sorted(answers, key=lambda answer: answer.member)

    def _alike(self, piece: list[Stretch]) -> Iterator[list[Stretch]]:
        """Series of one length, all with stamps or all without."""
        groups = defaultdict(list)
        for stretch in piece:
            timeline = self.query.series[stretch.member].timeline
            groups[len(stretch.steps), timeline is None].append(stretch)
        for (length, _), stretches in groups.items():
            size = max(_PANEL_CELLS // (length * len(self.setup.names)), 1)
            yield from (stretches[start : start + size] for start in range(0, len(stretches), size))


class _Group:
    """The series that share a panel, and the tasks that they are wanted for."""

    def __init__(self, job: Job, members: list[int]) -> None:
        setup, task, options = job.setup, job.query.task, job.query.options
        self._members, self._series = members, [job.query.series[member] for member in members]
        values = stack(self._series)
        self._has_readings = np.asarray(~np.isnan(values).all(axis=(1, 2)))
        job.notes.unanswered += [member for member, has in zip(members, self._has_readings, strict=True) if not has]
        job.drift.count_readings(values, setup)

        self._imputing = self._classifying = self._forecasting = None
        if task == "forecast":
            self._forecasting = Forecasting(setup, self._series, values, options.steps_ahead(setup.manifest), job.notes)
        if task != "forecast" or options.imputation:
            panel = fit_panel(setup, self._series, values)
            job.notes.scaled(panel)
            if task == "classify":
                self._classifying = Classifying(setup, panel)
            if task == "impute" or options.imputation:
                self._imputing = Imputing(setup, panel, options, job.notes, job.drift)

    def prepare(self, steps: range) -> list[Batch]:
        self._steps = steps
        batches = [batch for task in (self._classifying, self._forecasting) if task for batch in task.batches]
        return batches + self._imputing.prepare(steps) if self._imputing else batches

    def finish(self, outputs: Outputs) -> Iterator[SeriesAnswer]:
        nothing, steps = [None] * len(self._members), self._steps
        filled = self._imputing.finish(outputs) if self._imputing else nothing
        classified = self._classifying.finish(outputs) if self._classifying else nothing
        futures = self._forecasting.finish(outputs) if self._forecasting else nothing
        for index, (member, whole) in enumerate(zip(self._members, self._series, strict=True)):
            series = whole if len(steps) == len(whole) else whole.cut(steps.start, steps.stop)
            if self._has_readings[index]:
                yield SeriesAnswer(series, member, steps.start, filled[index], classified[index], futures[index])
            else:
                yield SeriesAnswer(series, member, steps.start)
