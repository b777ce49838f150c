"""`gapcast.train`: from a user's data to a bundle on disk, telling them on the way what was made of it."""

import math
import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any, get_args

import numpy as np
import polars as pl

from gapcast.api.arrays import ArrayInput
from gapcast.api.frames import is_table, to_sheet
from gapcast.api.model import Model, load, pop_known_entries
from gapcast.bundle.manifest import BASELINES, Manifest
from gapcast.bundle.signature import Task
from gapcast.bundle.storage import Bundle, check_target, find_bundle, is_bundle
from gapcast.console import progress_bar, score_lines
from gapcast.errors import BundleError, GapcastError, InputError, checked, counted, listing, quote
from gapcast.inference.options import Options
from gapcast.inference.predictor import Predictor
from gapcast.inference.query import horizon_of
from gapcast.series.dataset import Dataset
from gapcast.series.gridding import EACH, LATEST
from gapcast.series.kinds import Kind
from gapcast.tables.known import known_as_channels
from gapcast.tables.options import TableOptions
from gapcast.tables.queries import for_columns
from gapcast.tables.roles import Trained
from gapcast.tables.sheet import Sheet
from gapcast.tables.table import Table, read_table, table_of
from gapcast.training.settings import Architecture, Config, TrainingSettings, process_rank
from gapcast.training.stopping import finishing_first

_FINISHING = "the fit has ended, and is being calibrated and written; to abandon it, stop once more"


def train(
    task: Task,
    data: Any,
    *,
    out: str | os.PathLike[str],
    window: int | None = None,
    horizon: int | str | None = None,
    model: Architecture | None = None,
    start: str | os.PathLike[str] | None = None,
    minutes: float = 10,
    seed: int = 0,
    device: str = "auto",
    config: str | os.PathLike[str] | dict[str, Any] | None = None,
    kinds: str | Mapping[str, Kind] | None = None,
    bounds: str | Mapping[str, Sequence[float | None]] | None = None,
    non_negative: str | Sequence[str] | None = None,
    holidays: str | None = None,
    labels: Any = None,
    overwrite: bool = False,
    force: bool = False,
    quiet: bool = False,
    **table: Any,
) -> Model:
    """Trains for at most `minutes`, writes the bundle to `out`, and returns it loaded.

    `data` is a path, a frame or an array, and further keywords are the table options. `labels` is a second
    table to join on the id or, for an array, one class for each series. `start` is a model to fine-tune.
    With `overwrite`, a clearly better bundle in `out` stays and `KeptError` is raised, unless `force` is given.
    """
    if task not in get_args(Task):
        raise InputError(f"task: expected one of {listing(get_args(Task))}, found {quote(task)}")
    if not all(map(find_spec, ("torch", "onnx", "safetensors", "jaxtyping"))):
        raise GapcastError("training needs torch; install gapcast with its [train] extra", "not_installed")
    rest = Config.read(Path(config)) if isinstance(config, str | os.PathLike) else config or {}
    given = checked(Options, horizon=horizon, kinds=kinds, bounds=bounds, non_negative=non_negative, holidays=holidays)
    settings = checked(
        TrainingSettings,
        window=window,
        horizon=None if isinstance(given.horizon, str) else given.horizon,
        model=model,
        minutes=minutes,
        seed=seed,
        device=device,
        config=rest,
    )
    inputs = pop_known_entries(table, data)
    options = checked(TableOptions, **table)
    if options.like_input:
        raise InputError("--like-input: only an imputation has the rows of its input")
    check_target(Path(out), overwrite or force)
    origin = None if start is None else Bundle.read(find_bundle(Path(start), task))
    trained = _trained_from(origin, given.kinds)
    is_first = process_rank() == 0
    quiet = quiet or not is_first
    if is_table(data):
        read = read_table(
            to_sheet(data, options, trained.channels),
            options,
            trained,
            labels=None if labels is None else to_sheet(labels),
            now=LATEST if task == "forecast" else EACH,
            to_forecast=task == "forecast",
        )
    else:
        read = _read_arrays(data, labels, inputs, options)
    dataset, remembered = read.dataset, read.remembered(trained.options.model_copy(update=options.given()))
    given = for_columns(read, given)
    if isinstance(given.horizon, str):
        steps = horizon_of(dataset.series[0], given.horizon, None)
        settings = checked(TrainingSettings, **{**dict(settings), "horizon": steps})

    def say(lines: Iterator[str] | list[str]) -> None:
        if not quiet:
            print(*lines, sep="\n", file=sys.stderr)

    say(_describe(read))
    del read
    from gapcast.training.pipeline import train_bundle

    with finishing_first(lambda: say([_FINISHING])) as on_fitted:
        with progress_bar("fitting", quiet) as show:
            bundle, rehearsal = train_bundle(task, dataset, settings, given, show, origin, on_fitted)
        manifest = bundle.manifest.model_copy(update={"table": remembered.given()})
        bundle = replace(bundle, manifest=manifest)
        if not is_first:  # of torchrun's processes, which all end with the same weights
            return Model(bundle.name, lambda _: Predictor.of(bundle, "cpu"))
        if is_bundle(Path(out)):
            reason = _reason_to_replace(Path(out), rehearsal, dataset, force)
            say([f"replaced: {reason}; `gapcast restore` brings it back"])
        bundle.write(Path(out), keep_previous=True)
    shape = f"window {manifest.window}" + (f", horizon {manifest.horizon}" if manifest.horizon else "")
    say([f"wrote {out}: {manifest.architecture}, {shape}", *_traits(manifest), *_contest(manifest)])
    say(score_lines("validation", manifest.scores, BASELINES[task]))
    return load(out, "cpu" if device.startswith("cuda") else device)


