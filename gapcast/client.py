"""Models on a gapcast server. Tables are read here, so only their readings travel, as Arrow."""

import io
import json
import os
import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from types import TracebackType
from typing import Any
from urllib.parse import quote

import httpx
import numpy as np
import polars as pl

from gapcast.api.model import Model
from gapcast.bundle.card import Card, ServedCard
from gapcast.errors import GapcastError, UnavailableError, counted, error_for_status
from gapcast.guides.faults import FAULTS
from gapcast.inference.notes import unanswered_notes
from gapcast.inference.pieces import Stretch, split
from gapcast.inference.query import (
    Classified,
    Filled,
    Future,
    Query,
    SeriesAnswer,
    require_readings,
    whole_series,
)
from gapcast.series.counters import LONGEST_GAP
from gapcast.series.gridding import EACH
from gapcast.series.known import known_columns
from gapcast.series.series import Series
from gapcast.series.windows import classify_stride, impute_stride, trailing_starts
from gapcast.tables.answers import FORECAST_COLUMNS, IMPUTE_COLUMNS, quantile_suffix
from gapcast.tables.known import known_as_channels
from gapcast.tables.media import Format
from gapcast.tables.table import table_of

_CELLS_A_REQUEST = 2_000_000  # well inside the default limits, and answered in seconds


