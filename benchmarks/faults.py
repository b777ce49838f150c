"""How many faulty readings `anomalies` flags on real series, and how many others."""

import numpy as np
import polars as pl

import gapcast
from benchmarks import datasets
from benchmarks.harness import Bench, row
from gapcast.guides.faults import FAULTS as KINDS

_STEPS = 3000
_LENGTHS = (24, 72, 200)
FAULTS = {
    "frozen": lambda stretch, line: np.where(np.isnan(stretch), np.nan, stretch[~np.isnan(stretch)][0]),
    "dead at 0": lambda stretch, line: 0 * stretch,
    "shifted by 3 deviations": lambda stretch, line: stretch + 3 * np.nanstd(line),
    "shifted by -2 deviations": lambda stretch, line: stretch - 2 * np.nanstd(line),
    "times 10": lambda stretch, line: 10 * stretch,
    "times 2": lambda stretch, line: 2 * stretch,
    "times 0.5": lambda stretch, line: stretch / 2,
}


def run(bench: Bench) -> None:
    """One fault at a time, in each of 16 channels, at a random place and for each of three lengths."""
    air = pl.read_parquet(bench.data / "beijing_air.parquet").filter(station="Dongsi")
    sets = [
        datasets.etth1(bench.data).series[0].values,
        datasets.read(bench.data / "metro_traffic.csv", channels="traffic_volume,temp").series[0].values,
        pl.read_parquet(bench.data / "suite/victoria_load.parquet")["y", "temperature"].to_numpy(),
        air["PM2.5", "O3", "TEMP", "PRES"].to_numpy(),
        pl.read_parquet(bench.data / "ammonium.parquet").select("truth").to_numpy(),
    ]
    lines = [line for each in sets for line in each[-_STEPS:].T.astype(float)]
    model, rng = gapcast.load("general"), np.random.default_rng(0)

    def flagged(line: np.ndarray) -> np.ndarray:
        anomaly = model.impute(line, anomalies=True).anomaly
        return np.where(np.isnan(anomaly), np.nan, anomaly > 0.99)

    kinds = model.impute(lines, anomalies=True).to_frame()["0_fault"]
    shares = (f"{kind} {np.mean((kinds == kind).fill_null(False).to_numpy()):.1%}" for kind in KINDS[1:])
    row("as they are", f"{np.nanmean([flagged(line) for line in lines]):.1%}", *shares)
    for name, spoil in FAULTS.items():
        found, others = [], []
        for line in lines:
            for length in _LENGTHS:
                start, spoiled = rng.choice(np.flatnonzero(~np.isnan(line[:-300]))[100:]), line.copy()
                stretch = slice(start, start + length)
                spoiled[stretch] = spoil(line[stretch], line)
                flags = flagged(spoiled)
                found.append(np.nanmean(flags[stretch]))
                others.append(np.nanmean(np.delete(flags, stretch)))
        row(name, f"{np.mean(found):.1%} of its readings", f"{np.mean(others):.1%} of the others")
