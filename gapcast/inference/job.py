"""One query between *prepare* and *finish*: its windows go to an engine, and its answer is built from theirs."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import repeat
from typing import Any

import numpy as np

from gapcast.engines.engine import Arrays
from gapcast.errors import counted, listing
from gapcast.inference.batches import Batch, join, share_out
from gapcast.inference.classifying import Classifying
from gapcast.inference.forecasting import Forecasting
from gapcast.inference.imputing import Imputing
from gapcast.inference.query import Query, SeriesAnswer, unanswered_note
from gapcast.inference.stack import Stack
from gapcast.inference.view import View
from gapcast.series.seasons import two_periods

_STACK_CELLS = 50_000  # what a cache holds


class Plan:
    """What is fitted on a stack of whole series, and the tasks that it is wanted for."""

    def __init__(self, view: View, query: Query, members: list[int], periods: tuple[int, ...]) -> None:
        self.members = members
        """The series' places in the query."""
        self.stack = stack = Stack(view, [query.series[member] for member in members])
        self.alive: Any = stack.seen.reshape(-1, stack.width).any(axis=1)
        horizon = query.options.steps_ahead(view.manifest)
        self.imputing = Imputing(stack, query.options) if query.task == "impute" or query.options.imputation else None
        self.classifying = Classifying(stack) if query.task == "classify" else None
        self.forecasting = Forecasting(stack, horizon, periods) if query.task == "forecast" else None


def plan(view: View, query: Query, members: Iterable[int]) -> list[Plan]:
    """Stacks those of the query's series that are alike."""
    plans = []
    for length, group in _grouped((len(query.series[each]), each) for each in members):
        size = max(_STACK_CELLS // (length * len(view.names)), 1)
        for some in (group[start : start + size] for start in range(0, len(group), size)):
            periods: Iterable[tuple[int, ...]] = repeat(view.manifest.periods)
            if view.manifest.general and query.task == "forecast":
                periods = two_periods([query.series[each] for each in some])
            plans += [Plan(view, query, alike, own) for own, alike in _grouped(zip(periods, some, strict=False))]
    return plans


def _grouped(pairs: Iterable[tuple[Any, int]]) -> Iterable[tuple[Any, list[int]]]:
    groups = defaultdict(list)
    for key, member in pairs:
        groups[key].append(member)
    return groups.items()


class Part:
    """A plan, and the steps of it to impute: by default all."""

    def __init__(self, plan: Plan, steps: range | None = None) -> None:
        self.plan, self.steps = plan, steps or range(len(plan.stack))
        self.batches = [each.batch for each in (plan.classifying, plan.forecasting) if each]
        if plan.imputing:
            self.batches += plan.imputing.batches(self.steps)

    def finish(self, outputs: list[Arrays]) -> Iterator[tuple[int, SeriesAnswer]]:
        plan, steps, series = self.plan, self.steps, self.plan.stack.series
        if len(steps) < len(plan.stack):
            series = [each.cut(steps.start, steps.stop) for each in series]
        first = int(bool(plan.classifying or plan.forecasting))
        results: list[Iterable[Any]] = [
            plan.imputing.finish(steps, self.batches[first], outputs[first:]) if plan.imputing else repeat(None),
            plan.classifying.finish(outputs[0]) if plan.classifying else repeat(None),
            plan.forecasting.finish(outputs[0]) if plan.forecasting else repeat(None),
        ]
        for member, is_alive, each, *found in zip(plan.members, plan.alive, series, *results, strict=False):
            yield member, SeriesAnswer(each, *found) if is_alive else SeriesAnswer(each)


class Job:
    """Parts whose windows are joined by kind. `finish` takes the engine's outputs for each of `batches`."""

    def __init__(self, parts: Sequence[Part]) -> None:
        self.parts = parts
        self._kinds: dict[object, list[Batch]] = {}
        for part in parts:
            for batch in part.batches:
                self._kinds.setdefault(batch.kind, []).append(batch)
        self.batches = [join(batches) for batches in self._kinds.values()]

    def finish(self, outputs: Sequence[Arrays]) -> list[SeriesAnswer]:
        """In the query's order."""
        shares = {
            kind: share_out(output, batches)
            for (kind, batches), output in zip(self._kinds.items(), outputs, strict=True)
        }
        answers: dict[int, SeriesAnswer] = {}
        for part in self.parts:
            answers.update(part.finish([next(shares[batch.kind]) for batch in part.batches]))
        return [answers[member] for member in sorted(answers)]


class Remarks:
    """Gathers what users should know about how their series were answered."""

    def __init__(self, view: View, query: Query) -> None:
        self._view, self._query = view, query
        self._dead: list[int] = []
        self._long_gaps = 0
        self._channels: dict[str, set[int]] = defaultdict(set)

    def add(self, plan: Plan) -> None:
        stack, window = plan.stack, counted(self._view.manifest.window, "step")
        if not stack.seen.all():
            self._dead += [member for member, is_alive in zip(plan.members, plan.alive, strict=True) if not is_alive]
            self._remark(
                "never observed in at least one series", stack, ~stack.seen & np.repeat(plan.alive, stack.width)
            )
        self._remark("far outside the training range in at least one series, so rescaled", stack, stack.adapted)
        if plan.forecasting:
            remark = f"silent for the last {window} in at least one series, so forecast from older readings"
            self._remark(remark, stack, plan.forecasting.silent)
        if plan.imputing and len(stack) > self._view.manifest.window:
            self._long_gaps += int(plan.imputing.has_long_gap.reshape(-1, stack.width).any(axis=1).sum())

    def notes(self) -> list[str]:
        view, series, notes = self._view, self._query.series, list(self._query.notes)
        if self._dead:
            notes.append(
                unanswered_note([each if series[each].id is None else series[each].id for each in sorted(self._dead)])
            )
        notes += view.notes
        for remark, channels in sorted(self._channels.items()):
            notes.append(f"{remark}: {listing(view.names[index] for index in sorted(channels))}")
        if self._long_gaps:
            window = counted(view.manifest.window, "step")
            notes.append(f"with a gap longer than the window of {window}: {counted(self._long_gaps, 'series')}")
        return notes

    def _remark(self, remark: str, stack: Stack, columns: Any) -> None:
        if channels := stack.channel[columns].tolist():
            self._channels[remark].update(channels)
