"""Reading a table for a model and a task."""

from collections.abc import Mapping
from typing import Any

from gapcast.bundle.card import Card
from gapcast.bundle.signature import Task
from gapcast.errors import InputError
from gapcast.inference.options import Options
from gapcast.inference.query import Query
from gapcast.series.gridding import EACH, LATEST
from gapcast.series.kinds import Kind
from gapcast.series.names import Names
from gapcast.tables.options import TableOptions
from gapcast.tables.roles import Trained
from gapcast.tables.sheet import Sheet
from gapcast.tables.table import Table, read_table


def read_for(
    card: Card,
    task: Task,
    sheet: Sheet,
    options: TableOptions,
    *,
    labels: Sheet | None = None,
    future: Sheet | None = None,
    now: str | int | None = None,
    most_cells: int | None = None,
    kinds: Mapping[str, Kind] | None = None,
) -> Table:
    if options.like_input and task != "impute":
        raise InputError("--like-input: only an imputation has the rows of its input")
    end: str | int
    if task != "forecast":
        end, stray_option = EACH, "--freq"
    elif now is None:
        end, stray_option = LATEST, "--now"
    else:
        end, stray_option = now, None
    return read_table(
        sheet,
        options,
        trained_of(card, kinds),
        labels=labels,
        now=end,
        most_cells=most_cells,
        own_steps=True,
        stray_option=stray_option,
        to_forecast=task == "forecast",
        future=future,
    )


def trained_of(card: Card, kinds: Mapping[str, Kind] | None) -> Trained:
    return Trained(card.channels, card.grid, card.classes, TableOptions(**card.table), {**card.kinds, **(kinds or {})})


def query_of(table: Table, task: Task, options: Options) -> Query:
    return Query(task, table.dataset.series, table.dataset.channels, for_columns(table, options), table.notes)


def for_columns(table: Table, options: Options) -> Options:
    """A column of true and false is a state by its type, and a column's name may hold a comma."""
    update: dict[str, Any] = {}
    if table.records.states:
        update["kinds"] = dict.fromkeys(table.records.states, "state") | options.kinds
    if options.non_negative:
        update["non_negative"] = Names(table.dataset.channels).rejoin(options.non_negative)
    return options.model_copy(update=update) if update else options
