"""A model on a server: a query is split to fit the server's limits, and sent as JSON."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import orjson

from gapcast.bundle.card import ServedCard
from gapcast.client.decoding import decode_classified, decode_filled, decode_future
from gapcast.errors import GapcastError, TooLargeError, count_is
from gapcast.inference.answers import SeriesAnswer, whole_series
from gapcast.inference.notes import unanswered_notes
from gapcast.inference.options import FIELDS
from gapcast.inference.pieces import Stretch, split
from gapcast.inference.query import Query
from gapcast.series.counters import LONGEST_GAP
from gapcast.series.known import known_columns, padded
from gapcast.series.names import unused_name
from gapcast.series.series import Series
from gapcast.series.windows import classify_stride, impute_stride

_CELLS_A_REQUEST = 1_000_000  # well inside the default limits, and answered in seconds
_STEPS_A_REQUEST, _STEPS_A_SERIES = 400_000, 16  # well inside the rows, stamps and series that JSON may hold
_NUMBER_BYTES = 25
_HEADERS = {"Content-Type": "application/json", "Accept": "application/json; cells=base64"}
_KNOWN_HERE = ("mask", "kinds", "bounds")


class Remote:
    def __init__(self, send: Callable[..., dict[str, Any]], card: ServedCard) -> None:
        """`send` takes a method, a path, a field to expect in the answer, and httpx's keywords."""
        self._send, self.card = send, card

    def stream(self, query: Query, notes: list[str]) -> Iterator[list[SeriesAnswer]]:
        query.check_series(self.card)
        notes += query.notes
        dead = {member for member, series in enumerate(query.series) if not series.mask.any()}
        notes += unanswered_notes(query, dead)
        answers = [SeriesAnswer(query.series[member], member, 0) for member in dead]
        horizons, cut = query.horizons(self.card), set()
        for piece in self._pieces(query):
            answerable = [each for each in piece if each.member not in dead]
            for horizon, stretches in _requests(query, answerable, horizons):
                answers += self._post(query, stretches, horizon, notes)
                cut |= {member for member, steps in stretches if len(steps) < len(query.series[member])}
        if cut:
            subject = f"{count_is(len(cut), 'series')} too long for one request, and so cut along time."
            notes.append(f"{subject} The numbers may differ from those of the whole.")
        yield whole_series(query, sorted(answers, key=lambda answer: answer.member))

    def _pieces(self, query: Query) -> Iterator[list[Stretch]]:
        room, window = self._room(query), self.card.window
        least = max(window, _STEPS_A_SERIES)
        if query.task == "forecast":  # for which the end of a series is enough
            return split([min(len(each), max(room, window)) for each in query.series], room, least=least)
        stretch = max(room - 2 * (self._margin(query) + window), window // 2)
        return split([len(each) for each in query.series], room, least=least, stretch=stretch)

    def _margin(self, query: Query) -> int:
        """Guides and counters look far beyond a window, where there is room."""
        longest_gap = query.longest_gap(query.series[0], self.card) or 0
        return max(2 * self.card.window, min(self._room(query) // 8, LONGEST_GAP)) + longest_gap

    def _room(self, query: Query) -> int:
        """How many steps fit in one request."""
        limits, window = self.card.limits, self.card.window
        width = len(self.card.channels or query.channels or ())
        ahead = max(query.horizons(self.card)) / window
        copies = 1 + ahead * query.copies(width) if ahead else query.copies(width)
        cells_a_step = width * copies + known_columns(query.series[0]) * (1 + ahead)

        cells = min(_CELLS_A_REQUEST, limits.cells, limits.cell_passes // max(query.options.passes, 1))
        by_bytes = (limits.body_bytes - 4096) / (_NUMBER_BYTES * (cells_a_step + 2))
        return int(min(0.9 * cells / cells_a_step, 0.9 * by_bytes, _STEPS_A_REQUEST))

    def _sent(self, query: Query, stretch: Stretch, margin: int) -> range:
        """The stretch with the steps around it that its windows need, placed as the whole series' windows are."""
        series, kept = query.series[stretch.member], stretch.steps
        length = len(series)
        if len(kept) == length:
            return kept
        for option in ("totals", "below", "above"):
            if query.options.has(option) and query.task == "impute":
                detail = f"{option}: needs a series whole, and {length:,} steps are too many for one request"
                raise TooLargeError(detail, "too_many_cells")
        # What is sent reaches a reading however far off, since a series without one is not answered.
        read = np.flatnonzero(series.mask.any(axis=1))
        if query.task == "forecast":
            start, period = min(length - len(kept), read[-1]), query.options.totals
            return range(start - start % period if isinstance(period, int) else start, length)
        last_read = read[max(int(np.searchsorted(read, kept.stop)) - 1, 0)]
        start = min(kept.start - margin, last_read)
        stop = max(kept.stop + margin, read[0] + 1)
        if query.task == "impute":
            start -= start % impute_stride(self.card.window)
        else:
            stop += (length - stop) % classify_stride(self.card.window)
        return range(max(start, 0), min(stop, length))

    def _post(self, query: Query, stretches: list[Stretch], horizon: int, notes: list[str]) -> Iterator[SeriesAnswer]:
        is_cut = any(len(steps) < len(query.series[member]) for member, steps in stretches)
        margin = self._margin(query) if is_cut else 0
        spans = [self._sent(query, each, margin) for each in stretches]
        sent = [
            replace(_bare(query.series[each.member].cut(span.start, span.stop), query), id=number)
            for number, (each, span) in enumerate(zip(stretches, spans, strict=True))
        ]
        body = self._body(query, sent, horizon)
        answer = self._send("POST", f"/{query.task}", expected="series", content=body, headers=_HEADERS)
        if answer["version"] != self.card.version:
            raise GapcastError("the server's model has changed; get it again with Client.model()", "model_changed")
        notes += [note for note in answer["notes"] if note not in notes]

        channels, options = answer["channels"], query.options
        for (member, kept), span, own, item in zip(stretches, spans, sent, answer["series"], strict=True):
            series = query.series[member]
            if query.task == "forecast":
                yield SeriesAnswer(series, member, 0, future=decode_future(item, series, horizon, options))
            elif query.task == "classify":
                found = decode_classified(item, own, span.start, self.card.window, self.card.classes, channels)
                is_kept = (found.starts >= kept.start) & (found.starts < kept.stop)
                windows = {name: getattr(found, name)[is_kept] for name in ("starts", "ends", "probabilities")}
                yield SeriesAnswer(series, member, 0, classified=replace(found, **windows))
            else:
                inner = slice(kept.start - span.start, kept.stop - span.start)
                filled = decode_filled(item, series, own, inner, channels, options)
                yield SeriesAnswer(series.cut(kept.start, kept.stop), member, kept.start, filled=filled)

    def _body(self, query: Query, sent: list[Series], horizon: int) -> bytes:
        options, timeline = query.options, sent[0].timeline
        fields = [name for name in FIELDS[query.task] if options.wants(name) and name not in _KNOWN_HERE]
        given = options.model_dump(exclude_defaults=True, exclude={"non_negative"})
        given |= {"model": self.card.name, "channels": query.channels, "freq": timeline and timeline.grid.freq}
        given |= {"bounds": options.all_bounds, "horizon": horizon or None}
        given |= {"fields": None if query.task == "classify" else fields or ["id"]}
        series = [_item(each, horizon) for each in sent]
        return orjson.dumps({**given, "series": series}, option=orjson.OPT_SERIALIZE_NUMPY)


def _requests(query: Query, stretches: list[Stretch], horizons: Sequence[int]) -> list[tuple[int, list[Stretch]]]:
    """Each one's horizon and stretches. A request has one horizon, one step, and stamps with zones or without."""
    alike = defaultdict(list)
    for each in stretches:
        timeline = query.series[each.member].timeline
        stamping = timeline and (timeline.grid.freq, not timeline.zone)
        alike[horizons[each.member], stamping].append(each)
    return [(horizon, together) for (horizon, _), together in alike.items()]


def _item(series: Series, horizon: int) -> dict[str, Any]:
    """Each category of a known input goes as an input of its own."""
    values, known = series.values, dict.fromkeys(series.known, np.zeros(0))
    for name, rows in series.known.items():
        known[name], *others = np.ascontiguousarray(padded(rows, len(series) + horizon).T)
        for category, entries in enumerate(others, 1):
            known[unused_name(f"{name} {category}", known)] = entries
    return {
        "id": series.id,
        "values": np.ascontiguousarray(values[:, 0] if values.shape[1] == 1 else values),
        "timestamps": series.timeline and series.spelled(np.arange(len(series))),
        "known": known or None,
    }


def _bare(series: Series, query: Query) -> Series:
    """On the grid's own clock, which is quicker to send, unless its local days are asked about."""
    if not (series.timeline and (zone := series.timeline.zone)):
        return series
    own = replace(zone, is_local=False) if query.options.totals else None
    return replace(series, timeline=replace(series.timeline, zone=own))
