"""The one predictor. The service, the commands, Python, calibration and evaluation all answer through it."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache, partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from gapcast.bundle.card import Card
from gapcast.bundle.storage import Bundle
from gapcast.engines.engine import GPU_CALL_WORK, Arrays, Engine, EngineName, buckets, usable_cores
from gapcast.errors import EngineError, InputError, listing, quote
from gapcast.inference.answers import SeriesAnswer, whole_series
from gapcast.inference.batches import Batch, concatenate
from gapcast.inference.declared import Declared
from gapcast.inference.devices import open_proven
from gapcast.inference.encoding import graph_inputs
from gapcast.inference.examples import example_inputs
from gapcast.inference.folds import FOLDS
from gapcast.inference.job import Job
from gapcast.inference.options import Options
from gapcast.inference.query import Query
from gapcast.inference.setup import Setup
from gapcast.series.known import NOT_FOR_CLASSES

_CPU_CALL_WORK = 16_000  # cells × passes a call, which is what a cache holds
_REMEMBERED_LETTERS = 10_000  # of a query's channels' names


class Predictor:
    def __init__(self, bundle: Bundle, engine: Engine, device: str = "auto", fallback: str | None = None) -> None:
        """`device` is what was asked for, which a pickled copy asks for again. `fallback` is why a GPU is not used."""
        self._bundle, self._device = bundle, device
        self.name, self.version, self.manifest, self.engine = bundle.name, bundle.version, bundle.manifest, engine
        self.fallback, self.takes_turns = fallback, engine.device != "cpu"
        self.is_broken = False
        """Whether a GPU fails whatever it is asked, as it does after some faults until the process ends."""
        self.call_work = int(
            (GPU_CALL_WORK if self.takes_turns else _CPU_CALL_WORK) / self.manifest.signature.cell_cost
        )
        self.card = Card.of(bundle, engine.name, engine.device, fallback)
        self._setups = lru_cache(maxsize=64)(partial(Setup, self.manifest))
        self._remembered = lru_cache(maxsize=64)(partial(Declared, self.manifest, options=Options()))

    @classmethod
    def open(cls, folder: Path, device: str, engine: EngineName = "auto") -> "Predictor":
        return cls.of(Bundle.read(folder), device, engine)

    @classmethod
    def of(cls, bundle: Bundle, device: str, engine: EngineName = "auto") -> "Predictor":
        opened, fallback = open_proven(bundle, device, engine)
        return cls(bundle, opened, device, fallback)

    def __reduce__(self) -> tuple[Any, ...]:
        """The bundle travels whole, so a worker needs no folder, and answers with the same version."""
        return Predictor.of, (self._bundle, self._device, self.engine.name)

    def warm(self) -> None:
        """Proves that the graphs run. A GPU runs each bucket twice, so that no request waits for it to be tuned."""
        manifest = self.manifest
        for task, passes in product(manifest.tasks, {0, FOLDS * manifest.makes_passes}):
            one = example_inputs(manifest, task, 1, manifest.window, passes)
            for count in buckets(one) * 2 if self.takes_turns else [1]:
                self.engine.run(task, {name: each.repeat(count, axis=0) for name, each in one.items()})

    def probe(self) -> None:
        """Finds out whether it `is_broken`."""
        try:
            self.engine.run(
                self.manifest.task, example_inputs(self.manifest, self.manifest.task, 1, self.manifest.window, 0)
            )
        except EngineError:
            self.is_broken = True
        else:
            self.is_broken = False

    def size(self, query: Query) -> tuple[int, int]:
        """Its cells on the grid, with padding, quantiles, samples and known inputs, and its masked passes."""
        manifest = self.manifest
        steps = sum(max(len(each), manifest.run_length(query.task, len(each))) for each in query.series)
        if query.task == "forecast" and not manifest.signature.graphs["forecast"].fixed_length:
            steps += sum(map(manifest.run_horizon, query.horizons(manifest)))  # may dwarf the history
        channels = max(manifest.graph_channels, query.series[0].values.shape[1])
        known = sum(rows.size for each in query.series for rows in each.known.values())
        copies = query.copies(query.series[0].values.shape[1])
        if query.task == "forecast" and not query.options.imputation:  # only the steps ahead are copied
            return (steps + sum(query.horizons(manifest)) * (copies - 1)) * channels + known, self._passes(query)
        return steps * channels * copies + known, self._passes(query)

    def start(self, query: Query) -> Job:
        """Checks the query. The caller then runs each of the job's pieces, as `stream` does."""
        self.check(query)
        return self.job(query)

    def job(self, query: Query) -> Job:
        """For a query that has been checked."""
        names = self.card.names_for(query.channels, query.series[0].values.shape[1])
        options = query.options
        is_usual = sum(map(len, names)) <= _REMEMBERED_LETTERS
        setup_for = partial(
            self._setups if is_usual else partial(Setup, self.manifest),
            passes=self._passes(query),
            levels=options.levels,
        )
        setup = setup_for(tuple(names))
        is_default = is_usual and not (options.kinds or options.bounds or options.non_negative)
        declared = self._remembered(tuple(names)) if is_default else Declared(self.manifest, names, options)
        return Job(setup, declared, query, setup_for)

    def run(self, batch: Batch) -> Arrays:
        """One call of the engine."""
        try:
            outputs = self.engine.run(batch.task, graph_inputs(self.manifest, batch.task, batch.inputs, batch.passes))
        except EngineError:
            if self.takes_turns:
                self.probe()
            raise
        if not all(np.isfinite(each).all() for each in outputs.values()):
            raise EngineError(f"model {quote(self.name)} computed a value that is not finite")
        return outputs

    def stream(self, query: Query, notes: list[str]) -> Iterator[list[SeriesAnswer]]:
        """Answers in order, in bounded memory: a long imputation comes in stretches. Fills `notes` at the end."""
        job = self.start(query)
        for piece in job.pieces():
            yield job.finish(self._run_all(job.prepare(piece)))
        notes += job.notes.sentences(query)
        if self.fallback:
            notes.append(f"The model ran on the CPU, since the GPU failed: {self.fallback}.")

    def answer(self, query: Query) -> list[SeriesAnswer]:
        """One for each series."""
        return whole_series(query, (answer for piece in self.stream(query, []) for answer in piece))

    def _passes(self, query: Query) -> int:
        """An imputation's values are the clean pass's, unless its kinds have them worked out from the bands."""
        options, manifest = query.options, self.manifest
        is_needed = options.needs_bands or query.task != "impute" or options.kinds or manifest.kinds
        return options.passes if manifest.makes_passes and is_needed else 0

    def _run_all(self, batches: Sequence[Batch]) -> list[Arrays]:
        chunks = [batch.chunks(self.call_work) for batch in batches]
        if sum(map(len, chunks)) <= 2:
            return [concatenate([self.run(chunk) for chunk in each]) for each in chunks]
        with ThreadPoolExecutor(usable_cores()) as pool:
            return [concatenate(list(outputs)) for outputs in [pool.map(self.run, each) for each in chunks]]

    def check(self, query: Query) -> None:
        manifest, options = self.manifest, query.options
        if query.task not in manifest.tasks:
            detail = f"model {quote(self.name)} cannot {query.task}; its tasks are {listing(manifest.tasks)}"
            raise InputError(detail, "wrong_task")
        if options.imputation and "impute" not in manifest.tasks:
            raise InputError(f"imputation: model {quote(self.name)} does not impute")
        if options.anomalies and "impute" in manifest.tasks and not manifest.makes_passes:
            raise InputError(f"anomalies: model {quote(self.name)} makes no masked passes to score readings with")
        if options.anomalies and options.passes < FOLDS:
            raise InputError(f"anomalies: expected {FOLDS} passes or more, found {options.passes}")
        if (horizon := max(query.horizons(manifest))) > (manifest.horizon or 0):
            found = f"{quote(options.horizon)}, which is {horizon}" if isinstance(options.horizon, str) else horizon
            raise InputError(f"horizon: expected at most {manifest.horizon}, found {found}")
        if query.task == "classify" and (options.holidays or any(each.known for each in query.series)):
            raise InputError(NOT_FOR_CLASSES)
        query.check_series(manifest)
