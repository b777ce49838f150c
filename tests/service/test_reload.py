import json
import shutil
import time
from dataclasses import replace

import psutil
import pytest

from gapcast.bundle.manifest import Logistic
from gapcast.bundle.storage import Bundle
from tests.serving import eventually, megabytes, metric, running, under_load

WALK = {"model": "live", "series": [{"values": [[0.1, 0.2]] * 400}]}


@pytest.fixture
def publish(bundles, tmp_path):
    """Writes a version of the model whose probabilities tell it from the others, and returns its hash."""
    walks = Bundle.read(bundles / "walks")

    def write(number, name="live"):
        calibration = walks.manifest.calibration.model_copy(update={"classes": Logistic(slope=0, offsets=[0, number])})
        replace(walks, manifest=walks.manifest.model_copy(update={"calibration": calibration})).write(tmp_path / name)
        return Bundle.read(tmp_path / name).version

    write(0)
    return write


def served(http, name="live"):
    return http.get(f"/models/{name}").json().get("version")


def test_a_bundle_added_or_replaced_under_load_is_live_within_5_s_and_no_answer_mixes_versions(publish, tmp_path):
    with running(tmp_path) as http, under_load(lambda: http.post("/classify", json=WALK), 3) as responses:
        for number, name in ((1, "live"), (2, "new"), (3, "live")):
            version = publish(number, name)
            eventually(lambda name=name, version=version: served(http, name) == version, 5)
        shutil.rmtree(tmp_path / "new")
        eventually(lambda: served(http, "new") is None, 5)
    assert {each.status_code for each in responses} == {200}
    answers = [each.json() for each in responses]
    seen = {
        (each["version"], window["probabilities"]["slow"])
        for each in answers
        for window in each["series"][0]["windows"]
    }
    assert len(seen) == len(dict(seen)) == 3


@pytest.mark.parametrize(
    ("file", "damage", "reason"),
    [
        ("classify.onnx", lambda content: content[:-100], "classify.onnx is truncated or altered"),
        (
            "manifest.json",
            lambda content: content.replace(b'"slow"', b'"idle"'),
            "manifest.json is truncated or altered",
        ),
        ("manifest.json", lambda content: content.replace(b'"format":5', b'"format":99'), "its format is 99"),
    ],
)
def test_a_damaged_bundle_is_refused_by_name_and_the_old_one_serves_on(publish, tmp_path, file, damage, reason):
    with (tmp_path / "log").open("w") as log, running(tmp_path, log=log, GAPCAST_RELOAD_SECONDS="0.05") as http:
        old, path = served(http), tmp_path / "live" / file
        (tmp_path / "damaged").write_bytes(damage(path.read_bytes()))
        (tmp_path / "damaged").replace(path)
        eventually(lambda: metric(http, "gapcast_bundle_refused", model="live"))
        assert http.post("/classify", json=WALK).json()["version"] == old
        new = publish(1)
        eventually(lambda: served(http) == new and not metric(http, "gapcast_bundle_refused"))
    errors = [each for each in map(json.loads, (tmp_path / "log").read_text().splitlines()) if each["level"] == "error"]
    assert (errors[0]["model"], reason in errors[0]["message"]) == ("live", True)


@pytest.mark.system
def test_two_hundred_reloads_leak_no_memory(publish, tmp_path):
    sizes = []
    with running(tmp_path, GAPCAST_RELOAD_SECONDS="0.01") as http:
        for number in range(1, 221):
            version = publish(number / 100)
            eventually(lambda version=version: served(http) == version)
            assert http.post("/classify", json=WALK).is_success
            sizes.append(megabytes(http))
        assert http.get("/metrics").text.count("gapcast_model_info{") == 1
    assert min(sizes[-20:]) < max(sizes[:20]) + 15


def test_a_folder_that_vanishes_is_served_on_and_an_empty_one_is_not_ready(publish, tmp_path):
    (folder := tmp_path / "served").mkdir()
    (tmp_path / "live").rename(folder / "live")
    with running(folder, GAPCAST_RELOAD_SECONDS="0.05") as http:
        folder.rename(tmp_path / "away")
        eventually(lambda: metric(http, "gapcast_folders_missing"))
        time.sleep(0.3)
        assert http.post("/classify", json=WALK).is_success
        assert http.get("/health/ready").is_success
        folder.mkdir()
        eventually(lambda: http.get("/health/ready").status_code == 503)
        assert (http.get("/health/live").status_code, metric(http, "gapcast_folders_missing")) == (200, 0)


def test_workers_are_replaced_beside_a_refused_bundle_and_die_with_their_parent(publish, tmp_path):
    publish(1, "other")
    with running(tmp_path, "--workers", "2") as http:

        def workers():
            return {each for each in psutil.Process(http.server.pid).children() if "spawn_main" in str(each.cmdline())}

        (tmp_path / "other/classify.onnx").write_bytes(b"damaged")
        for each in (first := workers()):
            each.kill()
        eventually(lambda: http.post("/classify", json=WALK).is_success, 60)
        assert http.post("/classify", json={**WALK, "model": "other"}).status_code == 503
        replacements = eventually(lambda: len(found := workers() - first) == 2 and found, 30)
        http.server.kill()
        eventually(lambda: not any(each.is_running() and each.status() != "zombie" for each in replacements), 30)
