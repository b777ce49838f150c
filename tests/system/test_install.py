"""The package as users get it: in a new environment, away from the checkout."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.serving import readme_requests, running

ROOT = Path(__file__).parents[2]
pytestmark = pytest.mark.system


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_gapcast_serves_the_readmes_requests_without_torch(source, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    subprocess.run([sys.executable, "-m", "venv", "env"], check=True)
    pip, target = [tmp_path / "env/bin/pip", "--quiet"], f"git+{ROOT.as_uri()}"
    if source == "wheel":
        subprocess.run([*pip, "wheel", "--no-deps", target], check=True)
        (target,) = tmp_path.glob("gapcast-*.whl")
    subprocess.run([*pip, "install", "--constraint", ROOT / "constraints.txt", target], check=True)
    assert not list(tmp_path.glob("env/lib/*/site-packages/torch"))
    with running(command=[tmp_path / "env/bin/gapcast"]) as http:
        assert [answer["model"] for answer in readme_requests(http)] == ["general-impute", "general-forecast", "gait"]
        assert [http.get(path).status_code for path in ("/", "/static/page.js", "/static/plotly.min.js")] == [200] * 3
