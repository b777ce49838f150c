"""A sheet read for what it means: wide rows of readings, each with its series, stamp and label."""

from contextlib import suppress
from dataclasses import dataclass, field, replace

import polars as pl

from gapcast.errors import InputError, counted, listing, quote
from gapcast.series.arrays import Ints
from gapcast.series.names import Names
from gapcast.series.stamps import Stamps
from gapcast.tables.clock import read_stamps
from gapcast.tables.identity import Identity, check_for_forgotten_id, identify
from gapcast.tables.labels import read_labels_file
from gapcast.tables.long_form import widen
from gapcast.tables.numbers import NumberReader
from gapcast.tables.options import TableOptions
from gapcast.tables.roles import Roles, Trained, assign_roles, choose_channels
from gapcast.tables.sheet import UNNAMED, Sheet, as_text, in_natural_order
from gapcast.tables.states import as_numbers, state_labels

_TIME_NAMES = {"time", "date", "datetime", "timestamp", "step"}


@dataclass(frozen=True)
class Records:
    frame: pl.DataFrame
    """The table's columns in wide form, with the channels as floats."""
    roles: Roles
    channels: list[str]
    static: list[str]
    identity: Identity
    stamps: Stamps | None
    labels: pl.Series | None
    sources: Ints | None = None
    """Each row's position in the table as it was given, where rows were left out or joined."""
    states: dict[str, pl.Series] = field(default_factory=dict)
    """What each column of two states writes for 0 and for 1."""


def read_records(
    sheet: Sheet,
    options: TableOptions,
    trained: Trained,
    labels_file: Sheet | None,
    limit: int,
    notes: list[str],
) -> Records:
    roles = assign_roles(sheet, options, trained, label_is_here=labels_file is None or _lacks(labels_file, options))
    settings = trained.options.model_copy(update=options.given())
    sheet = _without_empty_rows(sheet, roles, notes)
    identity = identify(sheet, roles.id)
    stamps = _stamps(sheet, roles, options, trained, notes)
    numbers = NumberReader(sheet, settings)
    free = [name for name in sheet.frame.columns if name not in roles.taken]
    if stamps and not roles.id and options.id is None:
        named = Names([*trained.channels, *(options.channels or [])])
        check_for_forgotten_id(sheet.frame, stamps, roles.variable, [name for name in free if not named.find(name)])

    if labels_file is None:
        asked = [sheet.find(name, "--static") for name in options.static or []]
        remembered = filter(None, map(Names(free).find, trained.options.static or []))
        label, static = None, [numbers.read(name) for name in asked or remembered]
    else:
        joining = settings.model_copy(update={"label": None if roles.label else options.label})
        label, static = read_labels_file(labels_file, identity, joining)
    label = sheet.frame[roles.label] if roles.label else label
    names = [each.name for each in static]
    kept = None if sheet.kept is None else sheet.kept.to_numpy()
    records = Records(sheet.frame.with_columns(static), roles, [], names, identity, stamps, label, kept)

    if roles.variable:
        records = _from_long_form(records, sheet, settings, options, trained, limit, notes)
    else:
        states = _states(sheet, free, trained)
        channels = choose_channels(free, options, trained)
        if channels is None:
            numeric = {*_numeric_columns(free, numbers, roles, options, notes), *states}
            channels = [name for name in free if name in numeric]
        channels = [name for name in channels if name not in records.static]
        states = {name: states[name] for name in channels if name in states}
        readings = [
            as_numbers(sheet.frame[name], states[name]) if name in states else numbers.read(name) for name in channels
        ]
        records = replace(records, frame=records.frame.with_columns(readings), channels=channels, states=states)
    if not records.channels:
        raise InputError(f"expected a column of numbers, found none among {listing(free)}", "no_channels")
    _check_marks(options, records)
    used = {*roles.taken, *records.channels, *records.static}
    if ignored := [name for name in records.frame.columns if name not in used]:
        notes.append(f"columns not used by the model: {listing(ignored)}")
    return replace(records, channels=records.channels + records.static)


def _states(sheet: Sheet, names: list[str], trained: Trained) -> dict[str, pl.Series]:
    finder = Names(trained.kinds)
    found = {name: state_labels(sheet.frame[name], trained.kinds.get(finder.find(name) or "")) for name in names}
    return {name: labels for name, labels in found.items() if labels is not None}


def _lacks(labels_file: Sheet, options: TableOptions) -> bool:
    return Names(labels_file.frame.columns).find(options.label or "") is None


