"""A table's first rows, with the role that each column was given."""

from contextlib import suppress
from dataclasses import replace
from typing import Literal, NamedTuple

import polars as pl

from gapcast.errors import GapcastError
from gapcast.series.names import Names
from gapcast.tables.across import turn
from gapcast.tables.channels import named_channels
from gapcast.tables.numbers import NumberReader
from gapcast.tables.options import TableOptions
from gapcast.tables.roles import Roles, Trained, assign_roles
from gapcast.tables.sheet import Sheet, Turned
from gapcast.tables.table import Table

Role = Literal["time", "id", "channels", "known", "variable", "value", "label", "static", "across", "ignored"]
"""Each but the last is the option that gives it."""

_SHOWN_ROWS, _SHOWN_LETTERS = 5, 60
_ROWS_THAT_SHOW_ROLES = 1000


class Column(NamedTuple):
    name: str
    role: Role
    cells: list[str]


class Preview:
    """Made before the table is read, which may free the sheet's columns."""

    def __init__(self, sheet: Sheet) -> None:
        kept = None if sheet.kept is None else sheet.kept.head(_ROWS_THAT_SHOW_ROLES)
        self._head = replace(sheet, frame=sheet.frame.head(_ROWS_THAT_SHOW_ROLES), kept=kept, stored_types={})
        self.rows = sheet.frame.height

    def as_read(self, table: Table) -> list[Column]:
        records = table.records
        channels = [] if records.roles.variable else records.channels
        return self._columns(records.roles, channels, records.static, table.turned)

    def as_far_as_known(self, options: TableOptions, trained: Trained) -> list[Column]:
        """For a table that was refused: the roles that were asked for, and those that its first rows show."""
        sheet, options = self._head, options.with_whole_names(self._head.frame.columns)
        roles = Roles(options.time or [], options.id, options.variable, options.value, None, options.known or [])
        channels = options.channels or []
        with suppress(GapcastError):
            sheet, options = turn(sheet, options, trained)
            roles = assign_roles(sheet, options, trained, label_is_here=True)
        with suppress(GapcastError):
            free = [name for name in sheet.frame.columns if name not in roles.taken]
            numbers = NumberReader(sheet, options)
            channels = named_channels(free, options, trained) or list(filter(numbers.is_numeric, free))
        return self._columns(roles, [] if roles.variable else channels, [], sheet.turned)

    def _columns(self, roles: Roles, channels: list[str], static: list[str], turned: Turned | None) -> list[Column]:
        frame = self._head.frame
        named: dict[Role, list[str | None]] = {
            "channels": [*channels],
            "static": [*static],
            "known": [*roles.known],
            "time": [*roles.time],
            "id": [roles.id],
            "variable": [roles.variable],
            "value": [roles.value],
            "label": [roles.label],
            "across": [*turned.names] if turned else [],
        }
        finder = Names(frame.columns)
        role_of = {finder.find(name): role for role, names in named.items() for name in names if name}
        return [Column(each.name, role_of.get(each.name, "ignored"), _first_cells(each)) for each in frame]


def _first_cells(column: pl.Series) -> list[str]:
    return ["" if cell is None else str(cell)[:_SHOWN_LETTERS] for cell in column.head(_SHOWN_ROWS).to_list()]
