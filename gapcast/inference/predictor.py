"""The one predictor. The service, the commands, Python, calibration and evaluation all answer through it."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import lru_cache, partial
from importlib.util import find_spec
from itertools import product
from pathlib import Path

import numpy as np

from gapcast.bundle.card import Card
from gapcast.bundle.storage import Bundle
from gapcast.engines.engine import Arrays, Engine, EngineName, usable_cores
from gapcast.errors import EngineError, InputError, listing, quote
from gapcast.inference.batches import Batch, concatenate
from gapcast.inference.examples import example_inputs
from gapcast.inference.folds import FOLDS, hidden_cells
from gapcast.inference.job import Job, Part, Remarks, plan
from gapcast.inference.query import Answer, Query, SeriesAnswer, require_readings
from gapcast.inference.view import View

_CALL_WORK = {"cpu": 16_000, "cuda": 2_000_000}  # cells × passes a call: what a cache holds, what fills a GPU
_WARM_WINDOWS = 256
_PIECE_CELLS = 1_000_000


@dataclass(frozen=True)
class Prepared:
    """A whole query, checked and cut into windows."""

    query: Query
    view: View
    job: Job


def open_engine(bundle: Bundle, device: str, name: EngineName) -> Engine:
    if name != "torch":
        from gapcast.engines.onnx_engine import OnnxEngine

        return OnnxEngine(bundle, device)
    if not all(map(find_spec, ("torch", "safetensors", "jaxtyping"))):
        raise EngineError("--engine torch needs torch; install gapcast with its [train] extra", "not_installed")
    from gapcast.models.torch_engine import TorchEngine

    return TorchEngine(bundle, device)


class Predictor:
    def __init__(self, bundle: Bundle, engine: Engine) -> None:
        self.name, self.version, self.manifest, self.engine = bundle.name, bundle.version, bundle.manifest, engine
        self.call_work = _CALL_WORK[engine.device.partition(":")[0]]
        if self.manifest.architecture == "timeflies":  # which holds far less for each cell
            self.call_work *= 2
        self.card = Card.of(bundle, engine.name, engine.device)
        self._views = lru_cache(maxsize=64)(partial(View, self.manifest))

    @classmethod
    def open(cls, folder: Path, device: str, engine: EngineName = "auto") -> "Predictor":
        bundle = Bundle.read(folder)
        return cls(bundle, open_engine(bundle, device, engine))

    def warm(self) -> None:
        """Proves that the graphs run. A GPU runs each bucket twice, so that no request waits for it to be tuned."""
        manifest = self.manifest
        for task, passes in product(manifest.tasks, {0, FOLDS * (manifest.architecture == "uasa")}):
            most = max(self.call_work // (manifest.window * manifest.graph_channels * (1 + passes)), 1)
            for power in [0] if self.engine.device == "cpu" else [*range(min(most, _WARM_WINDOWS).bit_length())] * 2:
                self.engine.run(task, example_inputs(manifest, task, 2**power, manifest.window, passes))

    def size(self, query: Query) -> tuple[int, int]:
        """Its cells on the grid, padding included, and its masked passes."""
        manifest = self.manifest
        steps = sum(max(len(each), manifest.run_length(query.task, len(each))) for each in query.series)
        if manifest.general and query.task == "forecast":  # whose histories may be far shorter than their answers
            steps += len(query.series) * min(query.options.horizon or 0, manifest.horizon or 0)
        channels = max(manifest.graph_channels, query.series[0].values.shape[1])
        return steps * channels, query.options.passes * (manifest.architecture == "uasa")

    def answer(self, query: Query) -> Answer:
        prepared = self.prepare(query)
        return self.finish(prepared, self._run_all(prepared.job.batches))

    def prepare(self, query: Query) -> Prepared:
        view = self._check(query)
        return Prepared(query, view, Job([Part(each) for each in plan(view, query, range(len(query.series)))]))

    def run(self, batch: Batch) -> Arrays:
        """One call of the engine."""
        inputs = batch.inputs
        if self.manifest.architecture == "uasa":
            inputs = {**inputs, "hidden": hidden_cells(inputs["mask"], batch.passes)}
        outputs = self.engine.run(batch.task, inputs)
        if not np.isfinite(list(outputs.values())).all():
            raise EngineError(f"model {quote(self.name)} computed a value that is not finite")
        return outputs

    def finish(self, prepared: Prepared, outputs: Sequence[Arrays]) -> Answer:
        series = prepared.job.finish(outputs)
        remarks = Remarks(prepared.view, prepared.query)
        for part in prepared.job.parts:
            remarks.add(part.plan)
        return Answer(self.name, self.version, prepared.view.names, series, remarks.notes())

    def stream(self, query: Query, notes: list[str]) -> Iterator[list[SeriesAnswer]]:
        """Answers in order, in bounded memory: a long imputation comes in stretches. Fills `notes` at the end."""
        view = self._check(query)
        remarks = Remarks(view, query)
        for job in self._pieces(view, query):
            yield job.finish(self._run_all(job.batches))
            for part in job.parts:
                if part.steps.stop == len(part.plan.stack):
                    remarks.add(part.plan)
        notes += remarks.notes()

    def _pieces(self, view: View, query: Query) -> Iterator[Job]:
        stretch = max(_PIECE_CELLS // max(len(self.manifest.channels), len(view.names)), 4 * self.manifest.window)
        first = steps = 0
        for index, series in enumerate(query.series):
            is_long = query.task == "impute" and len(series) > stretch
            steps += max(len(series), self.manifest.run_length(query.task, len(series)))
            if steps < stretch and index + 1 < len(query.series):
                continue
            if plans := plan(view, query, range(first, index + (not is_long))):
                yield Job([Part(each) for each in plans])
            if is_long:
                (whole,) = plan(view, query, [index])
                for start in range(0, len(series), stretch):
                    yield Job([Part(whole, range(start, min(start + stretch, len(series))))])
            first, steps = index + 1, 0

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
        names = self.card.names_for(query.channels, query.series[0].values.shape[1])
        return self._views(tuple(names), options.passes, options.level)