def _trained_from(origin: Bundle | None, kinds: dict[str, Kind]) -> Trained:
    """A general model has no channels, and so brings nothing to the reading of the table."""
    if not (origin and origin.manifest.channels):
        return Trained(kinds=kinds)
    old = origin.manifest
    return Trained(old.reading_names, old.grid, old.classes, TableOptions(**old.table), old.kinds | kinds)


def _reason_to_replace(folder: Path, new: Bundle, dataset: Dataset, force: bool) -> str:
    from gapcast.training.succession import check_succession

    try:
        old = Bundle.read(folder)
    except BundleError as error:
        return error.detail
    return check_succession(old, new, dataset, force)


def _read_arrays(data: Any, labels: Any, known: Mapping[str, Any], options: TableOptions) -> Table:
    series = ArrayInput.read(data, len(options.channels) if options.channels else None).with_known(known).series
    channels = options.channels or [str(index) for index in range(series[0].values.shape[1])]
    series, inputs = known_as_channels(series, channels, 0)
    records = table_of(series, channels + inputs).records
    frame = records.frame
    roles = {
        "id": records.roles.id,
        "channels": channels,
        "known": inputs or None,
        "missing": options.missing or ["none"],
    }
    if labels is not None:
        if len(labels) != len(series):
            raise InputError(f"labels: expected one for each of {len(series)} series, found {len(labels)}")
        frame = frame.with_columns(pl.Series("label_", np.asarray(labels).tolist()).gather(records.identity.codes))
        roles["label"] = "label_"
    return read_table(Sheet(frame), options.model_copy(update=roles), Trained())


def _traits(manifest: Manifest) -> Iterator[str]:
    """What was taken to be so, and the option that says otherwise."""
    for kind in get_args(Kind)[1:]:
        if names := [name for name, each in manifest.kinds.items() if each == kind]:
            yield f"{kind + ':':<10}{listing(names)}; see --kinds"
    plain = [each for each in manifest.channels if each.holds == "reading" and each.name not in manifest.bounds]
    if floored := [each.name for each in plain if each.floor is not None]:
        yield f"floor:    never below 0: {listing(floored)}; see --bounds"
    if capped := [each.name for each in plain if each.ceiling is not None]:
        yield f"ceiling:  never above its highest reading: {listing(capped)}; see --bounds"


def _contest(manifest: Manifest) -> Iterator[str]:
    if contest := manifest.contest:
        errors = ", ".join(f"{name} {error:.3f}" for name, error in contest.mase.items())
        yield f"MASE:     on the data that was held out, {errors}; the bundle has the {contest.shipped} model"
        if contest.mase.get("general", math.inf) < contest.mase[contest.shipped]:
            yield "note:     the general model's values are closer; this one was asked for, or foresees the gaps better"


def _describe(table: Table) -> Iterator[str]:
    records, dataset = table.records, table.dataset
    roles, steps = records.roles, sum(map(len, dataset.series))
    observed = sum(int(each.mask.sum()) for each in dataset.series) / (steps * len(dataset.channels))
    yield f"time:     {listing(roles.time) or 'row order'}"
    yield f"id:       {quote(roles.id) if roles.id else 'none, so one series'}"
    if roles.variable:
        yield f"long:     {quote(roles.value)} by {quote(roles.variable)}"
    yield f"channels: {listing(dataset.channels, 60)}"
    if records.known:
        yield f"known:    {listing(records.known)}"
    if records.static:
        yield f"static:   {listing(records.static)}"
    if records.labels is not None:
        each = "row" if dataset.labels_vary else "series"
        yield f"label:    {quote(records.labels.name)}, for each {each}: {listing(dataset.classes)}"
    length = counted(steps, "step") + (f" of {dataset.grid.freq}" if dataset.grid else "")
    yield f"grid:     {counted(len(dataset.series), 'series')}, {length}, {1 - observed:.0%} missing"
    yield from (f"note:     {note}" for note in table.notes)
