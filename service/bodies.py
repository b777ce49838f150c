"""A request's body: its type, the type that is wanted back, and its bytes, within the limits."""

import asyncio

from starlette.requests import Request

from gapcast.errors import StalledError, TooLargeError, UnsupportedTypeError, listing, quote
from gapcast.service.admission import Claim
from gapcast.service.settings import Settings
from gapcast.tables.media import Format

JSON = "application/json"
MEDIA_TYPES = [JSON, *(format.value for format in Format)]
ANSWER_TYPES = [JSON, *(format.value for format in Format if not format.is_compressed)]
_SLOWEST = 50_000  # bytes a second; each that arrives buys time, so a trickle cannot hold a connection for ever


def media_types(request: Request) -> tuple[str, str]:
    """The body's type, and the answer's: the same, unless `Accept` prefers another. A compressed file's is CSV."""
    sent = request.headers.get("content-type", JSON).partition(";")[0].strip().lower()
    if sent not in MEDIA_TYPES:
        raise UnsupportedTypeError(f"Content-Type: expected one of {listing(MEDIA_TYPES)}, found {quote(sent)}")
    same = sent if sent in ANSWER_TYPES else Format.CSV.value
    qualities: dict[str, str] = {}
    for item in request.headers.get("accept", "").lower().replace(" ", "").split(","):
        name, _, quality = item.partition(";q=")
        if (name := same if name == "*/*" else name.partition(";")[0]) in ANSWER_TYPES:
            qualities.setdefault(name, quality.rstrip("0.") if quality else "1")  # from 0 to 1, so ordered as text
    if sent != JSON and request.headers.get("content-encoding", "").lower() == "gzip":
        sent = Format.GZIP.value
    return sent, max(qualities, key=qualities.__getitem__, default=same)


def wants_packed(request: Request) -> bool:
    return "application/json;cells=base64" in request.headers.get("accept", "").lower().replace(" ", "")


async def read_body(request: Request, settings: Settings, claim: Claim) -> bytes:
    def check(size: int) -> None:
        if size > settings.max_body_bytes:
            detail = f"the body is larger than the limit of {settings.max_body_bytes:,} bytes"
            raise TooLargeError(detail, "body_too_large")

    check(int(request.headers.get("content-length", 0)))
    chunks, size, clock = [], 0, asyncio.get_running_loop().time
    due = clock() + settings.body_timeout
    try:
        async with asyncio.timeout_at(due) as timeout:
            async for chunk in request.stream():
                check(size := size + len(chunk))
                claim.take("bytes", len(chunk))
                chunks.append(chunk)
                if size > _SLOWEST:
                    timeout.reschedule(min(due + size / _SLOWEST, clock() + settings.body_timeout))
    except TimeoutError:
        raise StalledError(f"the body stalled after {size:,} bytes") from None
    return b"".join(chunks)
