import os
import signal
from pathlib import Path

import httpx
import numpy as np
import pytest
import yaml

import gapcast
from tests.serving import eventually, free_port, under_load

pytestmark = [pytest.mark.system, pytest.mark.filterwarnings("ignore::DeprecationWarning:ray")]
READINGS = np.where(np.arange(200) % 7, np.sin(np.arange(200) / 5), np.nan)


@pytest.fixture
def cluster(monkeypatch, tmp_path):
    """The shipped config on a local Ray. Gives its address, and a function for the live replicas' processes."""
    for name, value in (
        ("GAPCAST_API_KEY", "sesame"),
        ("RAY_USAGE_STATS_ENABLED", "0"),
        ("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0"),
    ):
        monkeypatch.setenv(name, value)
    # Without this file, Ray asks the metadata services of three clouds where it is, even with usage reports off.
    (tmp_path / "ray_bootstrap_config.yaml").write_text("{}")
    monkeypatch.setenv("HOME", str(tmp_path))
    import ray
    from ray import serve
    from ray.serve.context import _get_global_client
    from ray.serve.schema import ServeDeploySchema

    config = yaml.safe_load((Path(__file__).parents[2] / "docker/ray.yaml").read_text())
    config["http_options"]["port"] = port = free_port()
    ray.init(
        "local", num_cpus=4, include_dashboard=False, object_store_memory=100_000_000, _node_ip_address="127.0.0.1"
    )
    try:
        serve.start(http_options=config["http_options"])
        client = _get_global_client()
        client.deploy_apps(ServeDeploySchema(**config))

        def replicas():
            deployments = client.get_serve_details()["applications"].get("gapcast", {}).get("deployments", {})
            return {
                each["pid"] for each in deployments.get("gapcast", {}).get("replicas", []) if each["state"] == "RUNNING"
            }

        eventually(lambda: len(replicas()) == 2, 120)
        yield f"http://127.0.0.1:{port}", replicas
    finally:
        serve.shutdown()
        ray.shutdown()


def test_two_replicas_give_the_local_answer_and_outlive_the_death_of_one(cluster):
    url, replicas = cluster
    eventually(lambda: httpx.get(f"{url}/models").status_code == 401, 30)
    expected, victim = gapcast.load("general").impute(READINGS).values, min(replicas())
    with gapcast.Client(url) as client:
        model = client.model("general")

        def ask():
            try:
                return np.allclose(model.impute(READINGS).values, expected, atol=1e-4)
            except gapcast.GapcastError:
                return None

        with under_load(ask, 4) as results:
            eventually(lambda: len(results) > 20, 60)
            os.kill(victim, signal.SIGKILL)
            eventually(lambda: len(replicas() - {victim}) >= 2, 100)
            recovered = len(results)
            eventually(lambda: len(results) > recovered + 20, 30)
    assert False not in results
    assert results.count(None) <= 4  # those that the replica held when it died
    assert all(results[-20:])
