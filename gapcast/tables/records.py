"""A sheet read for what it means, in one pass: roles, time, numbers. It gives wide rows of readings."""

from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from gapcast.errors import InputError, counted, listing, quote
from gapcast.series.arrays import Floats, Ints
from gapcast.series.names import Names
from gapcast.series.stamps import Stamps
from gapcast.tables.channels import named_channels, no_measurements
from gapcast.tables.clock import Clock, row_order
from gapcast.tables.forgotten_id import check_for_forgotten_id
from gapcast.tables.identity import Identity, across_clock_changes, identify
from gapcast.tables.labels import read_labels_file
from gapcast.tables.long_form import Widening
from gapcast.tables.numbers import NumberReader
from gapcast.tables.options import TableOptions
from gapcast.tables.roles import Roles, Trained, assign_roles, wants_dates
from gapcast.tables.sheet import Sheet, is_blank, may_have_blanks
from gapcast.tables.stamping import StampReader
from gapcast.tables.states import as_categories, as_numbers, state_labels
from gapcast.tables.strays import refuse_stray
from gapcast.tables.vocabulary import meaning


@dataclass(frozen=True)
class Records:
    frame: pl.DataFrame
    """The table's columns in wide form, with the channels as floats and NaN in their gaps."""
    roles: Roles
    channels: list[str]
    static: list[str]
    identity: Identity
    stamps: Stamps | None
    clock: Clock
    labels: pl.Series | None = None
    sources: Ints | None = None
    """Each row's position in the table as it was given, where rows were left out or joined."""
    states: dict[str, pl.Series] = field(default_factory=dict)
    """What each column of two states writes for 0 and for 1."""
    decimal_marks: dict[str, str] = field(default_factory=dict)
    cell_sources: Ints | None = None
    """For handing long form back: channel × row, each cell's position in the table as it was given, or -1."""
    known: dict[str, pl.Series] = field(default_factory=dict)
    """The known inputs, as floats or as text."""

    @property
    def varying_channels(self) -> list[str]:
        """All but the static ones, which come last."""
        return self.channels[: len(self.channels) - len(self.static)]


