"""Models on a gapcast server. Tables are read here, so only their readings travel, as Arrow."""

import io
import json
import os
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from types import TracebackType
from typing import Any
from urllib.parse import quote

import httpx
import numpy as np
import polars as pl

from gapcast.api.model import Model
from gapcast.bundle.card import Card, ServedCard
from gapcast.errors import GapcastError, UnavailableError, error_for_status
from gapcast.inference.query import (
    Classified,
    Filled,
    Future,
    Query,
    SeriesAnswer,
    require_readings,
    unanswered_note,
)
from gapcast.series.series import Series
from gapcast.series.windows import classify_stride, impute_stride, trailing_starts
from gapcast.tables.answers import FORECAST_COLUMNS, IMPUTE_COLUMNS
from gapcast.tables.media import Format
from gapcast.tables.table import EACH, table_of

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
        key = api_key or os.environ.get("GAPCAST_API_KEY")
        self._http = httpx.Client(
            base_url=url, headers={"Authorization": f"Bearer {key}"} if key else {}, timeout=timeout
        )
        self._retries = retries

    def models(self) -> list[Card]:
        return [ServedCard(**card) for card in self._send("GET", "/models").json()["models"]]

    def model(self, name: str) -> Model:
        def open(name: str) -> _Remote:
            return _Remote(self, ServedCard(**self._send("GET", f"/models/{quote(name, safe='')}").json()))

        return Model(name, open)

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


@dataclass(frozen=True)
class _Slice:
    """Steps of one series that are sent together, and those of them that the answer is kept for."""

    index: int
    sent: range
    kept: range


class _Remote:
    def __init__(self, client: Client, card: ServedCard) -> None:
        self._client, self.card = client, card

    def stream(self, query: Query, notes: list[str]) -> Iterator[list[SeriesAnswer]]:
        require_readings(query.series)
        room = self._room(query)
        slices = [each for index, series in enumerate(query.series) for each in self._cut(query, index, room)]
        notes += query.notes
        answers: list[list[SeriesAnswer]] = [[] for _ in query.series]
        start = steps = 0
        for stop, each in enumerate(slices, 1):
            steps += max(len(each.sent), self.card.window)
            if stop == len(slices) or steps + max(len(slices[stop].sent), self.card.window) > room:
                for sent, answer in zip(slices[start:stop], self._post(query, slices[start:stop], notes), strict=True):
                    answers[sent.index].append(answer)
                start, steps = stop, 0
        if dead := [
            index if series.id is None else series.id for index, series in enumerate(query.series) if not answers[index]
        ]:
            notes.insert(len(query.notes), unanswered_note(dead))
        yield [answer for series, parts in zip(query.series, answers, strict=True) for answer in _joined(series, parts)]

    def _room(self, query: Query) -> int:
        """How many steps fit in one request."""
        limits, channels = self.card.limits, len(self.card.channels or query.channels or ())
        cells = min(_CELLS_A_REQUEST, limits.cells, limits.cell_passes // max(query.options.passes, 1))
        return int(0.9 * min(cells / channels, (limits.body_bytes - 4096) / (9 * (channels + 2))))

    def _cut(self, query: Query, index: int, room: int) -> list[_Slice]:
        """Slices whose windows are those of the whole series, so that the numbers are too."""
        series, window = query.series[index], self.card.window
        length = len(series)
        read = np.flatnonzero(series.mask.any(axis=1))
        if not len(read):
            return []
        if length <= room or query.task == "forecast":
            return [_Slice(index, range(min(max(length - max(room, window), 0), read[-1]), length), range(length))]
        stride = impute_stride(window) if query.task == "impute" else classify_stride(window)
        margin = -(-(2 * window + (query.options.max_gap or 0)) // stride) * stride
        size = max((room - 2 * margin) // stride, 1) * stride
        origin = 0 if query.task == "impute" else (length - window) % stride - stride
        slices = []
        for start in range(origin, length, size):
            kept = range(max(start, 0), min(start + size, length))
            # A slice reaches a reading however far off, since a series without one is not answered.
            first = min(
                start - margin,
                origin + (read[max(int(np.searchsorted(read, kept.stop)) - 1, 0)] - origin) // stride * stride,
            )
            stop = max(start + size + margin, origin + (read[0] - origin) // stride * stride + stride)
            stop += window % stride if query.task == "classify" else 0
            slices += [_Slice(index, range(max(first, 0), min(stop, length)), kept)] if kept else []
        return slices

    def _post(self, query: Query, slices: list[_Slice], notes: list[str]) -> Iterator[SeriesAnswer]:
        channels = query.channels or self.card.channels
        sent = [self._bare(query.series[each.index], each.sent, number) for number, each in enumerate(slices)]
        records = table_of(sent, channels).records
        body = io.BytesIO()
        records.frame.write_ipc_stream(body, compression="uncompressed")
        parameters = query.options.model_dump(exclude_none=True, exclude_defaults=True)
        # Marks of missing values have been applied here already.
        parameters |= {"model": self.card.name, "id": records.roles.id, "now": EACH, "missing": "nan"}
        parameters |= {"time": records.roles.time[0]} if records.roles.time else {}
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

        def field(names: list[str]) -> Any:
            return np.stack([frame[name].to_numpy() for name in names], axis=1)

        if query.task == "classify":
            fields = {"probabilities": field([f"p_{name}" for name in self.card.classes])}
        else:
            suffixes = IMPUTE_COLUMNS if query.task == "impute" else FORECAST_COLUMNS
            present = {
                name: suffix for name, suffix in suffixes.items() if name != "anomaly" or query.options.anomalies
            }
            fields = {name: field([channel + suffix for channel in channels]) for name, suffix in present.items()}
        for each, start, stop in zip(slices, bounds, bounds[1:], strict=False):
            yield self._unpack(query, each, {name: rows[start:stop] for name, rows in fields.items()})

    def _bare(self, series: Series, steps: range, number: int) -> Series:
        """On the grid's own clock, and without the user's id."""
        cut = series.cut(steps.start, steps.stop)
        timeline = replace(cut.timeline, zone=None) if cut.timeline else None
        return Series(cut.values, number, timeline)

    def _unpack(self, query: Query, part: _Slice, fields: dict[str, Any]) -> SeriesAnswer:
        series = query.series[part.index]
        if query.task == "forecast":
            return SeriesAnswer(series, future=Future(**fields))
        if query.task == "classify":
            size = min(len(series), self.card.window)
            starts = part.sent.start + trailing_starts(len(part.sent), size)
            kept = (starts >= part.kept.start) & (starts < part.kept.stop)
            return SeriesAnswer(
                series,
                classified=Classified(starts[kept], starts[kept] + size - 1, fields["probabilities"][kept]),
            )
        inner = slice(part.kept.start - part.sent.start, part.kept.stop - part.sent.start)
        filled = Filled(**{name: rows[inner] for name, rows in fields.items()})
        return SeriesAnswer(series.cut(part.kept.start, part.kept.stop), filled=filled)


def _joined(series: Series, parts: list[SeriesAnswer]) -> list[SeriesAnswer]:
    """An imputation may come in stretches, but a series' windows are one answer."""
    if windows := [part.classified for part in parts if part.classified]:
        columns = zip(*((each.starts, each.ends, each.probabilities) for each in windows), strict=True)
        return [SeriesAnswer(series, classified=Classified(*map(np.concatenate, columns)))]
    return parts or [SeriesAnswer(series)]
