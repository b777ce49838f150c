"""Runs the real command."""

import json
import os
import re
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx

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


@contextmanager
def running(*arguments, command=GAPCAST, **environment):
    """An httpx client for `gapcast serve` on a free loopback port."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    environment = {**os.environ, "GAPCAST_PORT": str(port), **environment}
    server = subprocess.Popen([*command, "serve", *map(str, arguments)], env=environment)
    try:
        with httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=120) as client:
            for _ in range(1200):
                assert server.poll() is None, "the server did not start"
                with suppress(httpx.TransportError):
                    client.get("/health/ready").raise_for_status()
                    break
                time.sleep(0.05)
            yield client
    finally:
        server.terminate()
        server.wait(30)
