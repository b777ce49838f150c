"""Reads a body for `/impute`, `/classify` or `/forecast`, as JSON or as a table."""

from functools import partial
from typing import TYPE_CHECKING

from starlette.requests import Request

from gapcast.bundle.signature import Task
from gapcast.errors import InputError
from gapcast.inference.answers import Answer
from gapcast.service.asked import Asked, Choose, Reply
from gapcast.service.bodies import JSON, wants_packed
from gapcast.service.json_in import parse_request, to_query
from gapcast.service.json_out import Shapes, encode_answer
from gapcast.service.settings import Settings
from gapcast.service.sizing import check_names

if TYPE_CHECKING:
    from gapcast.tables.table import Table


def read_request(
    task: Task, request: Request, types: tuple[str, str], settings: Settings, body: bytes, choose: Choose
) -> Asked:
    """`types` are the body's and the answer's."""
    sent, wanted = types
    table: Table | None = None
    if sent == JSON:
        if request.scope["query_string"]:
            raise InputError("with a JSON body, fields go in the body and not in the query string")
        fields = parse_request(body)
        predictor = choose(fields.model, task)
        query, flags = to_query(fields, task, predictor.card, settings.max_cells)
        shapes = Shapes([type(series.values[0]) is not list for series in fields.series], flags, wants_packed(request))
        fields.series.clear()  # the query's options are this object, which would keep all of the parsed numbers
    else:
        from gapcast.service.table_bodies import parse_parameters, read_table_body
        from gapcast.tables.queries import query_of

        options, table_options = parse_parameters(request.query_params)
        predictor = choose(options.model, task)
        table = read_table_body(body, sent, predictor.card, task, table_options, options, settings)
        query = query_of(table, task, options)
        check_names(query.channels or [], "a channel's name")
        flags = {channel for channel, name in enumerate(table.dataset.channels) if name in table.records.states}
        shapes = Shapes([False] * len(query.series), flags, wants_packed(request))

    if wanted == JSON:

        def as_json(answer: Answer) -> Reply:
            return Reply(encode_answer(answer, query.options, predictor.card.classes, shapes), JSON)

        return Asked(predictor, query, as_json)

    from gapcast.service.table_bodies import row_bytes, table_reply

    return Asked(predictor, query, partial(table_reply, table, predictor.card, query, wanted), row_bytes(table, query))
