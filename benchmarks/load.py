"""What the speed benchmarks share: servers on chosen cores, wrk, and models of the default size."""

import os
import subprocess
import tempfile
from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any, NamedTuple

import httpx
import numpy as np
import orjson
import polars as pl

import gapcast
from benchmarks.harness import HERE, PEER_PYTHON
from tests.serving import GAPCAST, running

CORES = sorted(os.sched_getaffinity(0))
BODIES = 64
_SCRIPT = """
local requests, turn = {}, 0
function init(files)
  for _, file in ipairs(files) do
    local opened = io.open(file, "rb")
    table.insert(requests, opened:read("*a"))
    opened:close() -- wrk cannot watch a socket whose descriptor is far above its number of connections
  end
end
function request()
  turn = turn % #requests + 1
  return requests[turn]
end
function done(summary)
  local failed = summary.errors.connect + summary.errors.status + summary.errors.timeout + summary.errors.read
  print(summary.requests / summary.duration * 1e6, failed)
end
"""


class Load(NamedTuple):
    """Bodies that are sent in turn, so that no cache is flattered."""

    path: str
    bodies: list[bytes]
    headers: Mapping[str, str] = {"Content-Type": "application/json"}


def ours(*arguments: Any, cores: list[int] = CORES[:1]) -> AbstractContextManager[httpx.Client]:
    return running(*arguments, command=[*pinned(cores), *GAPCAST])


def theirs(peer: str) -> AbstractContextManager[httpx.Client]:
    launch = f'exec {PEER_PYTHON} {HERE / "peers/serve.py"} {peer} "$GAPCAST_PORT" > /dev/null'
    return running(command=[*pinned(CORES[:1]), "sh", "-c", launch], OMP_NUM_THREADS="1")


def pinned(cores: list[int]) -> list[str]:
    return ["taskset", "-c", ",".join(map(str, cores))]


def wrk(http: httpx.Client, load: Load, clients: int, seconds: int) -> float:
    """Requests a second, sent from the last core. It ends once the server has caught up."""
    with tempfile.TemporaryDirectory() as scratch:
        files = [Path(scratch, str(index)) for index in range(len(load.bodies))]
        for file, body in zip(files, load.bodies, strict=True):
            headers = {"Host": "localhost", "Content-Length": len(body), **load.headers}
            lines = [f"POST {load.path} HTTP/1.1", *(f"{name}: {value}" for name, value in headers.items()), "", ""]
            file.write_bytes("\r\n".join(lines).encode() + body)
        Path(scratch, "post.lua").write_text(_SCRIPT)
        options = f"-t 1 -c {clients} -d {seconds} --timeout 60 -s {scratch}/post.lua {http.base_url} --"
        printed = subprocess.check_output([*pinned(CORES[-1:]), "wrk", *options.split(), *files], text=True)
    rate, failed = map(float, printed.split()[-2:])
    assert not failed, printed
    http.post(load.path, content=load.bodies[0], headers=load.headers).raise_for_status()
    return rate


def readings(shape: tuple[int, ...], missing: float) -> np.ndarray:
    """A noisy cycle of 48 steps along the second axis, to one decimal."""
    rng = np.random.default_rng(0)
    cycle = np.sin(np.arange(shape[1]) * np.pi / 24).reshape(-1, *[1] * (len(shape) - 2))
    return np.where(rng.random(shape) < missing, np.nan, (100 + 30 * cycle + rng.normal(0, 5, shape)).round(1))


def request(series: Iterable[np.ndarray], *, stamped: bool = False, **fields: Any) -> bytes:
    """Stamps are half an hour apart, from a time that differs from one series to the next."""
    items: list[dict[str, Any]] = [{"values": each} for each in series]
    for item in items if stamped else []:
        first = np.datetime64("2026-01-05T00:00:00") + np.timedelta64(30, "m") * int(np.nansum(item["values"]) % 9999)
        item["timestamps"] = (first + np.timedelta64(30, "m") * np.arange(len(item["values"]))).astype(str).tolist()
    return orjson.dumps({"series": items, **fields}, option=orjson.OPT_SERIALIZE_NUMPY)


def tensors(model: str, series: np.ndarray, **parameters: Any) -> Load:
    """A request for each series, in the Open Inference Protocol's binary form, that asks for the values alone."""
    cells = series.astype(np.float32)
    values = {"name": "values", "datatype": "FP32", "shape": [1, *cells.shape[1:]]}
    header = orjson.dumps(
        {
            "inputs": [values | {"parameters": {"binary_data_size": cells[0].nbytes}}],
            "outputs": [{"name": "values", "parameters": {"binary_data": True}}],
            "parameters": parameters,
        }
    )
    bodies = [header + each.tobytes() for each in cells]
    return Load(f"/v2/models/{model}/infer", bodies, {"Inference-Header-Content-Length": str(len(header))})


def default_models(folder: Path) -> Path:
    """As `gapcast train` sizes them for the ICU data and for half-hourly readings. Weights do not change the speed."""
    brief: dict[str, Any] = {"config": {"fit": {"steps": 5}}, "quiet": True}
    if not (folder / "icu").exists():
        gapcast.train("impute", readings((2500, 48, 37), 0.8), out=folder / "icu", **brief)
    if not (folder / "sensor").exists():
        stamps = datetime(2026, 1, 5) + pl.Series(range(4000)) * timedelta(minutes=30)
        frame = pl.DataFrame({"time": stamps, "level": readings((1, 4000), 0.3)[0]})
        gapcast.train("forecast", frame, out=folder / "sensor", window=672, horizon=48, model="timeflies", **brief)
    return folder
