"""The public data sets, read as `gapcast train` reads them, and the ways they are split."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from gapcast.api.frames import to_sheet
from gapcast.series.dataset import Dataset
from gapcast.series.series import Series
from gapcast.tables.options import TableOptions
from gapcast.tables.roles import Trained
from gapcast.tables.table import read_table

MONTH = 730  # hours
ARCHIVE = ("ACSF1", "ArrowHead", "BasicMotions", "GunPoint", "ItalyPowerDemand", "JapaneseVowels", "OSULeaf")


def read(source: Any, labels: Path | None = None, **options: Any) -> Dataset:
    return read_table(to_sheet(source), TableOptions(**options), Trained(), labels=labels and to_sheet(labels)).dataset


def icu(data: Path, *, labelled: bool) -> Dataset:
    """On the 48 whole hours that published figures use."""
    records = pl.read_parquet(data / "icu_records.parquet").with_columns((pl.col("minute") // 60).clip(0, 47))
    outcome = {"labels": data / "icu_stays.csv", "label": "died", "static": "Age,Gender,Height,ICUType"}
    return read(
        records, id="stay", time="minute", freq=1, variable="variable", value="value", **outcome if labelled else {}
    )


def gait(data: Path, *, falls: bool = False) -> Dataset:
    """Each window's first 10 steps. With `falls`, those against all else, without the heading that gives them away."""
    frame = pl.read_csv(data / "gait.csv")
    if falls:
        frame = (
            pl.concat([frame, pl.read_csv(data / "gait_falls.csv")])
            .with_columns(pl.col("mode") == "fall")
            .drop("euler_z")
        )
    return read(frame.filter(pl.col("step") < 10), id="window", time="step", label="mode")


def archive(name: str) -> tuple[Dataset, int]:
    """One of the sets that come with sktime, and the number of series, from the first, that it is trained on."""
    (folder,) = Path(__file__).parent.parent.glob(f".venv-peers/lib/*/site-packages/sktime/datasets/data/{name}")
    train, test = (
        [line.split(":") for line in (folder / f"{name}_{part}.ts").read_text().partition("@data")[2].split()]
        for part in ("TRAIN", "TEST")
    )
    classes, series = sorted({row[-1] for row in train}), []
    for id, (*channels, label) in enumerate(train + test):
        values = np.array([each.split(",") for each in channels], float).T
        series.append(Series(values, id, labels=np.append(np.full(len(values) - 1, -1), classes.index(label))))
    return Dataset(series, list(map(str, range(values.shape[1]))), None, classes=classes), len(train)


def beijing(data: Path, *, side_by_side: bool = False) -> Dataset:
    """12 stations of 11 channels; or one series of 132."""
    dataset = read(data / "beijing_air.parquet", id="station")
    if not side_by_side:
        return dataset
    joined = replace(dataset.series[0], values=np.hstack([each.values for each in dataset.series]))
    return Dataset(
        [joined], [f"{each.id} {name}" for each in dataset.series for name in dataset.channels], dataset.grid
    )


def etth1(data: Path, channels: str | None = None) -> Dataset:
    return read(data / "ETTh1.csv", channels=channels)


def parking(data: Path) -> Dataset:
    return read(data / "parking.csv", id="SystemCodeNumber", channels="Occupancy")


def metro(data: Path) -> Dataset:
    return read(data / "metro_traffic.csv", channels="traffic_volume")


def folds(
    series: list[Series], count: int = 5, *, contiguous: bool = False
) -> Iterator[tuple[list[Series], list[Series]]]:
    """Training and test series, with each class dealt evenly: at random, or in blocks of neighbours."""
    classes = np.array([0 if each.labels is None else each.labels[-1] for each in series])
    fold = np.empty(len(series), int)
    for label in np.unique(classes):
        members = np.flatnonzero(classes == label)
        order = members if contiguous else np.random.default_rng(0).permutation(members)
        fold[order] = np.arange(len(members)) * count // len(members)
    for held in range(count):
        yield (
            [series[each] for each in np.flatnonzero(fold != held)],
            [series[each] for each in np.flatnonzero(fold == held)],
        )


def last_fifth(series: list[Series]) -> tuple[list[Series], list[int]]:
    """All series up to one moment, and each one's first step after it."""
    start, end = min(each.first for each in series), max(each.first + len(each) for each in series)
    firsts = [max(start + (end - start) * 4 // 5 - each.first, 0) for each in series]
    return [each.cut(0, first) for each, first in zip(series, firsts, strict=True) if first], firsts
