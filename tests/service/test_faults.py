"""Overload, clients that leave, engines that fail, and SIGTERM, against a real server with a slow engine."""

import json
import socket
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from tests.service import troubled
from tests.serving import eventually, megabytes, metric, running, under_load

SLOW = {"command": [sys.executable, troubled.__file__], "GAPCAST_THREADS": "1"}


def walk(steps, **fields):
    return {"model": "gait", "channels": ["gyro_x"], "series": [{"values": [1.5] * steps}], **fields}


@pytest.fixture(scope="module")
def slow():
    with running(**SLOW, GAPCAST_MAX_QUEUED_REQUESTS="6") as client:
        yield client


def test_at_ten_times_its_capacity_the_excess_gets_429_and_health_checks_answer(slow):
    with under_load(lambda: slow.post("/impute", json=walk(80)), 60) as responses:
        eventually(lambda: len(responses) > 300, 60)
        before, depths = megabytes(slow), []
        while len(responses) < 1000:
            assert slow.get("/health/ready").is_success
            depths.append(metric(slow, "gapcast_queue_depth"))
    statuses = Counter(each.status_code for each in responses)
    assert statuses.keys() == {200, 429}
    assert {each.headers["retry-after"] for each in responses if each.status_code == 429} == {"1"}
    assert 0 < max(depths) <= 6
    assert megabytes(slow) < before + 20
    assert metric(slow, "gapcast_rejections_total", code="queue_full") == statuses[429]


def test_work_for_a_client_that_has_gone_is_dropped(slow):
    calls = metric(slow, "gapcast_batch_windows_count")
    with pytest.raises(httpx.ReadTimeout):
        slow.post("/impute", json=walk(40_000), timeout=0.5)  # 500 calls
    eventually(lambda: metric(slow, "gapcast_request_duration_seconds_count", status="499"))
    assert slow.post("/impute", json=walk(80)).is_success
    assert metric(slow, "gapcast_queue_depth") == 0
    assert metric(slow, "gapcast_batch_windows_count") < calls + 50


def test_an_engine_error_or_a_nan_fails_only_the_request_that_caused_it(slow):
    lengths = [80, 8, troubled.OUT_OF_MEMORY, 9, troubled.NOT_FINITE, 10]
    with ThreadPoolExecutor(6) as pool:
        responses = list(pool.map(lambda steps: slow.post("/impute", json=walk(steps)), lengths))
    assert [each.json().get("code") for each in responses] == [None, None, "engine_error", None, "engine_error", None]


def test_a_client_that_stalls_mid_body_is_timed_out():
    with (
        running(GAPCAST_BODY_TIMEOUT="0.5") as http,
        socket.create_connection(("127.0.0.1", http.base_url.port), timeout=60) as connection,
    ):
        connection.sendall(b'POST /impute HTTP/1.1\r\nHost: x\r\nContent-Length: 99\r\n\r\n{"series"')
        answer = connection.makefile("rb").read()
    assert answer.startswith(b"HTTP/1.1 408")
    assert b"body_timeout" in answer


@pytest.mark.parametrize("workers", ["1", "2"])
def test_after_sigterm_readiness_fails_what_was_accepted_is_answered_and_the_process_ends(workers):
    with running("--workers", workers, **SLOW, GAPCAST_DRAIN_SECONDS="1") as http, ThreadPoolExecutor(3) as pool:
        accepted = [pool.submit(http.post, "/impute", json=walk(1500)) for _ in range(3)]
        eventually(lambda: metric(http, "gapcast_queue_depth") == 3)
        http.server.terminate()
        eventually(lambda: http.get("/health/ready").status_code == 503)
        assert [each.result().status_code for each in accepted] == [200] * 3
        http.server.wait(20)


def test_the_log_is_json_with_each_requests_id_and_none_of_its_data(tmp_path):
    with (tmp_path / "log").open("w") as log, running(**SLOW, log=log) as http:
        answered = http.post("/impute", json={**walk(8), "series": [{"id": "secret", "values": [77.125]}]})
        http.post("/impute", json=walk(8, channels=["secret"]), headers={"x-request-id": "mine-1"})
        failed = http.post("/impute", json=walk(troubled.OUT_OF_MEMORY), headers={"x-request-id": 'secret "}'})
    text = (tmp_path / "log").read_text()
    lines = {each["request_id"]: each for each in map(json.loads, text.splitlines()) if "status" in each}
    assert lines[answered.headers["x-request-id"]]["status"] == 200
    assert lines["mine-1"]["code"] == "unknown_channel"
    assert lines[failed.headers["x-request-id"]]["status"] == 500
    assert "secret" not in text
    assert "77.125" not in text
