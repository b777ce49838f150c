"""The one exception tree. Each error carries its own HTTP status and machine-readable code."""

import reprlib
from collections.abc import Iterable
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

Fields = TypeVar("Fields", bound=BaseModel)


class GapcastError(Exception):
    """Anything that gapcast refuses or fails to do."""

    status = 500
    code = "internal_error"
    exit_status = 2

    def __init__(self, detail: str, code: str | None = None) -> None:
        super().__init__(detail)
        self.detail = detail
        self.code = code or self.code


class UnreadableError(GapcastError):
    """A file or body is not in the format that it claims."""

    status = 400
    code = "unreadable"


class AuthError(GapcastError):
    """The API key is absent or wrong."""

    status = 401
    code = "unauthorized"


class UnknownModelError(GapcastError):
    """No model has that name."""

    status = 404
    code = "unknown_model"


class StalledError(GapcastError):
    """A request's body stopped arriving."""

    status = 408
    code = "body_timeout"


class TooLargeError(GapcastError):
    """The input is past a size limit."""

    status = 413
    code = "too_large"


class UnsupportedTypeError(GapcastError):
    """The format is not one that gapcast reads or writes."""

    status = 415
    code = "unsupported_type"


class InputError(GapcastError):
    """The input is readable, but invalid or ambiguous."""

    status = 422
    code = "invalid_input"


class BusyError(GapcastError):
    """The server's queue is full."""

    status = 429
    code = "queue_full"


class UnavailableError(GapcastError):
    """The server cannot be reached, or is not ready."""

    status = 503
    code = "unavailable"


class KeptError(GapcastError):
    """Training left the bundle that was there, and wrote nothing."""

    code = "kept_old_bundle"
    exit_status = 3


class BundleError(GapcastError):
    """A bundle is damaged, altered or too new, or cannot be written."""

    code = "bad_bundle"


class EngineError(GapcastError):
    """The device is not usable, or a network failed on it."""

    code = "engine_error"


def error_for_status(status: int) -> type[GapcastError]:
    kinds = {kind.status: kind for kind in GapcastError.__subclasses__() if kind.status != GapcastError.status}
    return kinds.get(status, GapcastError)


def quote(text: object, limit: int = 60) -> str:
    """A user's text as it may stand in a message: quoted, escaped and short."""
    shown = reprlib.repr(text) if isinstance(text, list | dict) else repr(text)  # however deep they nest
    return shown if len(shown) <= limit else shown[: limit - 1] + "…"


def listing(names: Iterable[object], limit: int = 12) -> str:
    """The first few names, quoted."""
    every = list(names)
    shown = ", ".join(quote(name, 40) for name in every[:limit])
    return shown + (f" and {len(every) - limit} more" if len(every) > limit else "")


def counted(count: int, noun: str) -> str:
    """`1 row`, `1,200 rows`."""
    return f"{count:,} {noun}{'' if count == 1 or noun.endswith('s') else 's'}"


def figure(value: float) -> str:
    """Four digits or so, as a person would write them: `0.01234`, `12.35`, `1,235,000`."""
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e15 else f"{value:.4g}"


def count_is(count: int, noun: str, one: str = "was", several: str = "were") -> str:
    """The subject and verb of a sentence: `1 row was`, `1,200 rows were`."""
    return f"{counted(count, noun)} {one if count == 1 else several}"


def checked(kind: type[Fields], /, **fields: Any) -> Fields:
    """Builds a pydantic model from a user's values, raising gapcast's own error."""
    try:
        return kind(**fields)
    except ValidationError as error:
        raise explain(error) from None


def explain(error: ValidationError) -> InputError:
    """The first thing that pydantic refused, by its place and without the input that it would echo."""
    first = error.errors(include_input=False, include_url=False)[0]
    place = "".join(f"[{part}]" if isinstance(part, int) else f".{part[:60]}" for part in first["loc"])
    if first["type"] in ("extra_forbidden", "unexpected_keyword_argument"):
        return InputError(f"{place.lstrip('.')}: unknown field", "unknown_field")
    return InputError(f"{place.lstrip('.') or 'input'}: {first['msg'].removeprefix('Value error, ')}")
