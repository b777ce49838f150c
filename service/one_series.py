"""What the playground draws: how a whole file was read, and the answer for one of its series."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from pathlib import PurePath
from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, Field, Json

from gapcast.bundle.signature import Task
from gapcast.errors import GapcastError, TooLargeError, checked
from gapcast.inference.answers import Answer
from gapcast.inference.predictor import Predictor
from gapcast.inference.query import Query
from gapcast.series.arrays import Bools
from gapcast.series.series import Series
from gapcast.service.asked import Asked, Choose, Reply
from gapcast.service.bodies import JSON
from gapcast.service.hidden_stretches import Stretch, cells_in, score_hidden
from gapcast.service.json_out import Shapes, encode_answer, encode_series
from gapcast.service.json_pieces import dump
from gapcast.service.settings import Settings
from gapcast.service.sizing import check_cost, check_names, estimate
from gapcast.service.table_bodies import parse_parameters, read_sheet_body
from gapcast.tables.media import Format
from gapcast.tables.preview import Column, Preview
from gapcast.tables.queries import query_of, read_for, trained_of

_MOST_STRETCHES = 50


class Choice(BaseModel):
    """The page's own parameters. All others are those of a table body."""

    task: Task
    file: str = ""
    """Its name, which shows its format."""
    series: str | None = None
    """An id. By default, or if the file has no such series, it is the first that has readings."""
    hide: Json[Annotated[list[Stretch], Field(max_length=_MOST_STRETCHES)]] = []


class OneSeries:
    """What it learns of the file goes into `table` at once, so that a refusal can show it too."""

    def __init__(self, parameters: Mapping[str, str], settings: Settings, table: dict[str, Any]) -> None:
        others = dict(parameters)
        self._choice = checked(Choice, **{name: others.pop(name) for name in Choice.model_fields if name in others})
        self._parameters, self._settings, self._table = others, settings, table

    def read(self, body: bytes, choose: Choose) -> Asked:
        predictor, query = self._read_file(body, choose)
        member = self._choose_series(query)
        whole = query.series[member]
        is_asked_for = self._choice.series in (None, self._table["ids"][member])
        hidden = cells_in(self._choice.hide if is_asked_for else [], whole, query.channels or [])
        # Known inputs give all series one horizon, which is the shortest that any of them covers.
        horizon = query.options.horizon or query.horizons(predictor.card)[member] or None
        query = replace(
            query, series=[whole.hide(hidden)], options=query.options.model_copy(update={"horizon": horizon})
        )
        if query.task == "classify":
            query = self._explained(predictor, query, len(body))
        return Asked(predictor, query, partial(self._write, predictor, query, whole, hidden))

    def _read_file(self, body: bytes, choose: Choose) -> tuple[Predictor, Query]:
        task, path, settings = self._choice.task, PurePath(self._choice.file), self._settings
        format = Format.of(path) if path.suffix else Format.of_content(body)
        asked, options = parse_parameters(self._parameters)
        card = (predictor := choose(asked.model, task)).card
        sheet = read_sheet_body(body, format, card, options, settings)
        preview = Preview(sheet)

        def show(columns: list[Column]) -> None:
            self._table |= {"type": format.value, "rows": preview.rows, "columns": list(map(Column._asdict, columns))}

        try:
            table = read_for(
                card, task, sheet, options, now=asked.now, most_cells=settings.max_cells, kinds=asked.kinds
            )
        except GapcastError:
            show(preview.as_far_as_known(options, trained_of(card, asked.kinds)))
            raise
        show(preview.as_read(table))
        check_names(table.dataset.channels, "a channel's name")
        return predictor, query_of(table, task, asked)

    def _choose_series(self, query: Query) -> int:
        ids = ["" if each.id is None else str(each.id) for each in query.series]
        cells = np.array([each.values.size for each in query.series])
        missing = np.array([np.isnan(each.values).sum() for each in query.series])
        member = ids.index(self._choice.series) if self._choice.series in ids else int(np.argmax(missing < cells))
        self._table |= {"channels": query.channels, "ids": ids, "cells": cells, "missing": missing, "shown": member}
        return member

    def _explained(self, predictor: Predictor, query: Query, body_bytes: int) -> Query:
        """With its explanation and its fills, unless those would take it past a limit."""
        extras = {"explain": True, "imputation": "impute" in predictor.card.tasks}
        explained = replace(query, options=query.options.model_copy(update=extras))
        try:
            check_cost(estimate(predictor, explained, body_bytes, None), self._settings)
        except TooLargeError:
            return replace(query, notes=[*query.notes, "The series is too long for this server to explain its class."])
        return explained

    def _write(self, predictor: Predictor, query: Query, whole: Series, hidden: Bools, answer: Answer) -> Reply:
        parts = {
            "table": dump(self._table),
            "hidden": dump(score_hidden(whole, hidden, answer.series[0])),
            "input": encode_series(answer.channels, [whole], []),
            "answer": encode_answer(answer, query.options, predictor.card.classes, Shapes([False], ())),
        }
        return Reply(_as_one_object(parts), JSON)


def _as_one_object(parts: Mapping[str, bytes | Iterator[bytes]]) -> Iterator[bytes]:
    for place, (name, part) in enumerate(parts.items()):
        yield b"%b%b:" % (b"," if place else b"{", dump(name))
        yield from [part] if isinstance(part, bytes) else part
    yield b"}"
