"""Classes and static channels: from a second table joined on the id, and onto the grid."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from gapcast.errors import InputError, count_is, listing, quote
from gapcast.series.arrays import Ints
from gapcast.series.dataset import Dataset
from gapcast.series.gridding import Placement
from gapcast.series.names import Names
from gapcast.tables.identity import Identity
from gapcast.tables.numbers import NumberReader
from gapcast.tables.options import TableOptions
from gapcast.tables.sheet import Sheet, as_text, in_natural_order, null_where
from gapcast.tables.vocabulary import MISSING_WORDS


def read_labels_file(
    sheet: Sheet, identity: Identity, options: TableOptions
) -> tuple[pl.Series | None, list[pl.Series]]:
    """The label and the static columns, with a row for each of the data's."""
    if (ids := identity.ids) is None:
        raise InputError("--labels is joined on the id, so it needs --id")
    keys = as_text(sheet.frame[sheet.find(ids.name, "--labels: the id")])
    sheet, keys = sheet.filter(keys.is_not_null()), keys.drop_nulls()
    numbers = NumberReader(sheet, options)
    static = [sheet.find(name, "--static") for name in options.with_whole_names(sheet.frame.columns).static or []]
    columns = [pl.Series(name, numbers.read(name), nan_to_null=True) for name in static]
    if options.label:
        columns.append(as_text(sheet.frame[sheet.find(options.label, "--label")]))
    if not columns:
        raise InputError(f"--labels needs --label or --static; its columns are {listing(sheet.frame.columns)}")
    rows = pl.DataFrame([keys, *columns])
    conflicts = rows.select(pl.struct(pl.all()).is_first_distinct()).to_series() & ~keys.is_first_distinct()
    sheet.refuse(keys, conflicts, "the labels file has {} twice, with different entries".format, "duplicate_id")
    wanted = as_text(ids)
    if not wanted.is_in(keys.to_list()).any():
        raise InputError(f"--labels: none of its ids ({listing(keys, 3)}) is in the data ({listing(wanted, 3)})")
    joined = wanted.alias(keys.name).to_frame().join(rows.unique(), keys.name, "left", maintain_order="left")
    found = joined[identity.codes].get_columns()[1:]
    return (found.pop() if options.label else None), found


def with_labels(
    dataset: Dataset,
    column: pl.Series,
    placements: Sequence[Placement],
    known: Sequence[str],
    notes: list[str],
) -> Dataset:
    """`column` has a label for each reading, by series and time."""
    text = as_text(column).str.replace(r"^(-?\d+)\.0+$", "$1")
    text = null_where(text, text.str.to_lowercase().is_in(MISSING_WORDS))
    found = in_natural_order(text).to_list()
    classes = list(known) or found
    names = Names(classes)
    if unknown := [name for name in found if names.find(name) is None]:
        raise InputError(f"column {quote(column.name)}: expected one of {listing(classes)}, found {quote(unknown[0])}")
    numbers = {name: index for index, name in enumerate(classes)}
    coding = {name: numbers[str(names.find(name))] for name in found}
    codes = text.replace_strict(coding, default=-1, return_dtype=pl.Int32).to_numpy()
    each_series = np.split(codes, np.cumsum([len(each.steps) for each in placements])[:-1])
    vary = any(len(np.unique(codes[codes >= 0])) > 1 for codes in each_series)
    if unlabelled := sum(codes.max() < 0 for codes in each_series):
        notes.append(f"{count_is(unlabelled, 'series')} left out for lack of a label.")
    series = [
        replace(series, labels=_on_grid(codes, placement, vary))
        for series, codes, placement in zip(dataset.series, each_series, placements, strict=True)
    ]
    return replace(dataset, series=series, classes=classes, labels_vary=vary)


def _on_grid(codes: Ints, placement: Placement, vary: bool) -> Ints:
    labels = np.full(placement.length, -1)
    if vary:
        labels[placement.steps[codes >= 0]] = codes[codes >= 0]
    else:
        labels[-1] = codes.max()
    return labels
