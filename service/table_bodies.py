"""CSV, Parquet and Arrow bodies. Imported on first use, so that a server of JSON never loads Polars."""

import io
import json
from collections.abc import Mapping
from dataclasses import replace
from urllib.parse import quote

from gapcast.bundle.card import Card
from gapcast.bundle.signature import Task
from gapcast.errors import checked
from gapcast.inference.answers import Answer
from gapcast.inference.query import Query
from gapcast.series.series import Series
from gapcast.service.asked import Reply
from gapcast.service.schemas import Addressed
from gapcast.service.settings import Settings
from gapcast.service.sizing import check_names
from gapcast.tables.formats import read_sheet
from gapcast.tables.media import Format
from gapcast.tables.options import TableOptions
from gapcast.tables.queries import read_for
from gapcast.tables.sheet import Sheet, check_width
from gapcast.tables.table import Table, table_of
from gapcast.tables.writing import write_answer

_STAMP_BYTES = 32
_NOTES_BYTES = 3000  # proxies allow about 4 KB for all headers


def parse_parameters(parameters: Mapping[str, str]) -> tuple[Addressed, TableOptions]:
    """The query string's fields, spelled as in JSON or as on the command line."""
    given = {name.replace("-", "_"): value for name, value in parameters.items()}
    table = {name: given.pop(name) for name in TableOptions.model_fields if name in given}
    return checked(Addressed, **given), checked(TableOptions, **table)


def read_table_body(
    body: bytes,
    media_type: str,
    card: Card,
    task: Task,
    options: TableOptions,
    asked: Addressed,
    settings: Settings,
) -> Table:
    sheet = read_sheet_body(body, Format(media_type), card, options, settings)
    return read_for(card, task, sheet, options, now=asked.now, most_cells=settings.max_cells, kinds=asked.kinds)


def read_sheet_body(body: bytes, format: Format, card: Card, options: TableOptions, settings: Settings) -> Sheet:
    most_cells, most_bytes = settings.max_cells, settings.max_body_bytes
    # Ids, stamps and text are cells of the file but not of the grid, hence the room.
    sheet = read_sheet(body, format, 5 * most_cells, most_bytes=most_bytes, options=options, channels=card.channels)
    check_width(sheet.frame.width, most_cells)
    check_names(sheet.frame.columns, "a column's name")
    return sheet


def as_csv(series: Series, channels: list[str]) -> str:
    frame = table_of([replace(series, id=None)], channels).records.frame
    return frame.fill_nan(None).write_csv(datetime_format="%Y-%m-%d %H:%M:%S%.f")


def row_bytes(table: Table | None, query: Query) -> int:
    """The longest id, which stands on every row of its series; and with samples, all of a row's other text."""
    longest = max(len(str(each.id).encode()) for each in query.series) + _STAMP_BYTES
    frame = table.records.frame if table else None
    return longest + (int(frame.estimated_size()) // frame.height if frame is not None and query.options.samples else 0)


def table_reply(table: Table | None, card: Card, query: Query, media_type: str, answer: Answer) -> Reply:
    body = io.BytesIO()
    table = table or table_of(query.series, answer.channels)
    write_answer(table, card, query, [answer.series], body, format := Format(media_type))
    text = table.given.text if table.given else None
    if text and text.is_kept_as(format) and not text.encoding.startswith("utf-8"):
        media_type += f"; charset={text.encoding}"
    notes, length = answer.notes, _NOTES_BYTES
    while len(spelled := json.dumps(notes)) > _NOTES_BYTES:
        length //= 2
        notes = [note if len(note) <= length else note[:length] + "…" for note in notes]
    headers = {
        "Gapcast-Model": quote(answer.model),
        "Gapcast-Version": answer.version,
        "Gapcast-Notes": spelled,
    }
    return Reply(body.getbuffer(), media_type, headers)
