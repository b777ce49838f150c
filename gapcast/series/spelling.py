"""Options that are lists or mappings, as a command line or a query string spells them, or as they are."""

import json
from contextlib import suppress
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, PlainValidator, WithJsonSchema

from gapcast.errors import quote
from gapcast.series.kinds import Kind


def as_list(given: Any) -> Any:
    if isinstance(given, str):
        return [part.strip() for part in given.split(",") if part.strip()]
    return [given] if isinstance(given, int | float) else given


def _as_mapping(given: Any) -> Any:
    """`a=1,b=2`, in which a name may hold commas, or a JSON object."""
    if not isinstance(given, str):
        return {} if given is None else given
    if given.lstrip().startswith("{"):
        return json.loads(given)
    name, *rest = given.strip(", ").split("=")
    if name and not rest:
        raise ValueError("expected NAME=SETTING, with commas between them")
    mapping = {}
    for part in rest:
        setting, _, following = part.partition(",")
        mapping[name.strip()], name = setting.strip().lower(), following
    if name:
        raise ValueError("expected NAME=SETTING, with commas between them")
    return mapping


def _one_or_by_name(given: Any) -> float | dict[str, float] | None:
    if isinstance(given, str) and ("=" in given or "{" in given):
        given = _as_mapping(given)
    if isinstance(given, dict):
        return {str(name): _number(each) for name, each in given.items()} or None
    return None if given is None else _number(given)


def _number(given: Any) -> float:
    with suppress(TypeError, ValueError, OverflowError):
        if not isinstance(given, bool) and abs(number := float(given)) < 1e100:
            return number
    raise ValueError(f"expected a number, or one for each channel by name, found {quote(given)}")


def _as_pair(given: Any) -> Any:
    if not isinstance(given, str):
        return list(given) if isinstance(given, tuple) else given
    if given.count(":") != 1:
        raise ValueError("expected LOW:HIGH, either of which may be left out")
    return [float(side) if side.strip() else None for side in given.split(":")]


def _in_order(pair: list[float | None]) -> list[float | None]:
    low, high = pair
    if low is not None and high is not None and low > high:
        raise ValueError("expected the lower bound first")
    return pair


_Side = Annotated[float, Field(gt=-1e100, lt=1e100)] | None
_Pair = Annotated[list[_Side], Field(min_length=2, max_length=2), BeforeValidator(_as_pair), AfterValidator(_in_order)]

Combine = Literal["mean", "sum", "last"]
"""What is made of readings that share a step."""
Texts = Annotated[list[str] | None, BeforeValidator(as_list)]
Kinds = Annotated[dict[str, Kind], BeforeValidator(_as_mapping)]
ChannelBounds = Annotated[dict[str, _Pair], BeforeValidator(_as_mapping)]
Thresholds = Annotated[
    float | dict[str, float] | None,
    PlainValidator(_one_or_by_name),
    WithJsonSchema({"type": ["number", "object", "null"], "additionalProperties": {"type": "number"}}),
]
