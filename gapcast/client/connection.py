"""The connection to a server."""

import os
from contextlib import suppress
from functools import partial
from types import TracebackType
from typing import Any
from urllib.parse import quote

import httpx
import orjson
import tenacity

from gapcast import errors
from gapcast.api.model import Model
from gapcast.bundle.card import Card, ServedCard
from gapcast.client.remote import Remote
from gapcast.hosts import is_loopback

_PASSING = (429, 502, 503, 504)
_DROPPED = (httpx.NetworkError, httpx.RemoteProtocolError, httpx.ConnectTimeout)
_LONGEST_WAIT = 30  # seconds
_BACK_OFF = tenacity.wait_exponential(multiplier=0.2, max=_LONGEST_WAIT) + tenacity.wait_random(0, 0.2)


class Client:
    """`api_key` defaults to `GAPCAST_API_KEY`. A busy or absent server is asked again, up to `retries` times."""

    def __init__(
        self,
        url: str = "http://localhost:8000",
        *,
        api_key: str | None = None,
        timeout: float = 300,
        retries: int = 5,
    ) -> None:
        self._reopen = partial(Client, url, api_key=api_key, timeout=timeout, retries=retries)
        key = (api_key or os.environ.get("GAPCAST_API_KEY", "")).strip()
        if not (key.isascii() and key.isprintable()):
            raise errors.InputError("api_key: expected only printable ASCII characters")
        try:
            address = httpx.URL(url)
        except httpx.InvalidURL as error:
            raise errors.InputError(f"url: {error}") from None
        self._http = httpx.Client(
            base_url=address,
            headers={"Authorization": f"Bearer {key}"} if key else {},
            timeout=timeout,
            # With a transport of its own, httpx takes no proxy from the environment, which would see the key.
            transport=httpx.HTTPTransport() if is_loopback(address.host) else None,
        )
        self._retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(_DROPPED) | tenacity.retry_if_result(_is_passing),
            stop=tenacity.stop_after_attempt(1 + retries),
            wait=_seconds_to_wait,
            retry_error_callback=lambda state: state.outcome and state.outcome.result(),
        )

    def models(self) -> list[Card]:
        return [ServedCard(**card) for card in self._send("GET", "/models", expected="models")["models"]]

    def model(self, name: str) -> Model:
        return Model(name, self._open)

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

    def _open(self, name: str) -> Remote:
        return Remote(self._send, ServedCard(**self._send("GET", f"/models/{quote(name, safe='')}", expected="limits")))

    def _send(self, method: str, path: str, *, expected: str, **request: Any) -> dict[str, Any]:
        """The answer's JSON, which has the field that is `expected`."""
        try:
            response = self._retrying(self._http.request, method, path, **request)
        except httpx.HTTPError as error:
            raise errors.UnavailableError(f"no answer from {self._http.base_url.host}: {error}") from error
        body = None
        with suppress(orjson.JSONDecodeError):
            body = orjson.loads(response.content)
        match body:
            case dict() if response.is_success and expected in body:
                return body
            case {"code": str(code), "detail": str(detail)} if response.is_error:
                raise errors.error_for_status(response.status_code)(detail, code)
        raise _not_from_gapcast(response)


def _asked_wait(response: httpx.Response) -> int | None:
    wait = response.headers.get("Retry-After", "")
    return int(wait[:12]) if wait.isdecimal() else None


def _is_passing(response: httpx.Response) -> bool:
    """A server that asks for a long wait is not waited for."""
    return response.status_code in _PASSING and (_asked_wait(response) or 0) <= _LONGEST_WAIT


def _seconds_to_wait(state: tenacity.RetryCallState) -> float:
    asked = _asked_wait(state.outcome.result()) if state.outcome and not state.outcome.failed else None
    return _BACK_OFF(state) if asked is None else asked


def _not_from_gapcast(response: httpx.Response) -> errors.GapcastError:
    """A proxy's page, or a redirect, which is not followed since the readings would go with it."""
    status = response.status_code
    if response.has_redirect_location:
        target = errors.quote(response.headers["Location"], 200)
        return errors.GapcastError(f"HTTP {status}: redirected to {target}; check the client's url", "redirected")
    kind = errors.UnavailableError if status in (502, 504) else errors.error_for_status(status)
    return kind(f"HTTP {status}, and not a gapcast server's answer: {errors.quote(response.text[:200], 200)}")
