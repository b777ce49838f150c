"""A real server and the real command, on a mock of a GPU."""

import json
import os
import subprocess
import sys

import pytest
import torch

from gapcast.bundle.storage import find_bundle
from tests.service import mock_gpu
from tests.serving import eventually, metric, running, under_load

MOCK = [sys.executable, mock_gpu.__file__]
GAIT = find_bundle("gait")
WALK = {"channels": ["gyro_x"], "series": [{"values": [1, None, 3]}], "passes": 0}


def test_calls_take_turns_so_that_requests_share_them_whatever_the_threads():
    with running(GAIT, "--threads", 32, command=MOCK) as http:
        assert http.get("/models/gait").json()["device"] == "cuda:0"
        with under_load(lambda: http.post("/classify", json=WALK), 24) as responses:
            eventually(lambda: len(responses) > 200, 60)
        assert {each.status_code for each in responses} == {200}
        assert metric(http, "gapcast_batch_windows_sum") > 2 * metric(http, "gapcast_batch_windows_count")


@pytest.mark.parametrize(("behaviour", "cause"), [("old", "no kernel image"), ("wrong", "differs from the CPU's")])
def test_a_gpu_that_fails_its_proof_gives_way_under_auto_and_stops_the_server_under_cuda(tmp_path, behaviour, cause):
    with (tmp_path / "log").open("w") as log, running(GAIT, command=MOCK, log=log, MOCK_GPU=behaviour) as http:
        card = http.get("/models/gait").json()
        assert (card["device"], cause in card["fallback"]) == ("cpu", True)
        assert metric(http, "gapcast_device_fallback", model="gait") == 1
        assert http.post("/classify", json=WALK).is_success
    lines = map(json.loads, (tmp_path / "log").read_text().splitlines())
    assert [cause in each["message"] for each in lines if each["level"] == "warning"] == [True]

    command = [*MOCK, "serve", str(GAIT), "--device", "cuda"]
    done = subprocess.run(
        command, capture_output=True, text=True, env={**os.environ, "MOCK_GPU": behaviour}, timeout=60
    )
    assert (done.returncode, cause in done.stderr) == (2, True)


@pytest.mark.skipif(torch.cuda.is_available(), reason="a real GPU would work")
def test_with_a_driver_and_no_libraries_a_commands_output_is_only_its_table():
    command, environment = [*MOCK, "impute", "general", "-", "--fields", "values"], {**os.environ, "MOCK_GPU": "bare"}
    done = subprocess.run(command, input="time,y\n1,2\n2,\n3,2\n", capture_output=True, text=True, env=environment)
    assert done.stdout.splitlines() == ["time,y", "1,2.0", "2,2.0", "3,2.0"]
    assert all(line.startswith("note: ") for line in done.stderr.splitlines())
    assert "ran on the CPU, since the GPU failed" in done.stderr


def test_a_lasting_fault_fails_liveness_until_it_passes(tmp_path):
    with running(GAIT, command=MOCK, MOCK_FAULT=str(tmp_path / "fault")) as http:
        (tmp_path / "fault").touch()
        assert http.post("/classify", json=WALK).status_code == 500
        assert http.get("/health/live").status_code == 503
        (tmp_path / "fault").unlink()
        eventually(lambda: http.get("/health/live").is_success)
