"""gapcast beside its peers over HTTP: `python -m benchmarks.speed [WORD...]`, on an idle Linux machine with wrk.

Each server has the first core and wrk the last. Turns alternate, and a figure is the median of three. With
words, only the rows whose names have one are run.
"""

import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable
from contextlib import ExitStack
from itertools import cycle
from pathlib import Path
from typing import Any

import httpx
import numpy as np
import polars as pl

from benchmarks.harness import row
from benchmarks.load import BODIES, CORES, Load, default_models, ours, pinned, readings, request, tensors, theirs, wrk
from tests.serving import GAPCAST, megabytes, under_load

STAYS, HISTORIES = readings((BODIES, 48, 37), 0.8), readings((4 * BODIES, 672), 0.3)
SECONDS = 2


def race(name: str, servers: list[httpx.Client], loads: list[Load], many: tuple[int, ...] = (1, 16)) -> None:
    """gapcast's requests a second, the peer's, and the ratio, for each number of clients. One load may serve both."""
    for clients in many if any(word in name for word in sys.argv[1:] or [""]) else ():
        seconds = SECONDS * (1 + (clients > 1))
        turns = [
            [wrk(http, load, clients, each) for http, load in zip(servers, cycle(loads))]
            for each in (1, *[seconds] * 3)
        ]
        own, peer = np.median(turns[1:], axis=0)
        row(name, f"{clients} clients", f"{own:,.0f}", f"{peer:,.1f}", f"{own / peer:.2f}×")


def one_each(path: str, series: Iterable[np.ndarray], **fields: Any) -> Load:
    return Load(path, [request([each], **fields) for each in series])


def shortened(series: np.ndarray) -> list[np.ndarray]:
    """To between half of their steps and all."""
    lengths = np.random.default_rng(0).integers(series.shape[1] // 2, series.shape[1] + 1, len(series))
    return [each[:length] for each, length in zip(series, lengths, strict=True)]


def imputations(servers: list[httpx.Client]) -> None:
    plain = one_each("/impute", STAYS, passes=0)
    race("impute, K = 0", servers, [plain])
    race("impute, stamps", servers, [one_each("/impute", STAYS, passes=0, stamped=True)])
    race("impute, 24 to 48 steps", servers, [one_each("/impute", shortened(STAYS), passes=0)])
    race("impute, binary values; the peer on JSON", servers, [tensors("icu", STAYS, passes=0), plain])
    race("impute, K = 10", servers, [one_each("/impute", STAYS, passes=10)])


def forecasts(model: str, servers: list[httpx.Client]) -> None:
    single = HISTORIES[:BODIES]
    race(f"forecast, {model}", servers, [one_each("/forecast", single, horizon=48)])
    race(f"forecast, {model}, stamps", servers, [one_each("/forecast", single, horizon=48, stamped=True)])
    race(f"forecast, {model}, 336 to 672 steps", servers, [one_each("/forecast", shortened(single), horizon=48)])
    wide = [request(HISTORIES[first : first + 32], horizon=48) for first in range(0, 3 * BODIES, 3)]
    race(f"forecast, {model}, 32 series", servers, [Load("/forecast", wide)], (1,))


def throughput(models: Path) -> None:
    with ExitStack() as stack:
        trained, general, saits, bolt, empty = (
            stack.enter_context(each) for each in (ours(models), ours(), *map(theirs, ("saits", "bolt", "empty")))
        )
        imputations([trained, saits])
        forecasts("trained", [trained, bolt])
        forecasts("general", [general, bolt])
        tiny = np.where(np.arange(4) == 2, np.nan, readings((BODIES, 4), 0))
        race("four steps, against an empty route", [general, empty], [one_each("/impute", tiny)], (1,))
        cells = request(readings((1, 10_000, 10), 0.2), passes=0), request(HISTORIES[:200], horizon=48)
        seconds = [
            min(http.post(path, content=body).elapsed.total_seconds() for _ in range(5))
            for http, path, body in zip((general, bolt), ("/impute", "/forecast"), cells, strict=True)
        ]
        row("general: 100,000 cells, against 200 forecasts", *(f"{1000 * each:.0f} ms" for each in seconds))


def fairness(models: Path) -> None:
    """Timed one by one, since wrk's percentiles make up for requests that it could not send."""
    small, large = request(STAYS[:1], passes=0), request(readings((1, 27_100, 37), 0.8))

    def p99(http: httpx.Client) -> str:
        times, deadline = [], time.monotonic() + 12
        while time.monotonic() < deadline:
            times.append(http.post("/impute", content=small).raise_for_status().elapsed.total_seconds())
        return f"{1000 * np.quantile(times, 0.99):.1f} ms, at worst {1000 * max(times):.0f}"

    with ours(models) as http:
        alone = p99(http)
        with under_load(lambda: http.post("/impute", content=large).raise_for_status().status_code, 1):
            row("p99 alone, and beside a million cells", alone, p99(http))


def start() -> None:
    for name, launch in (("gapcast", ours), ("SAITS", lambda: theirs("saits")), ("Bolt", lambda: theirs("bolt"))):
        found = []
        for _ in range(3):
            began = time.perf_counter()
            with launch() as http:
                found.append((time.perf_counter() - began, megabytes(http)))
        seconds, size = np.median(found, axis=0)
        row(f"start, {name}", f"{seconds:.2f} s", f"{size:.0f} MB")


def two_cores(models: Path) -> None:
    """wrk has to share a core here."""
    for passes in (0, 10):
        rates = []
        for cores, workers in ((CORES[:1], 1), (CORES[:2], 1), (CORES[:2], 2)):
            with ours(models, "--workers", workers, cores=cores) as http:
                rates.append(max(wrk(http, one_each("/impute", STAYS, passes=passes), 32, each) for each in (2, 3)))
        row(
            f"K = {passes}: 2 threads, and 2 workers, over one core", *(f"{each / rates[0]:.2f}×" for each in rates[1:])
        )
    pl.DataFrame(readings((1, 54_000, 37), 0.8)[0], list(map(str, range(37)))).write_parquet(models / "in.parquet")
    times = []
    for cores in (CORES[:1], CORES[:2]):
        began = time.perf_counter()
        command = [*pinned(cores), *GAPCAST, "impute", "icu/", "in.parquet", "--out", "out.parquet"]
        subprocess.run(command, check=True, capture_output=True, cwd=models)
        times.append(time.perf_counter() - began)
    row("gapcast impute, 2 million cells, two cores over one", f"{times[0] / times[1]:.2f}×")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        folder = default_models(Path(scratch))
        throughput(folder)
        if not sys.argv[1:]:
            fairness(folder)
            start()
            two_cores(folder)
