"""The connection to a server."""

import os
import time
from functools import partial
from types import TracebackType
from typing import Any
from urllib.parse import quote

import httpx

from gapcast.api.model import Model
from gapcast.bundle.card import Card, ServedCard
from gapcast.client.remote import Remote
from gapcast.errors import UnavailableError, error_for_status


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
        self._reopen = partial(Client, url, api_key=api_key, timeout=timeout, retries=retries)
        key = api_key or os.environ.get("GAPCAST_API_KEY")
        self._http = httpx.Client(
            base_url=url, headers={"Authorization": f"Bearer {key}"} if key else {}, timeout=timeout
        )
        self._retries = retries

    def models(self) -> list[Card]:
        return [ServedCard(**card) for card in self._send("GET", "/models").json()["models"]]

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
        return Remote(self._send, ServedCard(**self._send("GET", f"/models/{quote(name, safe='')}").json()))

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
