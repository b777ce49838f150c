"""No request within the limits takes a server down. Its memory limit is small here, so that each takes little time."""

import socket
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest

from tests.service.extremes import endure, json_request, sparse_csv, wide_csv
from tests.serving import eventually, megabytes, metric, running

pytestmark = pytest.mark.skipif(not Path("/proc/self/clear_refs").exists(), reason="reads the peak memory from /proc")
MEGABYTES = 100


@pytest.fixture(scope="module")
def small():
    with running(GAPCAST_MAX_MEMORY_BYTES=f"{MEGABYTES}000000", GAPCAST_MAX_SECONDS="4", GAPCAST_THREADS="2") as http:
        for request in (wide_csv(3), json_request("forecast", (20, 500, 3)), json_request("impute", (1, 2000, 3))):
            assert endure(http, request).status == 200  # libraries and the engines' arena are no request's own
        yield http


def drawn(seed):
    rng = np.random.default_rng(seed)

    def up_to(most):
        return int(most ** rng.uniform(0.4, 1))

    if seed % 8 == 0:
        return sparse_csv(up_to(5000), up_to(4_000_000))
    shape = [int(each) for each in np.exp(rng.dirichlet([0.4] * 3) * np.log(up_to(600_000)))]
    task, fields = rng.choice(["impute", "forecast"]), {"passes": int(rng.choice([0, 0, 10, 64]))}
    extras = {
        "samples": up_to(10_000),
        "quantiles": np.linspace(0.01, 0.99, up_to(99)).tolist(),
        "channels": [f"{'x' * up_to(2000)}{each}" for each in range(min(shape[2], 3000))] if shape[2] <= 3000 else None,
        "horizon": up_to(1024) if task == "forecast" else None,
        "below": 0,
    }
    fields |= {name: each for name, each in extras.items() if rng.random() < 0.35}
    return json_request(task, shape, rng.choice(["*/*", "*/*", "text/csv"]), **fields)


@pytest.mark.parametrize("seed", range(40))
def test_an_extreme_shape_is_answered_within_the_limit_on_memory_or_is_refused(small, seed):
    outcome = endure(small, drawn(seed))
    assert outcome.status in (200, 413, 422)
    assert outcome.grown_megabytes < 1.2 * MEGABYTES


@pytest.mark.parametrize(
    ("request_", "status"),
    [
        (lambda: json_request("impute", (1, 1, 14_000), passes=0), 200),
        (lambda: sparse_csv(1300, 1_000_000), 413),
        (lambda: wide_csv(50_000, "channels=c1"), 413),
        (lambda: json_request("impute", (1, 3, 1), channels=["x" * 60_000_000]), 422),
    ],
    ids=["many channels", "a long id and stamps far apart", "many columns", "a long name"],
)
def test_small_bodies_that_took_gigabytes_no_longer_do(shipped, request_, status):
    outcome = endure(shipped, request_())
    assert (outcome.status, outcome.grown_megabytes < 400) == (status, True)


def unread(http, request):
    """A connection that sends the request and reads nothing."""
    connection = socket.socket()
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
    connection.connect(("127.0.0.1", http.base_url.port))
    head = f"POST {request.path} HTTP/1.1\r\nHost: x\r\nAccept: {request.accept}\r\nContent-Length: {len(request.body)}"
    connection.sendall(f"{head}\r\n\r\n".encode() + request.body)
    return connection


def test_answers_that_nobody_reads_count_toward_the_limits_and_are_dropped():
    large = json_request("impute", (1, 2000, 1), passes=0, samples=2000)
    with running(GAPCAST_MAX_MEMORY_BYTES="100000000", GAPCAST_BODY_TIMEOUT="3") as http, ExitStack() as clients:
        before = megabytes(http)
        for _ in range(10):
            clients.enter_context(unread(http, large))
        eventually(lambda: metric(http, "gapcast_rejections_total", code="queue_full") >= 5)
        assert megabytes(http) < before + 250
        eventually(lambda: http.post(large.path, content=large.body).is_success, 30)


def test_draining_has_a_deadline_whatever_a_client_does():
    with running(GAPCAST_SHUTDOWN_SECONDS="1") as http:
        with unread(http, json_request("impute", (1, 1000, 1), "text/csv", passes=0, samples=500)):
            eventually(lambda: metric(http, "gapcast_batch_windows_count") and not metric(http, "gapcast_queue_depth"))
            http.server.terminate()
            http.server.wait(10)
        assert http.server.poll() is not None
