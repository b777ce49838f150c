"""CSV, Parquet and Arrow bodies. Imported on first use, so that a server of JSON never loads Polars."""

import io
import json
from collections.abc import Mapping
from urllib.parse import quote

from starlette.responses import Response

from gapcast.bundle.card import Card
from gapcast.bundle.signature import Task
from gapcast.errors import checked
from gapcast.inference.answers import Answer
from gapcast.inference.query import Query
from gapcast.service.schemas import Addressed
from gapcast.service.settings import Settings
from gapcast.tables.formats import read_sheet
from gapcast.tables.media import Format
from gapcast.tables.options import TableOptions
from gapcast.tables.queries import read_for
from gapcast.tables.table import Table, table_of
from gapcast.tables.writing import write_answer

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
    most_cells, most_bytes = settings.max_cells, settings.max_body_bytes
    # Ids, stamps and text are cells of the file but not of the grid, hence the room.
    sheet = read_sheet(
        body, Format(media_type), 5 * most_cells, most_bytes=most_bytes, options=options, channels=card.channels
    )
    return read_for(card, task, sheet, options, now=asked.now, most_cells=most_cells, kinds=asked.kinds)


def table_response(table: Table | None, card: Card, query: Query, answer: Answer, media_type: str) -> Response:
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
    return Response(body.getvalue(), headers=headers, media_type=media_type)
