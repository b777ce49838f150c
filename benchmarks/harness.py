"""What the accuracy benchmarks share: training with default settings, peers, and printing."""

import hashlib
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from gapcast.bundle.signature import Task
from gapcast.bundle.storage import Bundle
from gapcast.engines.onnx_engine import OnnxEngine
from gapcast.evaluation.backtest import Backtest
from gapcast.evaluation.coverage import Coverage
from gapcast.inference.predictor import Predictor
from gapcast.series.dataset import Dataset
from gapcast.series.series import Series
from gapcast.training.pipeline import train_bundle
from gapcast.training.settings import TrainingSettings

HERE = Path(__file__).parent
PEER_PYTHON = HERE.parent / ".venv-peers/bin/python"


@dataclass(frozen=True)
class Bench:
    data: Path
    minutes: float

    def train(
        self, task: Task, dataset: Dataset, series: list[Series], start: Bundle | None = None, **settings: Any
    ) -> Backtest:
        bundle = train_bundle(
            task, replace(dataset, series=series), TrainingSettings(minutes=self.minutes, **settings), start=start
        ).bundle
        return Backtest(Predictor(bundle, OnnxEngine(bundle)))


def peer(name: str, script: str = "run.py", *, keep: bool = True, **arrays: Any) -> np.ndarray:
    """A peer's answer, kept for as long as its inputs stay the same. A timing is not to be kept."""
    digest = hashlib.sha256(b"".join(np.asarray(each).tobytes() for each in arrays.values())).hexdigest()
    answer = HERE / "work" / f"{name}-{digest[:16]}.npy"
    if not (keep and answer.exists()):
        answer.parent.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory() as scratch:
            np.savez(Path(scratch, "in.npz"), **arrays)
            command = [PEER_PYTHON, HERE / "peers" / script, name, "in.npz", answer]
            subprocess.run(command, check=True, cwd=scratch, stdout=subprocess.DEVNULL)
    return np.load(answer)


def stack(arrays: Sequence[np.ndarray], fill: Any = np.nan, *, at_start: bool = False) -> np.ndarray:
    """Pads series to one length."""
    steps = max(map(len, arrays))
    pads = [(steps - len(each), 0) if at_start else (0, steps - len(each)) for each in arrays]
    return np.stack([np.pad(each, (pad, (0, 0)), constant_values=fill) for each, pad in zip(arrays, pads, strict=True)])


def paired_interval(difference: Any, cases: int) -> str:
    """A 95% bootstrap interval of `difference(indices)`."""
    rng = np.random.default_rng(0)
    low, high = np.nanquantile([difference(rng.integers(cases, size=cases)) for _ in range(500)], [0.025, 0.975])
    return f"{low:+.4f} to {high:+.4f}"


def row(*cells: Any) -> None:
    print(
        "|",
        " | ".join(f"{each:.4f}" if isinstance(each, float | np.floating) else str(each) for each in cells),
        "|",
        flush=True,
    )


def coverage_row(name: str, coverage: Coverage | None) -> None:
    """Overall; the lowest and highest group of 500 cells or more; the interval score beside a constant band's."""
    assert coverage
    groups = {
        f"{kind} {key}": group.covered
        for kind, each in coverage.groups.items()
        for key, group in each.items()
        if group.cells >= 500
    }
    low, high = min(groups, key=groups.__getitem__), max(groups, key=groups.__getitem__)
    inside = sum(abs(each - coverage.level) <= 0.05 for each in groups.values())
    spread = f"{groups[low]:.1%} ({low}) to {groups[high]:.1%} ({high}); {inside} of {len(groups)} within 5 points"
    score = coverage.interval_score
    row(name, f"{coverage.level:.0%} covers {coverage.overall.covered:.1%}", spread, score.model, score.baseline)
