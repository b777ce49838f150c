"""gapcast beside its peers over HTTP: `python -m benchmarks.speed`, on an idle Linux machine with wrk.

Each server has the first core and wrk the last. Turns alternate, and a figure is the median of three.
"""

import subprocess
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import httpx
import numpy as np
import polars as pl

from benchmarks.harness import row
from benchmarks.load import CORES, default_models, ours, pinned, readings, request, theirs, wrk
from tests.serving import GAPCAST, megabytes, under_load

STAY, HISTORIES = readings((1, 48, 37), 0.8), readings((32, 672), 0.3)
SECONDS = 2


def race(name: str, servers: list[httpx.Client], path: str, body: bytes, clients: int) -> None:
    """gapcast's requests a second, the peer's, and the ratio."""
    seconds = SECONDS * (1 + (clients > 1))
    turns = [[wrk(http, path, body, clients, each) for http in servers] for each in (1, *[seconds] * 3)]
    own, peer = np.median(turns[1:], axis=0)
    row(name, f"{clients} clients", f"{own:,.0f}", f"{peer:,.1f}", f"{own / peer:.2f}×")


def throughput(models: Path) -> None:
    with ExitStack() as stack:
        trained, general, saits, bolt, empty = (
            stack.enter_context(each) for each in (ours(models), ours(), *map(theirs, ("saits", "bolt", "empty")))
        )
        for passes in (0, 10):
            for clients in (1, 16):
                race(f"impute, K = {passes}", [trained, saits], "/impute", request(STAY, passes=passes), clients)
        for name, http in (("trained", trained), ("general", general)):
            for count, clients in ((1, 1), (1, 16), (32, 1)):
                body = request(HISTORIES[:count], horizon=48)
                race(f"forecast {count}, {name}", [http, bolt], "/forecast", body, clients)
        race("tiny, against an empty route", [general, empty], "/impute", b'{"series":[{"values":[1,2,null,4]}]}', 1)
        cells = request(readings((1, 10_000, 10), 0.2), passes=0), request(HISTORIES[np.arange(200) % 32], horizon=48)
        seconds = [
            min(http.post(path, content=body).elapsed.total_seconds() for _ in range(5))
            for http, path, body in zip((general, bolt), ("/impute", "/forecast"), cells, strict=True)
        ]
        row("general: 100,000 cells, against 200 forecasts", *(f"{1000 * each:.0f} ms" for each in seconds))


def fairness(models: Path) -> None:
    """Timed one by one, since wrk's percentiles make up for requests that it could not send."""
    small, large = request(STAY, passes=0), request(readings((1, 27_100, 37), 0.8))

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
                rates.append(max(wrk(http, "/impute", request(STAY, passes=passes), 32, each) for each in (2, 3)))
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
        fairness(folder)
        start()
        two_cores(folder)
