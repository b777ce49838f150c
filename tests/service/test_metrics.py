import numpy as np
import pytest

from tests import generated
from tests.serving import metric, running


def test_drift_shows_in_missing_cells_outlying_readings_and_coverage_across_workers(bundles):
    usual = generated.weather(480, seed=5).drop("time").to_numpy()
    names = [f"gapcast_{name}cells_total" for name in ("", "missing_", "outlying_", "checked_", "covered_")]

    def send(http, values):
        before = np.array([metric(http, name, model="weather") for name in names])
        for part in np.split(np.where(np.isnan(values), None, values), 10):
            http.post("/impute", json={"series": [{"values": part.tolist()}]}, headers={"connection": "close"})
        return np.array([metric(http, name, model="weather") for name in names]) - before

    with running(bundles / "weather", "--workers", "2") as http:
        cells, missing, outlying, checked, covered = send(http, usual)
        assert (cells, missing) == (usual.size, np.isnan(usual).sum())
        assert outlying < 0.01 * cells
        assert covered / checked == pytest.approx(0.91, abs=0.05)
        cells, _, outlying, checked, covered = send(http, usual * np.random.default_rng(0).uniform(0.5, 2, usual.shape))
        assert outlying > 0.2 * cells
        assert covered / checked < 0.8
        for phase in ("prepare", "queue", "inference", "finish"):
            assert metric(http, "gapcast_phase_duration_seconds_count", phase=phase) == 20
        assert metric(http, "gapcast_batch_windows_sum") == 20
        assert metric(http, "gapcast_model_info", model="weather") == 1
