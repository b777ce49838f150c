"""Times each task through each interface as the rows grow, and the memory of a large file.

`python -m benchmarks.interfaces [--no-large]`, on an idle machine. It uses the shipped models on generated readings.
"""

import io
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path

import httpx
import numpy as np
import orjson
import polars as pl

import gapcast
from benchmarks.harness import row
from gapcast.tables.media import Format
from tests.serving import GAPCAST, running

# The task, the model, the steps in a series, the channels, the numbers of rows, and options.
SHAPES = [
    ("impute", "gait", None, 13, (100, 10_000, 100_000), {}),
    ("impute", "gait", None, 13, (77_000,), {"passes": 10}),
    ("classify", "gait", 11, 13, (11, 5500, 55_000), {}),
    ("forecast", "parking", 672, 1, (672, 33_600, 336_000), {}),
    ("impute", "general-impute", None, 1, (100_000,), {}),
    ("impute", "general-impute", None, 500, (500,), {}),
    ("impute", "general-impute", 20, 1, (100_000,), {}),
    ("forecast", "general-forecast", 20, 1, (100_000,), {}),
    ("forecast", "general-forecast", 150, 1, (150, 75_000), {}),
    ("forecast", "general-forecast", 150, 2, (150, 30_000), {"known": "c1"}),
    ("impute", "general-impute", 1000, 2, (1000, 20_000), {"totals": "1d"}),
    ("impute", "general-impute", 1000, 2, (1000,), {"samples": 100}),
    ("forecast", "general-forecast", 150, 1, (150, 30_000), {"samples": 100}),
]
_LARGE = 50_000_000
_OPTIONS = ["--passes", "0", "--id", "id", "--time", "time"]
_PEAK = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def readings(model: gapcast.Model, rows: int, length: int | None, channels: int = 0) -> pl.DataFrame:
    """A fifth is missing."""
    card, rng = model.card, np.random.default_rng(0)
    series, step = np.divmod(np.arange(rows), length or rows)
    when = pl.Series(step) if card.freq == "1" else datetime(2026, 1, 5) + pl.Series(step) * timedelta(minutes=30)
    columns = {"id": series, "time": when}
    for name in card.channels or (f"c{each}" for each in range(channels)):
        columns[name] = np.where(rng.random(rows) < 0.2, np.nan, rng.uniform(0, 1, rows).round(3))
    return pl.DataFrame(columns, nan_to_null=True)


def fastest(work: Callable[[], object]) -> float:
    """The best of as many runs as fit in half a second, and at least two."""
    times: list[float] = []
    while len(times) < 2 or sum(times) < 0.5:
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return min(times)


def interfaces(
    http: httpx.Client, task: str, model: gapcast.Model, frame: pl.DataFrame, folder: Path, **asked: str | int
) -> list[float]:
    """With `known`, the last channel is an input, which goes on for 24 steps after the readings."""
    name, known = model.card.name, [asked.pop("known")] if "known" in asked else []
    channels, asked = [each for each in frame.columns[2:] if each not in known], {"passes": 0, **asked}
    roles = {"id": "id", "time": "time", **({"known": known[0]} if known else {})}
    is_ahead = pl.int_range(pl.len()).reverse().over("id") < 24 * len(known)
    frame = frame.with_columns(
        pl.when(~is_ahead).then(pl.col(each).fill_null(0.5) if known else pl.col(each)) for each in channels
    )
    frame.write_csv(folder / "in.csv")
    parquet = io.BytesIO()
    frame.write_parquet(parquet)
    parts = frame.filter(~is_ahead).partition_by("id")
    arrays = [each.select(channels).to_numpy(order="c") for each in parts]
    inputs = {each: [part[each].to_numpy() for part in frame.partition_by("id")] for each in known}
    series = [
        {"id": part["id"][0], "timestamps": part["time"].to_list(), "values": values}
        | ({"known": {each: inputs[each][index] for each in known}} if known else {})
        for index, (part, values) in enumerate(zip(parts, arrays, strict=True))
    ]
    json = orjson.dumps(
        {"model": name, "channels": channels, "series": series, **asked}, option=orjson.OPT_SERIALIZE_NUMPY
    )
    remote, in_pandas = gapcast.Client(str(http.base_url)).model(name), frame.to_pandas()

    def post(body: bytes, kind: str) -> Callable[[], object]:
        parameters = {} if kind == "application/json" else {"model": name, **roles, **asked}
        return lambda: http.post(
            f"/{task}", params=parameters, content=body, headers={"content-type": kind}
        ).raise_for_status()

    flags = [part for option, value in (roles | asked).items() for part in (f"--{option}", str(value))]
    command = [*GAPCAST, task, name, folder / "in.csv", *flags, "--out", folder / "out.csv"]
    by_steps = asked | ({"totals": 48} if "totals" in asked else {})  # an array has no dates
    ways = [
        lambda: getattr(model, task)(arrays, known=inputs, **by_steps),
        lambda: getattr(model, task)(frame, **roles, **asked).to_frame(),
        lambda: getattr(model, task)(in_pandas, **roles, **asked).to_frame(),
        post(json, "application/json"),
        post((folder / "in.csv").read_bytes(), Format.CSV.value),
        post(parquet.getvalue(), Format.PARQUET.value),
        lambda: getattr(remote, task)(frame, **roles, **asked).to_frame(),
        lambda: subprocess.run(command, check=True, capture_output=True),
    ]
    return [1000 * fastest(way) for way in ways]


