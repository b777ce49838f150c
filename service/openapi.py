"""The OpenAPI description, which `make openapi` writes to `openapi.yaml`."""

from typing import Any

from fastapi import FastAPI
from fastapi.openapi.utils import get_openapi

from gapcast.bundle.signature import Task
from gapcast.service.bodies import ANSWER_TYPES, JSON
from gapcast.service.examples import example
from gapcast.service.schemas import Addressed, Error, JsonRequest
from gapcast.tables.media import Format
from gapcast.tables.options import TableOptions

_REFERENCE = "#/components/schemas/{model}"
_TABLES = {format.value: {"schema": {"type": "string", "format": "binary"}} for format in Format}
_ANSWERS = {name: content for name, content in _TABLES.items() if name in ANSWER_TYPES}
_SPELLED = ("quantiles", "horizon", "max_gap", "totals", "below", "above", "fields", "kinds", "bounds", "non_negative")
_ERRORS = {
    400: "The body cannot be read.",
    401: "The API key is absent or wrong.",
    404: "No such model.",
    408: "The body stopped arriving.",
    413: "Past a size limit.",
    415: "An unknown Content-Type.",
    422: "Invalid content.",
    429: "The queue is full; see Retry-After.",
    503: "Not ready.",
}
_TABLE_HEADERS = {
    "Gapcast-Model": "With a table: the model's name, percent-encoded.",
    "Gapcast-Version": "With a table: the bundle's hash.",
    "Gapcast-Notes": "With a table: the notes, as a JSON list.",
}


def errors(*statuses: int) -> dict[int | str, dict[str, Any]]:
    return {status: {"model": Error, "description": _ERRORS[status]} for status in statuses or _ERRORS}


def task_operation(task: Task) -> dict[str, Any]:
    """What FastAPI cannot see of a route that reads its own body."""
    fields = Addressed.model_json_schema()["properties"] | TableOptions.model_json_schema()["properties"]
    parameters = [_query_parameter(name, field) for name, field in fields.items()]
    json = {"schema": {"$ref": _REFERENCE.format(model=JsonRequest.__name__)}, "example": example(task)}
    headers = {name: {"description": text, "schema": {"type": "string"}} for name, text in _TABLE_HEADERS.items()}
    return {
        "parameters": parameters,
        "requestBody": {"required": True, "content": {JSON: json, **_TABLES}},
        "responses": {"200": {"content": _ANSWERS, "headers": headers}},
    }


def _query_parameter(name: str, field: dict[str, Any]) -> dict[str, Any]:
    """`field` is its JSON schema."""
    if name in (*TableOptions.model_fields, "now", *_SPELLED):
        schema = {"type": "string"}
    else:
        not_null = field.get("anyOf", [field])[0]
        schema = {key: value for key, value in not_null.items() if key in ("type", "minimum", "maximum")}
    return {"name": name, "in": "query", "description": f"With a table body. {field['description']}", "schema": schema}


def describe(app: FastAPI) -> dict[str, Any]:
    spec = get_openapi(title=app.title, version=app.version, summary=app.summary, routes=app.routes)
    request = JsonRequest.model_json_schema(ref_template=_REFERENCE)
    spec["components"]["schemas"] |= {**request.pop("$defs"), JsonRequest.__name__: request}
    spec["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    spec["security"] = [{}, {"key": []}]
    for task in ("impute", "classify", "forecast"):  # FastAPI drops the nulls from examples
        spec["paths"][f"/{task}"]["post"]["requestBody"] = task_operation(task)["requestBody"]
    return spec
