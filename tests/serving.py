"""Runs the real command."""

import json
import os
import re
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import psutil
from prometheus_client.parser import text_string_to_metric_families

GAPCAST = [sys.executable, "-m", "gapcast"]


def gapcast_command(*arguments, **environment):
    command = [*GAPCAST, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=200, env={**os.environ, **environment})


def readme_requests(http):
    """The answer to each `curl` in the README."""
    readme = (Path(__file__).parents[1] / "README.md").read_text()
    for command in re.findall(r"^curl [^']*(?:'[^']*'[^'\n]*)+", readme, re.MULTILINE):
        local = command.replace("localhost:8000", http.base_url.netloc.decode())
        yield json.loads(subprocess.run(local, shell=True, capture_output=True, check=True).stdout)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def eventually(condition, seconds=10):
    """Its first true value. A refused connection counts as false."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(httpx.TransportError):
            if found := condition():
                return found
        time.sleep(0.02)
    raise AssertionError(f"not true within {seconds} s")


@contextmanager
def running(*arguments, command=GAPCAST, log=subprocess.DEVNULL, **environment):
    """An httpx client for `gapcast serve` on a free loopback port. Its `server` is the process."""
    port = free_port()
    environment = {**os.environ, "GAPCAST_PORT": str(port), "GAPCAST_DRAIN_SECONDS": "0", **environment}
    server = subprocess.Popen([*command, "serve", *map(str, arguments)], env=environment, stderr=log)
    try:
        with httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=120) as client:
            eventually(lambda: server.poll() is not None or client.get("/health/ready").is_success, 90)
            assert server.poll() is None, "the server did not start"
            client.server = server
            yield client
    finally:
        server.terminate()
        server.wait(30)


def metric(http, name, **labels):
    """The sum of the samples with those labels."""
    families = text_string_to_metric_families(http.get("/metrics").text)
    samples = [sample for family in families for sample in family.samples if sample.name == name]
    return sum(each.value for each in samples if labels.items() <= each.labels.items())


def megabytes(http):
    return psutil.Process(http.server.pid).memory_info().rss / 1e6


@contextmanager
def under_load(ask, clients):
    """Calls `ask` over and over from that many threads, for two minutes at most, and gives the list of results."""
    results, stop, deadline = [], threading.Event(), time.monotonic() + 120

    def keep_asking():
        while not stop.is_set() and time.monotonic() < deadline:
            results.append(ask())

    with ThreadPoolExecutor(clients) as pool:
        threads = [pool.submit(keep_asking) for _ in range(clients)]
        try:
            yield results
        finally:
            stop.set()
    for thread in threads:
        thread.result()