def large_files(folder: Path) -> Iterator[tuple[str, list[str]]]:
    """Writes `large.parquet` with 50 million cells in each shape in turn, and gives the model and options for it."""
    path, gait = folder / "large.parquet", gapcast.load("gait")
    for name, length in (("one series", None), ("series of 1,000 steps", 1000)):
        readings(gait, _LARGE // len(gait.card.channels) + 1, length).write_parquet(path)
        yield f"13 channels, {name}", ["gait"]
    wide = readings(gait, _LARGE // len(gait.card.channels) + 1, 1000)
    wide.unpivot(index=["id", "time"]).sort("id", "time", maintain_order=True).write_parquet(path)
    yield "long form", ["gait", "--variable", "variable", "--value", "value"]
    general = gapcast.load("general")
    readings(general, _LARGE, 10_000, 1).write_parquet(path)
    yield "one channel, series of 10,000 steps", ["general"]
    one = readings(general, _LARGE, None, 1)
    one.with_columns(time=datetime(2026, 1, 5) + pl.duration(seconds=pl.int_range(_LARGE))).write_parquet(path)
    yield "one channel, one series", ["general"]


def peak_memory(folder: Path) -> None:
    for name, (model, *options) in large_files(folder):
        files = [folder / "large.parquet", "--out", folder / "out.parquet"]
        command = [*GAPCAST, "impute", model, *files, *_OPTIONS, *options]
        began = time.perf_counter()
        kibibytes = subprocess.run([sys.executable, "-c", _PEAK, *command], check=True, capture_output=True).stdout
        seconds = time.perf_counter() - began
        row(f"50 million cells, {name}", f"{int(kibibytes) * 1024 / 1e9:.2f} GB", f"{seconds:.0f} s")


def main(folder: Path) -> None:
    ways = "NumPy", "Polars", "pandas", "JSON", "CSV body", "Parquet body", "Client", "command"
    row("ms", "series × steps × channels", *ways)
    with running() as http:
        for task, name, length, channels, sizes, asked in SHAPES:
            model = gapcast.load(name)
            for rows in sizes:
                times = interfaces(http, task, model, readings(model, rows, length, channels), folder, **asked)
                shape = f"{rows // (length or rows):,} × {length or rows:,} × {channels}"
                row(
                    ", ".join([task, name, *asked]),
                    shape,
                    *(f"{each:.1f}" if each < 100 else f"{each:,.0f}" for each in times),
                )
    readings(gapcast.load("general"), 20_000, None, 5).write_csv(folder / "in.csv")
    for name, arguments in (
        ("--help", ["--help"]),
        ("evaluate, 100,000 cells", ["evaluate", "general-impute", folder / "in.csv"]),
    ):
        row(
            name,
            round(1000 * fastest(partial(subprocess.run, [*GAPCAST, *arguments], check=True, capture_output=True))),
        )
    if "--no-large" not in sys.argv:
        peak_memory(folder)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