def _numeric_columns(
    names: list[str], numbers: NumberReader, roles: Roles, options: TableOptions, notes: list[str]
) -> list[str]:
    """Neither a saved frame's index nor a column of times is a reading, unless the table is said to have no time."""
    if options.time == []:
        return [name for name in names if numbers.is_numeric(name)]
    numeric = [name for name in names if not name.startswith(UNNAMED.format("")) and numbers.is_numeric(name)]
    times = [] if roles.time else [name for name in numeric if name.casefold() in _TIME_NAMES]
    if times:
        notes.append(f"{quote(times[0])} holds numbers, so rows were taken in order; give --time to place them by it")
    return [name for name in numeric if name not in times]


def _without_empty_rows(sheet: Sheet, roles: Roles, notes: list[str]) -> Sheet:
    """An empty row says nothing where rows have a stamp or an id. Where they have neither, it is a step."""
    frame, key = sheet.frame, next(filter(None, [*roles.time, roles.id]), None)
    blank = {
        name: (pl.nth(index).str.strip_chars() == "").fill_null(True) if kind == pl.String else pl.nth(index).is_null()
        for index, (name, kind) in enumerate(frame.schema.items())
    }
    if key and frame.select(blank[key].any()).item():
        sheet = sheet.filter(~frame.select(pl.all_horizontal(blank.values())).to_series())
    elif sheet.is_text and not key and (steps := frame.select(pl.all_horizontal(blank.values()).sum()).item()):
        notes.append(f"with no time column, taken as missing steps: {counted(steps, 'empty row')}")
    if sheet.frame.is_empty():
        raise InputError("the table has no rows", "empty_table")
    return sheet


def _stamps(sheet: Sheet, roles: Roles, options: TableOptions, trained: Trained, notes: list[str]) -> Stamps | None:
    if not roles.time:
        if trained.grid:
            notes.append(f"with no time column, rows were taken as consecutive steps of {trained.grid.freq}")
        return None
    if not options.time_format and trained.options.time_format:
        with suppress(InputError):  # a later file may well be spelled another way
            return read_stamps(sheet, roles.time, trained.options.time_format, notes)
    return read_stamps(sheet, roles.time, options.time_format, notes)


def _from_long_form(
    records: Records,
    sheet: Sheet,
    settings: TableOptions,
    options: TableOptions,
    trained: Trained,
    limit: int,
    notes: list[str],
) -> Records:
    variable, value, stamps = str(records.roles.variable), str(records.roles.value), records.stamps
    assert stamps
    variables = as_text(sheet.frame[variable])
    sheet.refuse(variables, variables.is_null(), "expected a variable's name, found {}".format, "bad_variable")
    found = in_natural_order(variables).to_list()
    channels = choose_channels(found, options, trained) or found
    if ignored := [name for name in found if name not in set(channels)]:
        notes.append(f"variables not used by the model, and left out: {listing(ignored)}")
    others = records.frame.drop(variable, value)
    for name in set(channels) & set(others.columns):
        raise InputError(f"{quote(name)} is both a variable and a column; rename one", "duplicate_column")

    codes = variables.replace_strict(channels, range(len(channels)), default=None, return_dtype=pl.UInt32)
    # A variable that is left out still places its row, so that every series keeps its span.
    used = replace(sheet, frame=sheet.frame.with_columns(sheet.frame[value].set(codes.is_null(), None)))
    numbers = NumberReader(used, settings)
    spare = [*channels, ""] if ignored else channels
    wide = widen(
        records.identity.codes,
        stamps.instants,
        codes.fill_null(len(channels)).to_numpy(),
        numbers.read(value),
        spare,
        limit,
    )
    keys = {*records.roles.taken, *records.static}
    if varying := [each.name for each in others if each.name not in keys and not wide.carries(each)]:
        notes.append(f"columns that differ among the readings of one stamp, and are left out: {listing(varying)}")
    readings = [numbers.without_marks(each, each.name) for each in wide.channels[: len(channels)]]
    return replace(
        records,
        frame=others.drop(varying)[wide.sources].with_columns(readings),
        channels=channels,
        identity=replace(records.identity, codes=records.identity.codes[wide.sources]),
        stamps=stamps[wide.sources],
        sources=wide.sources if records.sources is None else records.sources[wide.sources],
        labels=None if records.labels is None else records.labels.gather(wide.sources),
    )


def _check_marks(options: TableOptions, records: Records) -> None:
    channels = [*records.channels, *records.static, *filter(None, [records.roles.value])]
    for mark in options.missing or []:
        if (name := mark.rpartition("=")[0]) and Names(channels).find(name) is None:
            raise InputError(f"--missing: expected one of the channels {listing(channels)}, found {quote(name)}")
