"""The one predictor. The service, the commands, Python, calibration and evaluation all answer through it."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path

import numpy as np

from gapcast.errors import EngineError, InputError, listing, quote
from gapcast.inference.batches import Batch, concatenate
from gapcast.inference.bundle import Bundle, find_bundle
from gapcast.inference.card import Card
from gapcast.inference.engine import Arrays, Engine, usable_cores
from gapcast.inference.folds import FOLDS, hidden_cells
from gapcast.inference.job import Job, Part, Plan, Remarks
from gapcast.inference.query import Answer, Query, SeriesAnswer, require_readings
from gapcast.inference.view import View

_CALL_WORK = {"cpu": 16_000, "cuda": 2_000_000}  # cells × passes a call: what a cache holds, what fills a GPU
_PIECE_CELLS = 1_000_000


@dataclass(frozen=True)
class Prepared:
    """A whole query, checked and cut into windows."""

    query: Query
    view: View
    plans: list[Plan]
    job: Job


class Predictor:
    def __init__(self, bundle: Bundle, engine: Engine) -> None:
        self.name, self.version, self.manifest, self.engine = (
            bundle.name,
            bundle.version,
            bundle.manifest,
            engine,
        )
        self.call_work = _CALL_WORK[engine.device.partition(":")[0]]
        self.card = Card.of(bundle, engine.device)
        self._views = lru_cache(maxsize=64)(partial(View, self.manifest))

    @classmethod
    def open(cls, model: Path, device: str) -> "Predictor":
        bundle = Bundle.read(find_bundle(model))
        return cls(bundle, Engine(bundle, device))

    def answer(self, query: Query) -> Answer:
        prepared = self.prepare(query)
        return self.finish(prepared, self._run_all(prepared.job.batches))

    def prepare(self, query: Query) -> Prepared:
        view = self._check(query)
        plans = [Plan(view, query, series) for series in query.series]
        return Prepared(query, view, plans, Job([Part(plan, range(len(plan.series))) for plan in plans]))

    def run(self, batch: Batch) -> Arrays:
        """One call of the engine."""
        inputs = batch.inputs
        if self.manifest.architecture == "uasa":
            inputs = {**inputs, "hidden": hidden_cells(inputs["mask"], batch.passes)}
        outputs = self.engine.run(batch.task, inputs)
        if not all(np.isfinite(output).all() for output in outputs.values()):
            raise EngineError(f"model {quote(self.name)} computed a value that is not finite")
        return outputs

    def finish(self, prepared: Prepared, outputs: Sequence[Arrays]) -> Answer:
        series = prepared.job.finish(outputs)
        remarks = Remarks(prepared.view, prepared.query)
        for plan in prepared.plans:
            remarks.add(plan)
        return Answer(self.name, self.version, prepared.view.names, series, remarks.notes())

    def stream(self, query: Query, notes: list[str]) -> Iterator[list[SeriesAnswer]]:
        """Answers in order, in bounded memory: a long imputation comes in stretches. Fills `notes` at the end."""
        view = self._check(query)
        remarks = Remarks(view, query)
        for parts in self._pieces(view, query):
            job = Job(parts)
            yield job.finish(self._run_all(job.batches))
            for part in parts:
                if part.steps.stop == len(part.plan.series):
                    remarks.add(part.plan)
        notes += remarks.notes()

    def _pieces(self, view: View, query: Query) -> Iterator[list[Part]]:
        window = self.manifest.window
        stretch = max(_PIECE_CELLS // len(self.manifest.channels), 4 * window)
        parts: list[Part] = []
        steps = 0
        for series in query.series:
            plan = Plan(view, query, series)
            size = stretch if query.task == "impute" else len(series)
            for start in range(0, len(series), size):
                parts.append(Part(plan, range(start, min(start + size, len(series)))))
                steps += window if query.task == "forecast" else max(len(parts[-1].steps), self.manifest.span)
                if steps >= stretch:
                    yield parts
                    parts, steps = [], 0
        if parts:
            yield parts

    def _run_all(self, batches: Sequence[Batch]) -> list[Arrays]:
        chunks = [batch.chunks(self.call_work) for batch in batches]
        if sum(map(len, chunks)) <= 2:
            return [concatenate([self.run(chunk) for chunk in each]) for each in chunks]
        with ThreadPoolExecutor(usable_cores()) as pool:
            return [concatenate(list(outputs)) for outputs in [pool.map(self.run, each) for each in chunks]]

    def _check(self, query: Query) -> View:
        manifest, options = self.manifest, query.options
        if query.task not in manifest.tasks:
            detail = f"model {quote(self.name)} cannot {query.task}; its tasks are {listing(manifest.tasks)}"
            raise InputError(detail, "wrong_task")
        if options.imputation and "impute" not in manifest.tasks:
            raise InputError(f"imputation: model {quote(self.name)} is Timeflies, which does not impute")
        if options.anomalies and options.passes < FOLDS:
            raise InputError(f"anomalies: expected {FOLDS} passes or more, found {options.passes}")
        if query.task == "forecast" and (options.horizon or 0) > (manifest.horizon or 0):
            raise InputError(f"horizon: expected at most {manifest.horizon}, found {quote(options.horizon)}")
        require_readings(query.series)
        return self._views(tuple(query.channels or manifest.channel_names), options.passes, options.level)