class RecordReader:
    def __init__(self, sheet: Sheet, options: TableOptions, trained: Trained, labels: Sheet | None, limit: int) -> None:
        self.notes = list(sheet.notes)
        self._options, self._trained, self._labels_file, self._limit = options, trained, labels, limit
        self._settings = trained.options.with_whole_names(sheet.frame.columns).model_copy(update=options.given())
        is_elsewhere = labels is not None and Names(labels.frame.columns).find(options.label or "") is not None
        self._roles = assign_roles(sheet, options, trained, label_is_here=not is_elsewhere)
        self._sheet = self._without_empty_rows(sheet)
        taken = self._roles.taken
        self._free = [name for name in sheet.frame.columns if name not in taken]
        self._numbers = NumberReader(self._sheet, self._settings)

    def read(self, *, sets_now: bool, stray_option: str | None) -> Records:
        """`stray_option` is the one that would accept a stray stamp, unless it has been given."""
        sheet, roles = self._sheet, self._roles
        identity = identify(sheet, roles.id)
        stamps, clock = self._stamps(identity)
        if stamps and not roles.id and self._options.id is None:
            variables = sheet.frame[roles.variable] if roles.variable else None
            check_for_forgotten_id(stamps, variables, self._possible_ids(stamps))
        if stamps and stray_option:
            column = sheet.frame.get_column(roles.time[0])
            refuse_stray(sheet, column, stamps, identity.codes, sets_now=sets_now, option=stray_option)

        labels, static = self._labels_and_static(identity)
        frame = sheet.frame.with_columns(static) if static else sheet.frame
        kept = None if sheet.kept is None else sheet.kept.to_numpy()
        records = Records(frame, roles, [], [each.name for each in static], identity, stamps, clock, labels, kept)
        records = replace(records, known=self._known())
        records = self._from_long_form(records) if roles.variable else self._from_wide_form(records)
        self._check_marks(records)
        if sheet.stored_types:  # which has NaN for null
            others = [name for name in self._free if name not in records.channels and name in records.frame]
            floats = (records.frame[name].fill_nan(None) for name in others if records.frame[name].dtype.is_float())
            records = replace(records, frame=records.frame.with_columns(floats))
        return replace(records, channels=records.channels + records.static, decimal_marks=self._numbers.decimal_marks)

    def read_future(self) -> tuple[Identity, Stamps | None, dict[str, pl.Series]]:
        """A table of known inputs alone."""
        identity = identify(self._sheet, self._roles.id)
        return identity, self._stamps(identity)[0] if self._roles.time else None, self._known()

    def _known(self) -> dict[str, pl.Series]:
        frame, numbers, names = self._sheet.frame, self._numbers, self._roles.known
        known = {
            name: as_numbers(frame[name], labels)
            for name in names
            if (labels := state_labels(frame[name], "state")) is not None
        }
        readings = {name: numbers.read(name) for name in names if name not in known and numbers.is_numeric(name)}
        numbers.without_codes(readings, self.notes)
        known |= {name: pl.Series(name, each, nan_to_null=True) for name, each in readings.items()}
        return {name: known[name] if name in known else as_categories(frame[name]) for name in names}

    def _without_empty_rows(self, sheet: Sheet) -> Sheet:
        """An empty row says nothing where rows have a stamp or an id. Where they have neither, it is a step."""
        frame, key = sheet.frame, next(filter(None, [*self._roles.time, self._roles.id]), None)
        if frame.width and (key or sheet.is_text) and may_have_blanks(frame[key or frame.columns[0]]):
            is_empty = frame.select(pl.all_horizontal(map(is_blank, frame))).to_series()
            rows = is_empty.to_numpy()
            is_double_spaced = frame.width > 1 and len(rows) > 4 and rows[1::2].all() and not rows[::2].any()
            if key or is_double_spaced:
                sheet = sheet.filter(~is_empty)
            elif rows.any():
                empty = counted(rows.sum(), "empty row")
                self.notes.append(f"The table has {empty} and no time column, so each was taken as a missing step.")
        if sheet.frame.is_empty():
            raise InputError("the table has no rows", "empty_table")
        return sheet

    def _stamps(self, identity: Identity) -> tuple[Stamps | None, Clock]:
        options, trained, names = self._options, self._trained, self._roles.time
        if not names:
            if trained.grid:
                self.notes.append(f"With no time column, rows were taken as consecutive steps of {trained.grid.freq}.")
            return None, row_order(self._sheet.frame.columns)

        def read(format: str | None) -> tuple[Stamps, Clock]:
            reader = StampReader(self._sheet, format, wants_dates(options, trained), identity.codes, self.notes)
            return reader.read(names, is_named=bool(self._settings.time))

        if not options.time_format and trained.options.time_format:
            with suppress(InputError):  # a later file may well be spelled another way
                return read(trained.options.time_format)
        return read(options.time_format)

    def _possible_ids(self, stamps: Stamps) -> list[pl.Series]:
        """Numbers are ids only where stamps repeat, and not if they are all there is or are to be combined."""
        named = Names([*self._trained.channels, *(self._options.channels or [])])
        names = [name for name in self._free if not named.find(name)]
        if len(self._free) == 1 and not self._roles.variable:
            return []
        texts = [each for each in names if meaning(each) == "entity" or not self._numbers.is_numeric(each)]
        instants = stamps.instants
        may_repeat = not (self._settings.combine or (instants[1:] > instants[:-1]).all())
        return [self._sheet.frame.get_column(name) for name in (names if may_repeat else texts)]

    def _labels_and_static(self, identity: Identity) -> tuple[pl.Series | None, list[pl.Series]]:
        sheet, options, own_label = self._sheet, self._options, self._roles.label
        if self._labels_file is None:
            asked = [sheet.find(name, "--static") for name in options.static or []]
            remembered = filter(None, map(Names(self._free).find, self._trained.options.static or []))
            labels, static = None, [pl.Series(name, self._numbers.read(name)) for name in asked or remembered]
        else:
            joining = self._settings.model_copy(update={"label": None if own_label else options.label})
            labels, static = read_labels_file(self._labels_file, identity, joining)
        return sheet.frame[own_label] if own_label else labels, static

    def _from_wide_form(self, records: Records) -> Records:
        frame, numbers, kinds = self._sheet.frame, self._numbers, self._trained.kinds
        free, finder = [name for name in self._free if name not in records.static], Names(kinds)
        found = {name: state_labels(frame.get_column(name), kinds.get(finder.find(name) or "")) for name in free}
        states = {name: labels for name, labels in found.items() if labels is not None}
        channels, passed = named_channels(self._free, self._options, self._trained), []
        if channels is None:
            channels = [name for name in free if name in states or numbers.is_numeric(name)]
            if self._options.time != []:
                columns = [frame.get_column(name) for name in channels]
                passed = no_measurements(columns, self._roles, records.identity.codes, kinds, self.notes)
        channels = [name for name in channels if name not in records.static and name not in passed]
        if not channels:
            hints = "".join(f". {note.removesuffix('.')}" for note in self.notes if "--sheet" in note)
            raise InputError(f"expected a column of numbers, found none among {listing(free)}{hints}", "no_channels")

        states = {name: states[name] for name in channels if name in states}
        readings = {name: numbers.read(name) for name in channels if name not in states}
        numbers.without_codes(readings, self.notes)
        readings |= {name: as_numbers(frame[name], labels).to_numpy() for name, labels in states.items()}
        self._note_unused([name for name in free if name not in readings and name not in passed])
        stamps = records.stamps and across_clock_changes(records.stamps, records.identity.codes)
        return replace(records, frame=_with(records.frame, readings), channels=channels, states=states, stamps=stamps)

    def _from_long_form(self, records: Records) -> Records:
        sheet, variable, value = self._sheet, str(self._roles.variable), str(self._roles.value)
        variables = identify(sheet, variable, "a variable's name", "bad_variable")
        found = [] if variables.ids is None else variables.ids.cast(pl.String).to_list()
        channels = named_channels(found, self._options, self._trained) or found
        others = records.frame.drop(variable, value)
        sheet.release([variable, *filter(None, [self._roles.id])])
        if self._roles.id:  # which the answer takes from the identity
            others = others.with_columns(pl.lit(None).alias(self._roles.id))
        for name in set(channels) & set(others.columns):
            raise InputError(f"{quote(name)} is both a variable and a column; rename one", "duplicate_column")
        # A variable that is left out still places its row, so that every series keeps its span.
        places = {name: place for place, name in enumerate(channels)}
        codes = variables.codes
        if channels != found:
            codes = np.array([places.get(name, len(channels)) for name in found], codes.dtype)[codes]
        if ignored := [name for name in found if name not in places]:
            self.notes.append(f"These variables are not used by the model, and were left out: {listing(ignored)}.")
            used = sheet.frame[value].set(pl.Series(codes == len(channels)), None)
            self._numbers = NumberReader(replace(sheet, frame=sheet.frame.with_columns(used)), self._settings)

        stamps, series, width = records.stamps, records.identity.codes, len(channels) + bool(ignored)
        assert stamps
        wide = Widening.of(series, stamps.instants, codes, width, self._limit)
        if wide.has_repeats:
            stamps = across_clock_changes(stamps, series.astype(np.int64) * len(found) + variables.codes)
            wide = Widening.of(series, stamps.instants, codes, width, self._limit) if stamps.is_local else wide
        keys = {*self._roles.taken, *records.static}
        if uneven := [name for name, each in records.known.items() if not wide.carries(each)]:
            raise InputError(f"--known: {listing(uneven)} must be the same for all the readings of one stamp")
        if varying := [each.name for each in others if each.name not in keys and not wide.carries(each)]:
            self.notes.append(
                f"These columns differ among the readings of one stamp, so they were left out: {listing(varying)}."
            )

        cells = zip(channels, wide.spread(self._numbers.read(value)), strict=False)
        readings = {name: self._numbers.without_marks(each, name) for name, each in cells}
        self._numbers.without_codes(readings, self.notes, value, codes)
        self._note_unused([name for name in others.columns if name not in {*keys, *varying}])
        cell_sources = None
        if self._options.like_input:
            positions = np.arange(len(series)) if records.sources is None else records.sources
            cell_sources = np.nan_to_num(wide.spread(positions.astype(float))[: len(channels)], nan=-1).astype(int)
        sources = wide.sources
        del wide, variables, codes  # each as long as the table
        return replace(
            records,
            frame=_with(others.drop(varying)[sources], readings),
            channels=channels,
            identity=replace(records.identity, codes=series[sources]),
            stamps=stamps[sources],
            sources=sources if records.sources is None else records.sources[sources],
            labels=None if records.labels is None else records.labels.gather(sources),
            cell_sources=cell_sources,
            known={name: each.gather(sources) for name, each in records.known.items()},
        )

    def _note_unused(self, names: list[str]) -> None:
        if names:
            self.notes.append(f"These columns are not used by the model: {listing(names)}.")

    def _check_marks(self, records: Records) -> None:
        channels = [*records.channels, *records.static, *records.known, *filter(None, [records.roles.value])]
        for mark in self._options.missing or []:
            if (name := mark.rpartition("=")[0]) and Names(channels).find(name) is None:
                raise InputError(f"--missing: expected one of the channels {listing(channels)}, found {quote(name)}")


def _with(frame: pl.DataFrame, readings: dict[str, Floats]) -> pl.DataFrame:
    columns = {column.name: column for column in frame.get_columns()}
    return pl.DataFrame(list((columns | {name: pl.Series(name, each) for name, each in readings.items()}).values()))
