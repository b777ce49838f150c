"""Requests of extreme shapes, and what a server does under them. The benchmark of the limits uses these too."""

import re
import time
from pathlib import Path
from typing import NamedTuple

import httpx
import numpy as np
import orjson

from tests.serving import under_load


class Request(NamedTuple):
    path: str
    body: bytes
    media_type: str = "application/json"
    accept: str = "*/*"


class Outcome(NamedTuple):
    status: int
    seconds: float
    answer_bytes: int
    slowest_health: float
    grown_megabytes: float
    """The server's peak memory, over what it had before."""


def json_request(task, shape, accept="*/*", **fields):
    rng = np.random.default_rng(0)
    values = np.where(rng.random(shape) < 0.2, np.nan, rng.normal(size=shape).round(1))
    values[:, 0] = 1.5
    body = {"series": [{"values": each} for each in (values[..., 0].copy() if shape[2] == 1 else values)], **fields}
    return Request(f"/{task}", orjson.dumps(body, option=orjson.OPT_SERIALIZE_NUMPY), accept=accept)


def sparse_csv(id_length, seconds):
    stamps = np.datetime64("2025-01-01T00:00:00") + np.array([0, 1, seconds])
    rows = "".join(f"{'x' * id_length},{stamp},{reading}\n" for reading, stamp in enumerate(stamps))
    return Request("/impute?id=id&freq=1s&passes=0", f"id,time,y\n{rows}".encode(), "text/csv")


def wide_csv(columns, options=""):
    lines = [",".join(f"c{each}" for each in range(columns)), *[",".join(["1.5"] * columns)] * 3]
    return Request(f"/impute?passes=0&{options}", "\n".join(lines).encode(), "text/csv")


def kilobytes(http, field):
    return int(re.search(rf"{field}:\s*(\d+)", Path(f"/proc/{http.server.pid}/status").read_text())[1])


def endure(http, request):
    Path(f"/proc/{http.server.pid}/clear_refs").write_text("5")  # resets the peak
    before, headers = kilobytes(http, "VmRSS"), {"Content-Type": request.media_type, "Accept": request.accept}

    def check_health():
        time.sleep(0.02)
        return prober.get("/health/live").raise_for_status().elapsed.total_seconds()

    with httpx.Client(base_url=http.base_url, timeout=60) as prober, under_load(check_health, 1) as waits:
        began = time.monotonic()
        with http.stream("POST", request.path, content=request.body, headers=headers) as response:
            size = sum(map(len, response.iter_raw()))
        seconds = time.monotonic() - began
    return Outcome(
        response.status_code, seconds, size, max(waits, default=0), (kilobytes(http, "VmHWM") - before) / 1000
    )
