"""What the speed benchmarks share: servers on chosen cores, wrk, and models of the default size."""

import os
import subprocess
import tempfile
from contextlib import AbstractContextManager
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

import httpx
import numpy as np
import orjson
import polars as pl

import gapcast
from benchmarks.harness import HERE, PEER_PYTHON
from tests.serving import GAPCAST, running

CORES = sorted(os.sched_getaffinity(0))
_SCRIPT = """
wrk.method, wrk.headers["Content-Type"] = "POST", "application/json"
wrk.body = io.open("%s"):read("*a")
function done(summary)
  local failed = summary.errors.status + summary.errors.timeout + summary.errors.read
  print(summary.requests / summary.duration * 1e6, failed)
end
"""


def ours(*arguments: Any, cores: list[int] = CORES[:1]) -> AbstractContextManager[httpx.Client]:
    return running(*arguments, command=[*pinned(cores), *GAPCAST])


def theirs(peer: str) -> AbstractContextManager[httpx.Client]:
    launch = f'exec {PEER_PYTHON} {HERE / "peers/serve.py"} {peer} "$GAPCAST_PORT" > /dev/null'
    return running(command=[*pinned(CORES[:1]), "sh", "-c", launch], OMP_NUM_THREADS="1")


def pinned(cores: list[int]) -> list[str]:
    return ["taskset", "-c", ",".join(map(str, cores))]


def wrk(http: httpx.Client, path: str, body: bytes, clients: int, seconds: int) -> float:
    """Requests a second, sent from the last core. It ends once the server has caught up."""
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "body").write_bytes(body)
        Path(scratch, "post.lua").write_text(_SCRIPT % Path(scratch, "body"))
        options = f"-t 1 -c {clients} -d {seconds} --timeout 60 -s {scratch}/post.lua {http.base_url.join(path)}"
        printed = subprocess.check_output([*pinned(CORES[-1:]), "wrk", *options.split()], text=True)
    rate, failed = map(float, printed.split()[-2:])
    assert not failed, printed
    http.post(path, content=body).raise_for_status()
    return rate


def readings(shape: tuple[int, ...], missing: float) -> np.ndarray:
    """A noisy cycle of 48 steps along the second axis, to one decimal."""
    rng = np.random.default_rng(0)
    cycle = np.sin(np.arange(shape[1]) * np.pi / 24).reshape(-1, *[1] * (len(shape) - 2))
    return np.where(rng.random(shape) < missing, np.nan, (100 + 30 * cycle + rng.normal(0, 5, shape)).round(1))


def request(series: np.ndarray, **fields: Any) -> bytes:
    return orjson.dumps({"series": [{"values": each} for each in series], **fields}, option=orjson.OPT_SERIALIZE_NUMPY)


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
