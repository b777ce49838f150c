"""One query between *prepare* and *finish*: its windows go to an engine, and its answer is built from theirs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from gapcast.data.series import Series
from gapcast.errors import counted, listing
from gapcast.inference.batches import Batch, join, share_out
from gapcast.inference.classifying import Classifying
from gapcast.inference.engine import Arrays
from gapcast.inference.forecasting import Forecasting
from gapcast.inference.imputing import Imputing
from gapcast.inference.query import Query, SeriesAnswer, unanswered_note
from gapcast.inference.view import View


class Plan:
    """What is fitted on one whole series, and the tasks that it is wanted for."""

    def __init__(self, view: View, query: Query, series: Series) -> None:
        self.series = series
        self.seen = ~np.isnan(np.fmax.reduce(series.values))
        self.imputing: Imputing | None = None
        self.classifying: Classifying | None = None
        self.forecasting: Forecasting | None = None
        scaler = view.scaler.adapt(series.values)
        self.adapted = scaler.center != view.scaler.center
        if not self.seen.any():
            return
        if query.task == "impute" or query.options.imputation:
            self.imputing = Imputing(view, query.options, series, scaler, self.seen)
        if query.task == "classify":
            self.classifying = Classifying(view, series, scaler)
        if query.task == "forecast":
            horizon = query.options.horizon or view.manifest.horizon or 0
            self.forecasting = Forecasting(view, horizon, series, scaler, self.seen)


@dataclass
class Part:
    """A plan, and the steps of it to impute."""

    plan: Plan
    steps: range
    batches: list[Batch] = field(init=False)

    def __post_init__(self) -> None:
        plan = self.plan
        self.batches = [each.batch for each in (plan.classifying, plan.forecasting) if each]
        if plan.imputing:
            self.batches.append(plan.imputing.batch(self.steps))

    def finish(self, outputs: Iterator[Arrays]) -> SeriesAnswer:
        plan = self.plan
        return SeriesAnswer(
            plan.series if len(self.steps) == len(plan.series) else plan.series.cut(self.steps.start, self.steps.stop),
            classified=plan.classifying.finish(next(outputs)) if plan.classifying else None,
            future=plan.forecasting.finish(next(outputs)) if plan.forecasting else None,
            filled=plan.imputing.finish(self.steps, self.batches[-1], next(outputs)) if plan.imputing else None,
        )


class Job:
    """Parts whose windows are joined by kind. `finish` takes the engine's outputs for each of `batches`."""

    def __init__(self, parts: Sequence[Part]) -> None:
        self._parts = parts
        self._kinds: dict[object, list[Batch]] = {}
        for part in parts:
            for batch in part.batches:
                self._kinds.setdefault(batch.kind, []).append(batch)
        self.batches = [join(batches) for batches in self._kinds.values()]

    def finish(self, outputs: Sequence[Arrays]) -> list[SeriesAnswer]:
        shares = {
            kind: share_out(output, batches)
            for (kind, batches), output in zip(self._kinds.items(), outputs, strict=True)
        }
        return [part.finish(next(shares[batch.kind]) for batch in part.batches) for part in self._parts]


class Remarks:
    """Gathers what users should know about how their series were answered."""

    def __init__(self, view: View, query: Query) -> None:
        self._view, self._query = view, query
        self._dead: list[object] = []
        self._count = self._long_gaps = 0
        self._unseen, self._adapted, self._silent = np.zeros((3, len(view.names)), int)

    def add(self, plan: Plan) -> None:
        if not plan.seen.any():
            self._dead.append(self._count if plan.series.id is None else plan.series.id)
        else:
            self._unseen += ~plan.seen
            self._adapted += plan.adapted
            self._long_gaps += bool(plan.imputing and plan.imputing.has_long_gap)
            if plan.forecasting:
                self._silent += plan.forecasting.silent
        self._count += 1

    def notes(self) -> list[str]:
        view, window = self._view, counted(self._view.manifest.window, "step")
        notes = list(self._query.notes)
        if self._dead:
            notes.append(unanswered_note(self._dead))
        if len(view.columns) < len(view.manifest.channels):
            absent = np.delete(view.manifest.channel_names, view.columns).tolist()
            notes.append(f"not in the input, so never observed: {listing(absent)}")
        if view.untrained:
            notes.append(f"never observed in training, so the answers mean little: {listing(view.untrained)}")
        for counts, remark in (
            (self._unseen, "never observed in at least one series"),
            (self._adapted, "far outside the training range in at least one series, so rescaled"),
            (
                self._silent,
                f"silent for the last {window} in at least one series, so forecast from older readings",
            ),
        ):
            if counts.any():
                notes.append(f"{remark}: {listing(view.names[index] for index in np.flatnonzero(counts))}")
        if self._long_gaps:
            notes.append(f"with a gap longer than the window of {window}: {counted(self._long_gaps, 'series')}")
        return notes
