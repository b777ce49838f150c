"""Mixed traffic and a reload every 10 seconds: `python -m benchmarks.soak [MINUTES]`. A row for each minute."""

import io
import sys
import tempfile
import time
from collections import Counter
from dataclasses import replace
from pathlib import Path

import httpx
import numpy as np
import polars as pl
import psutil

from benchmarks.harness import row
from benchmarks.load import readings, request
from gapcast.bundle.storage import Bundle, bundles_in, shipped_folder
from tests.serving import megabytes, running, under_load


def traffic() -> list[tuple[str, bytes, str, int]]:
    """Each kind's path, body, type and due status. Lengths vary, as they do for real."""
    table, json = io.BytesIO(), "application/json"
    pl.DataFrame(readings((1, 2000, 4), 0.2)[0]).write_csv(table)
    kinds = [("/impute?model=general&passes=0", table.getvalue(), "text/csv", 200), ("/impute", b"{}", json, 422)]
    for steps in range(10, 700, 23):
        kinds += [
            ("/impute", request(readings((1, steps, 2), 0.2), model="general"), json, 200),
            ("/classify", request(readings((1, steps // 10, 13), 0.2), model="gait"), json, 200),
            ("/forecast", request(readings((3, steps), 0.3), model="general"), json, 200),
            ("/forecast", request(readings((1, steps), 0.3), model="parking"), json, 200),
        ]
    return kinds


def soak(folder: Path, minutes: int) -> None:
    bundles, kinds, rng = (
        [Bundle.read(each) for each in bundles_in(shipped_folder())],
        traffic(),
        np.random.default_rng(0),
    )
    for bundle in bundles:
        bundle.write(folder / bundle.name)

    def ask(http: httpx.Client) -> tuple[float, bool]:
        path, body, kind, status = kinds[rng.integers(len(kinds))]
        response = http.post(path, content=body, headers={"content-type": kind})
        return response.elapsed.total_seconds(), response.status_code == status

    row("minute", "requests", "failed", "median ms", "p99 ms", "MB", "threads", "open files")
    with running(folder) as http:
        process = psutil.Process(http.server.pid)
        for minute in range(minutes):
            with under_load(lambda: ask(http), 8) as results:
                for turn in range(6 * minute, 6 * minute + 6):
                    time.sleep(10)
                    bundle = bundles[turn % len(bundles)]
                    replace(bundle, manifest=bundle.manifest.model_copy(update={"credit": str(turn)})).write(
                        folder / bundle.name
                    )
            seconds, as_due = zip(*results, strict=True)
            latencies = (f"{1000 * each:.0f}" for each in np.quantile(seconds, [0.5, 0.99]))
            held = round(megabytes(http)), process.num_threads(), process.num_fds()
            row(minute + 1, len(results), Counter(as_due)[False], *latencies, *held)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        soak(Path(scratch), int(sys.argv[1]) if sys.argv[1:] else 10)