class Client:
    """`api_key` defaults to `GAPCAST_API_KEY`. A busy server is asked again, up to `retries` times."""

    def __init__(
        self,
        url: str = "http://localhost:8000",
        *,
        api_key: str | None = None,
        timeout: float = 300,
        retries: int = 5,
    ) -> None:
        self._reopen = partial(Client, url, api_key=api_key, timeout=timeout, retries=retries)
        key = api_key or os.environ.get("GAPCAST_API_KEY")
        self._http = httpx.Client(
            base_url=url, headers={"Authorization": f"Bearer {key}"} if key else {}, timeout=timeout
        )
        self._retries = retries

    def models(self) -> list[Card]:
        return [ServedCard(**card) for card in self._send("GET", "/models").json()["models"]]

    def model(self, name: str) -> Model:
        return Model(name, partial(_Remote.open, self))

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy connects anew. A key from the environment is read again there, and so stays out of the pickle."""
        return self._reopen, ()

    def close(self) -> None:
        self._http.close()

    def __enter__(self) -> "Client":
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self.close()

    def _send(self, method: str, path: str, **request: Any) -> httpx.Response:
        for attempt in range(self._retries + 1):
            try:
                response = self._http.request(method, path, **request)
            except httpx.TransportError as error:
                raise UnavailableError(f"no answer from {self._http.base_url.host}: {error}") from error
            if response.status_code not in (429, 503) or attempt == self._retries:
                break
            wait = response.headers.get("Retry-After", "")
            time.sleep(int(wait) if wait.isdecimal() else 2**attempt)
        if response.is_success:
            return response
        kind = error_for_status(response.status_code)
        try:
            raise kind(response.json()["detail"], response.json()["code"])
        except (ValueError, KeyError, TypeError):  # a proxy's page
            raise kind(f"HTTP {response.status_code}: {response.text[:200]}") from None


class _Remote:
    def __init__(self, client: Client, card: ServedCard) -> None:
        self._client, self.card = client, card

    @classmethod
    def open(cls, client: Client, name: str) -> "_Remote":
        return cls(client, ServedCard(**client._send("GET", f"/models/{quote(name, safe='')}").json()))

    def stream(self, query: Query, notes: list[str]) -> Iterator[list[SeriesAnswer]]:
        query.check_known(self.card)
        require_readings(query.series)
        notes += query.notes
        dead = {member for member, series in enumerate(query.series) if not series.mask.any()}
        notes += unanswered_notes(query, dead)
        answers = [SeriesAnswer(query.series[member], member, 0) for member in dead]
        cut = set()
        for piece in self._pieces(query):
            by_step = defaultdict(list)  # a request has one step and, with known inputs, one `now`
            for each in piece:
                if each.member not in dead:
                    series = query.series[each.member]
                    now = _last_step(series) if series.known and query.task == "forecast" else None
                    by_step[series.timeline and series.timeline.grid.freq, now].append(each)
            for stretches in by_step.values():
                answers += self._post(query, stretches, notes)
                cut |= {member for member, steps in stretches if len(steps) < len(query.series[member])}
        if cut:
            notes.append(
                "too long for one request, so cut along time, and the numbers may differ from those of the whole:"
                f" {counted(len(cut), 'series')}"
            )
        yield whole_series(query, sorted(answers, key=lambda answer: answer.member))

    def _pieces(self, query: Query) -> Iterator[list[Stretch]]:
        room, window = self._room(query), self.card.window
        if query.task == "forecast":  # for which the end of a series is enough
            return split([min(len(each), max(room, window)) for each in query.series], room, least=window)
        stretch = max(room - 2 * (self._margin(query) + window), window // 2)
        return split([len(each) for each in query.series], room, least=window, stretch=stretch)

    def _margin(self, query: Query) -> int:
        """Guides and counters look far beyond a window, where there is room."""
        return max(2 * self.card.window, min(self._room(query) // 8, LONGEST_GAP)) + (query.options.max_gap or 0)

    def _room(self, query: Query) -> int:
        """How many steps fit in one request."""
        limits, window = self.card.limits, self.card.window
        answered = len(self.card.channels or query.channels or ()) * query.options.answers
        channels = (answered + known_columns(query.series[0])) * (1 + query.steps_ahead(self.card) / window)
        cells = min(_CELLS_A_REQUEST, limits.cells, limits.cell_passes // max(query.options.passes, 1))
        return int(0.9 * min(cells / channels, (limits.body_bytes - 4096) / (9 * (channels + 2))))

    def _sent(self, query: Query, stretch: Stretch) -> range:
        """The stretch with the steps around it that its windows need, placed as the whole series' windows are."""
        series, kept = query.series[stretch.member], stretch.steps
        length = len(series)
        if len(kept) == length:
            return kept
        # What is sent reaches a reading however far off, since a series without one is not answered.
        read = np.flatnonzero(series.mask.any(axis=1))
        if query.task == "forecast":
            return range(min(length - len(kept), read[-1]), length)
        last_read = read[max(int(np.searchsorted(read, kept.stop)) - 1, 0)]
        start = min(kept.start - self._margin(query), last_read)
        stop = max(kept.stop + self._margin(query), read[0] + 1)
        if query.task == "impute":
            start -= start % impute_stride(self.card.window)
        else:
            stop += (length - stop) % classify_stride(self.card.window)
        return range(max(start, 0), min(stop, length))

    def _post(self, query: Query, stretches: list[Stretch], notes: list[str]) -> Iterator[SeriesAnswer]:
        channels = query.channels or self.card.channels
        spans = [self._sent(query, each) for each in stretches]
        sent = [
            self._bare(query.series[each.member], span, number)
            for number, (each, span) in enumerate(zip(stretches, spans, strict=True))
        ]
        horizon = query.steps_ahead(self.card)
        now = _last_step(sent[0]) if horizon and sent[0].known else EACH
        sent, known = known_as_channels(sent, channels, horizon if sent[0].known else 0)
        records = table_of(sent, channels + known).records
        body = io.BytesIO()
        records.frame.write_ipc_stream(body, compression="uncompressed")
        parameters = query.options.model_dump(
            exclude_none=True, exclude_defaults=True, exclude={"kinds", "bounds", "non_negative", "quantiles"}
        )
        traits = {"kinds": query.options.kinds, "bounds": query.options.all_bounds}
        parameters |= {name: json.dumps(given) for name, given in traits.items() if given}
        # Marks of missing values have been applied here already, and no header is to be taken for time.
        parameters |= {"model": self.card.name, "id": records.roles.id, "now": now, "missing": "none", "across": False}
        lists = {"quantiles": query.options.quantiles, "known": known}
        parameters |= {name: ",".join(map(str, given)) for name, given in lists.items() if given}
        parameters |= {"horizon": horizon} if horizon else {}
        parameters |= {"time": records.roles.time[0] if records.roles.time else ""}
        parameters |= {"freq": timeline.grid.freq} if (timeline := sent[0].timeline) else {}
        response = self._client._send(
            "POST",
            f"/{query.task}",
            params=parameters,
            content=body.getvalue(),
            headers={"Content-Type": Format.ARROW.value},
        )
        if response.headers["Gapcast-Version"] != self.card.version:
            raise GapcastError("the server's model has changed; get it again with Client.model()", "model_changed")
        notes += [note for note in json.loads(response.headers["Gapcast-Notes"]) if note not in notes]
        frame = pl.read_ipc_stream(response.content)
        bounds = np.append(0, np.bincount(frame[str(records.roles.id)].to_numpy()).cumsum())

        unknown = pl.Series(np.full(len(frame), np.nan))

        def field(names: list[str]) -> Any:
            """A channel that lacks the field has NaN in it."""
            columns = [frame.get_column(name, default=unknown) for name in names]
            return np.stack([_as_array(column) for column in columns], axis=1)

        if query.task == "classify":
            fields = {"probabilities": field([f"p_{name}" for name in self.card.classes])}
        else:
            suffixes = IMPUTE_COLUMNS if query.task == "impute" else FORECAST_COLUMNS
            added = set(frame.columns) - set(channels)
            columns = {name: [channel + suffix for channel in channels] for name, suffix in suffixes.items()}
            fields = {name: field(each) for name, each in columns.items() if name == "values" or added & set(each)}
            if quantiles := query.options.quantiles:
                each_quantile = [field([channel + quantile_suffix(each) for channel in channels]) for each in quantiles]
                fields["quantiles"] = np.stack(each_quantile, axis=-1)
        for each, span, start, stop in zip(stretches, spans, bounds, bounds[1:], strict=False):
            yield self._unpack(query, each, span, {name: rows[start:stop] for name, rows in fields.items()})

    def _bare(self, series: Series, steps: range, number: int) -> Series:
        """On the grid's own clock, and without the user's id."""
        cut = series.cut(steps.start, steps.stop)
        timeline = replace(cut.timeline, zone=None) if cut.timeline else None
        return Series(cut.values, number, timeline, known=cut.known)

    def _unpack(self, query: Query, stretch: Stretch, sent: range, fields: dict[str, Any]) -> SeriesAnswer:
        (member, kept), series = stretch, query.series[stretch.member]
        if query.task == "forecast":
            return SeriesAnswer(series, member, 0, future=Future(**fields))
        if query.task == "classify":
            size = min(len(series), self.card.window)
            starts = sent.start + trailing_starts(len(sent), size)
            own = (starts >= kept.start) & (starts < kept.stop)
            windows = Classified(starts[own], starts[own] + size - 1, fields["probabilities"][own])
            return SeriesAnswer(series, member, 0, classified=windows)
        inner = slice(kept.start - sent.start, kept.stop - sent.start)
        filled = Filled(**{name: rows[inner] for name, rows in fields.items()})
        return SeriesAnswer(series.cut(kept.start, kept.stop), member, kept.start, filled=filled)


def _last_step(series: Series) -> str | int:
    """As `now` takes it, on the grid's own clock."""
    bare = replace(series, timeline=series.timeline and replace(series.timeline, zone=None))
    last: str | int = bare.spelled(np.array([len(series) - 1]))[0]
    return last


def _as_array(column: pl.Series) -> Any:
    if column.dtype == pl.String:
        return column.replace_strict(FAULTS[1:], range(1, len(FAULTS)), default=0, return_dtype=pl.Int8).to_numpy()
    return (column.cast(pl.Float64) if column.dtype.is_integer() else column).to_numpy()
