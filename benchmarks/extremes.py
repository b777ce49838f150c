"""Requests at and beyond the default limits, each to a new server: `python -m benchmarks.extremes [NAME...]`."""

import sys
from types import SimpleNamespace

import numpy as np
import orjson

from benchmarks.harness import row
from gapcast.errors import GapcastError
from gapcast.service.reading import read_request
from gapcast.service.registry import Registry
from gapcast.service.settings import Settings
from gapcast.service.sizing import estimate
from tests.service.extremes import Request, endure, json_request, sparse_csv, wide_csv
from tests.serving import running

PERCENTS = [each / 100 for each in range(1, 100)]
SPARSE = {"model": "gait", "channels": ["gyro_x"], "series": [{"values": [1, 2, 3], "timestamps": [0, 1, 380_000]}]}
REQUESTS = {
    "30,000 channels": lambda: json_request("impute", (1, 1, 30_000)),
    "2,000 channels": lambda: json_request("impute", (1, 600, 2000), passes=0),
    "a wide forecast": lambda: json_request("forecast", (1, 400, 1200), horizon=1024),
    "100,000 series": lambda: json_request("impute", (100_000, 2, 1), passes=0),
    "a long series": lambda: json_request("impute", (1, 190_000, 13), model="gait", passes=0),
    "a long table": lambda: json_request("impute", (1, 180_000, 13), "text/csv", model="gait", passes=0),
    "a long class": lambda: json_request("classify", (1, 190_000, 13), model="gait", passes=0),
    "64 passes": lambda: json_request("impute", (1, 96, 400), passes=64, anomalies=True),
    "10,000 samples": lambda: json_request("impute", (1, 2400, 1), passes=0, samples=10_000),
    "samples ahead": lambda: json_request("forecast", (1, 100, 2), horizon=1024, samples=10_000),
    "a table of samples": lambda: json_request("impute", (1, 2400, 1), "text/csv", passes=0, samples=800),
    "99 quantiles": lambda: json_request("impute", (1, 70_000, 1), passes=0, quantiles=PERCENTS),
    "totals and chances": lambda: json_request("impute", (1, 2000, 300), passes=0, totals=1, below=0),
    "5 million cells from three stamps": lambda: Request("/impute", orjson.dumps({**SPARSE, "passes": 0})),
    "a long id": lambda: sparse_csv(900, 300_000),
    "a longer id": lambda: sparse_csv(1300, 1_000_000),
    "5,000 columns": lambda: wide_csv(5000),
    "50,000 columns": lambda: wide_csv(50_000, "channels=c1"),
    "a name of 60 MB": lambda: json_request("impute", (1, 3, 1), channels=["x" * 60_000_000]),
    "a million lists": lambda: Request("/forecast", orjson.dumps({"series": [{"values": [[1], [2.5]] * 500_000}]})),
    "860,000 stamps": lambda: Request(
        "/forecast", orjson.dumps({"series": [{"values": [1, 2.5] * 430_000, "timestamps": stamps(860_000)}]})
    ),
    "5 million lists": lambda: Request("/impute", orjson.dumps({"series": [{"values": [[1]] * 5_000_000}]})),
}


def stamps(count: int) -> list[str]:
    return np.arange(count).astype("datetime64[s]").astype(str).tolist()


def estimated(request: Request, registry: Registry) -> list[str]:
    """Megabytes and seconds."""
    task, _, parameters = request.path[1:].partition("?")
    given = dict(each.split("=") for each in parameters.split("&") if each)
    asked = SimpleNamespace(scope={"query_string": parameters}, query_params=given)
    types = request.media_type, request.media_type if request.accept == "*/*" else request.accept
    try:
        predictor, query, _, row_bytes = read_request(task, asked, types, Settings(), request.body, registry.choose)
    except GapcastError:
        return ["", ""]
    cost = estimate(predictor, query, len(request.body), row_bytes)
    return [f"{cost.memory / 1e6:.0f}", f"{cost.seconds:.0f}"]


if __name__ == "__main__":
    row("", "status", "seconds", "answer, MB", "slowest health check, ms", "grew by, MB", "estimated MB", "and seconds")
    shipped = Registry(Settings(), strict=True)
    for name in sys.argv[1:] or REQUESTS:
        with running() as http:
            status, seconds, size, health, grown = endure(http, request := REQUESTS[name]())
        row(
            name,
            status,
            f"{seconds:.1f}",
            f"{size / 1e6:.0f}",
            f"{1000 * health:.0f}",
            f"{grown:.0f}",
            *estimated(request, shipped),
        )
