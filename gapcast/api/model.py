"""A model, in this process or on a server, with the same three methods."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import date
from functools import partial
from pathlib import Path
from typing import Any, Protocol, TypeVar

from gapcast.api.arrays import ArrayInput
from gapcast.api.classification import Classification
from gapcast.api.estimates import Forecast, Imputation
from gapcast.api.frames import is_table, to_sheet
from gapcast.api.results import Result, TableInput
from gapcast.bundle.card import Card
from gapcast.bundle.signature import Task
from gapcast.bundle.storage import find_bundle, is_bundle, name_for_task
from gapcast.errors import InputError, checked, listing
from gapcast.inference.answers import SeriesAnswer
from gapcast.inference.options import Options
from gapcast.inference.query import Query
from gapcast.series.kinds import Kind
from gapcast.tables.options import TableOptions
from gapcast.tables.queries import query_of, read_for

Answered = TypeVar("Answered", bound=Result)
Threshold = float | str | Mapping[str, float] | None


class Backend(Protocol):
    @property
    def card(self) -> Card: ...

    def stream(self, query: Query, notes: list[str]) -> Iterator[list[SeriesAnswer]]: ...


class Model:
    """`data` is a file's path, a pandas or Polars frame, or a NumPy array with NaN in its missing cells.

    Further keywords are the table options (`time`, `id`, `channels`, `labels` and so on). Those that the model
    was trained with need not be repeated. An array takes only `channels`, the names of its columns, and `known`,
    which for an array maps each input's name to its entries.
    """

    def __init__(self, name: str, open: Callable[[str], Backend]) -> None:
        self._name, self._open = name, open
        self._backends: dict[str, Backend] = {}
        self._backend("impute")

    def _backend(self, task: Task) -> Backend:
        if (name := name_for_task(self._name, task)) not in self._backends:
            self._backends[name] = self._open(name)
        return self._backends[name]

    def __repr__(self) -> str:
        return f"<Model {self.card.name!r} for {', '.join(self.card.tasks)}>"

    @property
    def card(self) -> Card:
        """Its tasks, channels, window, horizon, classes and validation scores."""
        return self._backend("impute").card

    def impute(
        self,
        data: Any,
        *,
        passes: int = 10,
        level: float = 0.9,
        quantiles: Sequence[float] | None = None,
        holidays: str | None = None,
        max_gap: int | str | None = None,
        anomalies: bool = False,
        kinds: str | Mapping[str, Kind] | None = None,
        bounds: str | Mapping[str, Sequence[float | None]] | None = None,
        non_negative: str | Sequence[str] | None = None,
        samples: int | None = None,
        seed: int = 0,
        totals: str | int | None = None,
        below: Threshold = None,
        above: Threshold = None,
        fields: str | Sequence[str] | None = None,
        **table: Any,
    ) -> Imputation:
        """Fills every gap of at most `max_gap` steps, with an interval that covers `level` of the truth."""
        traits = {"kinds": kinds, "bounds": bounds, "non_negative": non_negative}
        asked = {"passes": passes, "level": level, "quantiles": quantiles, "holidays": holidays, "fields": fields}
        joint = {"samples": samples, "seed": seed, "totals": totals, "below": below, "above": above}
        options = checked(Options, max_gap=max_gap, anomalies=anomalies, **asked, **traits, **joint)
        return self._ask(Imputation, "impute", data, options, table)

    def classify(
        self,
        data: Any,
        *,
        passes: int = 10,
        explain: bool = False,
        fields: str | Sequence[str] | None = None,
        **table: Any,
    ) -> Classification:
        options = checked(Options, passes=passes, explain=explain, fields=fields)
        return self._ask(Classification, "classify", data, options, table)

    def forecast(
        self,
        data: Any,
        *,
        horizon: int | str | None = None,
        now: date | str | int | None = None,
        future: Any = None,
        passes: int = 10,
        level: float = 0.9,
        quantiles: Sequence[float] | None = None,
        holidays: str | None = None,
        kinds: str | Mapping[str, Kind] | None = None,
        bounds: str | Mapping[str, Sequence[float | None]] | None = None,
        non_negative: str | Sequence[str] | None = None,
        samples: int | None = None,
        seed: int = 0,
        totals: str | int | None = None,
        below: Threshold = None,
        above: Threshold = None,
        fields: str | Sequence[str] | None = None,
        **table: Any,
    ) -> Forecast:
        """The steps after `now`: by default a table's latest date, and with `"each"` every series' own last step.

        With `known` inputs, those steps are a table's rows after its last reading, or a second table, `future`.
        """
        traits = {"kinds": kinds, "bounds": bounds, "non_negative": non_negative}
        asked = {"passes": passes, "level": level, "quantiles": quantiles, "holidays": holidays, "fields": fields}
        joint = {"samples": samples, "seed": seed, "totals": totals, "below": below, "above": above}
        options = checked(Options, horizon=horizon, **asked, **traits, **joint)
        return self._ask(Forecast, "forecast", data, options, table, None if now is None else str(now), future)

    def _ask(
        self,
        kind: type[Answered],
        task: Task,
        data: Any,
        options: Options,
        table: dict[str, Any],
        now: str | None = None,
        future: Any = None,
    ) -> Answered:
        labels, backend = table.pop("labels", None), self._backend(task)
        card = backend.card
        known = pop_known_entries(table, data)
        settings = checked(TableOptions, **table)
        source: ArrayInput | TableInput
        if is_table(data):
            second = None if labels is None else to_sheet(labels)
            read = read_for(
                card,
                task,
                to_sheet(data, settings, card.channels),
                settings,
                labels=second,
                future=None if future is None else to_sheet(future),
                now=now,
                kinds=options.kinds,
            )
            source = TableInput(read, data)
            query = query_of(source.table, task, options)
        else:
            _refuse_table_options(now=now, labels=labels, future=future, **settings.given())
            source = ArrayInput.read(data, len(settings.channels or card.channels)).with_known(known)
            names = card.names_for(settings.channels, source.series[0].values.shape[1])
            if source.is_boolean:
                options = options.model_copy(update={"kinds": dict.fromkeys(names, "state") | options.kinds})
            query = Query(task, source.series, names, options)
        notes: list[str] = []
        pieces = list(backend.stream(query, notes))
        return kind(card, query, source, pieces, notes)


def pop_known_entries(table: dict[str, Any], data: Any) -> Mapping[str, Any]:
    """For an array, `known` holds the inputs' entries, and so is no table option."""
    are_entries = isinstance(table.get("known"), Mapping) and not is_table(data)
    return table.pop("known") if are_entries else {}


def _refuse_table_options(**given: Any) -> None:
    if unused := [name for name, value in given.items() if value is not None and name != "channels"]:
        raise InputError(f"{listing(sorted(unused))}: an array has no columns for this; give a frame")


def load(model: str | os.PathLike[str], device: str = "auto") -> Model:
    """Opens a bundle's folder, or a shipped model by name, in this process. Needs no torch."""
    name = str(Path(model).absolute()) if is_bundle(Path(model)) else str(model)
    return Model(name, partial(_open_here, device=device))


def _open_here(name: str, device: str) -> Backend:
    from gapcast.inference.predictor import Predictor  # a client has no use for ONNX Runtime

    return Predictor.open(find_bundle(name), device)
