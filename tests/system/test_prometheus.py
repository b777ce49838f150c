"""The shipped configuration, rules and dashboard, with a real Prometheus."""

import json
import math
import subprocess
from pathlib import Path

import httpx
import pytest
import yaml

from tests.serving import eventually, free_port, running, under_load

DOCKER = Path(__file__).parents[2] / "docker"
WALK = {"model": "gait", "channels": ["gyro_x"], "series": [{"values": [1, None, 3, 2]}]}
pytestmark = pytest.mark.system


def test_each_alert_has_a_unit_test_that_passes():
    rules, tests = DOCKER / "prometheus/alerts.yml", DOCKER / "prometheus/alerts_test.yml"
    subprocess.run(["promtool", "test", "rules", tests], check=True)
    alerts = [rule["alert"] for group in yaml.safe_load(rules.read_text())["groups"] for rule in group["rules"]]
    assert [alert for alert in alerts if alert not in tests.read_text()] == []


def test_prometheus_scrapes_with_the_key_and_every_dashboard_query_has_figures(tmp_path):
    panels = json.loads((DOCKER / "grafana/dashboard.json").read_text())["panels"]
    queries = [each["expr"].replace("$__rate_interval", "10s") for panel in panels for each in panel["targets"]]
    with running("--workers", "2", GAPCAST_API_KEY="sesame") as http:
        http.headers["authorization"] = "Bearer sesame"
        config = yaml.safe_load((DOCKER / "prometheus/prometheus.yml").read_text())
        config["global"]["scrape_interval"] = "500ms"
        config["rule_files"] = [str(DOCKER / "prometheus" / each) for each in config["rule_files"]]
        config["scrape_configs"][0]["static_configs"] = [{"targets": [http.base_url.netloc.decode()]}]
        config["scrape_configs"][0]["authorization"]["credentials_file"] = str(tmp_path / "key")
        (tmp_path / "key").write_text("sesame")
        (tmp_path / "prometheus.yml").write_text(yaml.safe_dump(config))
        address = f"127.0.0.1:{free_port()}"

        def figures(query):
            response = httpx.get(f"http://{address}/api/v1/query", params={"query": query})
            found = response.json()["data"]["result"] if response.is_success else []
            return [each for each in found if math.isfinite(float(each["value"][1]))]

        def ask():
            return http.post("/impute", json=WALK), http.post("/impute", json={})

        with (
            subprocess.Popen(
                [
                    "prometheus",
                    f"--web.listen-address={address}",
                    "--config.file=prometheus.yml",
                    "--storage.tsdb.path=data",
                ],
                cwd=tmp_path,
            ) as prometheus,
            under_load(ask, 1),
        ):
            try:
                for query in queries:
                    assert eventually(lambda query=query: figures(query), 60), query
            finally:
                prometheus.terminate()
