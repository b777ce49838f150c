import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
import yaml

import gapcast
from tests.serving import gapcast_command, metric, readme_requests, running

ROOT = Path(__file__).parents[2]
WALK = {"series": [{"values": [[0.1, 0.2]] * 4}]}


def test_openapi_yaml_is_current(shipped):
    assert yaml.safe_load((ROOT / "openapi.yaml").read_text()) == shipped.get("/openapi.json").json(), (
        "run `make openapi`"
    )


@pytest.mark.parametrize("path", ["/impute", "/classify", "/forecast"])
def test_each_openapi_example_is_answered(shipped, path):
    operation = shipped.get("/openapi.json").json()["paths"][path]["post"]
    response = shipped.post(path, json=operation["requestBody"]["content"]["application/json"]["example"])
    assert response.status_code == 200
    assert "error" not in response.json()["series"][0]


def test_each_curl_in_the_readme_is_answered(shipped):
    imputed, forecast, classified = (answer["series"][0] for answer in readme_requests(shipped))
    assert None not in imputed["values"]
    assert classified["label"] in classified["probabilities"]
    assert len(forecast["existence"]) == 4


def test_models_are_listed_with_what_they_take(http):
    card = http.get("/models/shops").json()
    assert (card["tasks"], card["channels"], card["horizon"], card["freq"]) == (["forecast"], ["sales"], 24, "1h")
    assert card in http.get("/models").json()["models"]
    assert http.get("/models/nothing").json()["code"] == "unknown_model"
    assert http.get("/impute").json()["code"] == "method_not_allowed"


def test_latency_is_counted_across_workers_and_never_labelled_by_a_users_text(bundles):
    with running(bundles / "walks", "--workers", "2") as http:
        for _ in range(20):
            http.post("/classify", json=WALK, headers={"connection": "close"})
        http.post("/classify", json={**WALK, "model": "secret"})
        http.get("/secret")
        metrics = http.get("/metrics").text
    assert 'gapcast_request_duration_seconds_count{endpoint="/classify",model="walks",status="200"} 20.0' in metrics
    assert "secret" not in metrics


def test_a_key_guards_all_but_health_and_limits_are_settings(bundles):
    with running(bundles / "walks", GAPCAST_API_KEY="sesame", GAPCAST_MAX_BODY_BYTES="200") as http:
        assert http.get("/health/live").status_code == 200
        assert http.get("/metrics").status_code == 401
        assert http.post("/classify", json=WALK, headers={"authorization": "Bearer sesam"}).status_code == 401
        http.headers["authorization"] = "Bearer sesame"
        assert http.post("/classify", json=WALK).status_code == 200
        assert http.post("/classify", content=b" " * 201).status_code == 413
        assert http.post("/classify", content=iter([b" " * 150] * 2)).status_code == 413


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--host", "0.0.0.0"], "GAPCAST_API_KEY"),
        (["--device", "cuda:999"], "error: "),
        (["nowhere"], "neither a bundle"),
        (["--port", "x"], "port"),
    ],
)
def test_serve_refuses_to_start_wrongly(arguments, message):
    done = gapcast_command("serve", *arguments)
    assert (done.returncode, message in done.stderr, "Traceback" in done.stderr) == (2, True, False)


def test_serving_and_loading_need_no_torch():
    code = "import sys, gapcast.service.server, gapcast; gapcast.load('gait'); sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_the_version_is_the_same_everywhere(shipped):
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert gapcast.__version__ == shipped.get("/openapi.json").json()["info"]["version"] == version
    assert gapcast_command("--version").stdout == f"gapcast {version}\n"
    assert metric(shipped, "gapcast_build_info", version=version) == 1


def test_a_server_that_was_never_asked_has_a_sample_for_the_autoscaler(bundles):
    with running(bundles / "walks") as http:
        assert 'gapcast_phase_duration_seconds_sum{model="walks",phase="queue"} 0.0' in http.get("/metrics").text


def test_the_manifests_probe_paths_that_need_no_key_and_roll_out_without_a_spare_gpu():
    deployment = next(yaml.safe_load_all((ROOT / "docker/kubernetes.yaml").read_text()))["spec"]
    predictor = yaml.safe_load((ROOT / "docker/kserve.yaml").read_text())["spec"]["predictor"]
    assert deployment["strategy"]["rollingUpdate"]["maxSurge"] == 0
    with running(GAPCAST_API_KEY="sesame") as http:
        for (container,) in (deployment["template"]["spec"]["containers"], predictor["containers"]):
            paths = [each["httpGet"]["path"] for name, each in container.items() if name.endswith("Probe")]
            assert {http.get(path).status_code for path in paths} == {200}
