"""Kinds, bounds and faults are spelled and answered alike through HTTP, the command, Python and the client."""

import io

import numpy as np
import pandas as pd
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import gapcast
from tests.inference.test_kinds import site
from tests.serving import gapcast_command

GENERAL = gapcast.load("general")


def holed_site():
    frame = site(300, 0).with_columns(rh=80 + 25 * pl.int_range(300).sin())
    frame = frame.with_columns(rh=pl.when(pl.int_range(300).is_between(200, 240)).then(71.5).otherwise("rh"))
    return frame.with_columns(pl.when(pl.int_range(300) % 11 != 4).then(pl.exclude("time")).name.keep())


@pytest.mark.parametrize(("task", "more"), [("impute", {"anomalies": True}), ("forecast", {})])
def test_every_interface_gives_one_table(task, more, shipped, tmp_path):
    frame, options = holed_site(), {"kinds": "kwh=counter", "bounds": "rh=60:100"}
    frame.write_parquet(tmp_path / "in.parquet")
    expected = getattr(GENERAL, task)(frame, **options, **more).to_frame()
    assert (expected["pump"].dtype, expected["pump_lower"].dtype) == (pl.Boolean, pl.Boolean)
    assert task == "forecast" or [name for name in expected.columns if name.endswith("_mean")] == ["pump_mean"]
    assert expected["pump_mean"].is_between(0, 1).all()
    assert not more or set(expected["rh_fault"][200:240].drop_nulls()) == {"frozen"}

    words = ["--kinds", "kwh=counter", "--bounds", "rh=60:100", *(f"--{name}" for name in more)]
    done = gapcast_command(task, "general", tmp_path / "in.parquet", *words, "--out", tmp_path / "out.parquet")
    assert done.returncode == 0, done.stderr
    body, kind = (tmp_path / "in.parquet").read_bytes(), {"content-type": "application/vnd.apache.parquet"}
    posted = shipped.post(f"/{task}", params=options | more, content=body, headers=kind)
    remote = getattr(gapcast.Client(str(shipped.base_url)).model("general"), task)(frame, **options, **more)
    for found in (
        pl.read_parquet(tmp_path / "out.parquet"),
        pl.read_parquet(io.BytesIO(posted.content)),
        remote.to_frame(),
    ):
        assert_frame_equal(found, expected, abs_tol=1e-3)


def test_json_takes_true_and_false_and_returns_what_a_client_can_pin(shipped):
    frame = holed_site().drop("time")
    body = {"channels": frame.columns, "series": [{"values": frame.rows()}], "anomalies": True}
    (first,) = shipped.post("/impute", json=body).json()["series"]
    assert first["kinds"] == {"kwh": "counter", "dir": "angle", "pump": "state", "rh": "number"}
    assert first["bounds"]["rh"] == [None, None]
    assert {type(row[2]) for field in ("values", "lower", "upper") for row in first[field]} == {bool}
    assert first["mean"][4] == [None, None, pytest.approx(1, abs=0.1), None]
    assert {"channel": "rh", "start": 200, "end": 240, "kind": "frozen"} in first["faults"]
    pinned = shipped.post("/impute", json=body | {"kinds": first["kinds"], "bounds": first["bounds"]}).json()
    assert (pinned["series"], pinned["notes"]) == ([first], [])


@pytest.mark.parametrize(
    ("off", "on", "kinds"), [("FALSE", "TRUE", None), ("Off", "On", "pump=state"), ("0", "1", "pump=state")]
)
def test_a_files_states_come_back_in_its_own_words(off, on, kinds, tmp_path):
    cells = [off, off, "", off, on, on, "", on]
    (tmp_path / "in.csv").write_text("x,pump\n" + "".join(f"{step},{cell}\n" for step, cell in enumerate(cells)))
    result = GENERAL.impute(tmp_path / "in.csv", kinds=kinds)
    assert result.values["pump"].cast(pl.String).to_list() == [off] * 4 + [on] * 4
    assert result.mean.columns == ["pump"]


def test_pandas_and_numpy_keep_their_booleans():
    frame = pd.DataFrame({"pump": pd.array([False, False, None, False, True, True, None, True], "boolean")})
    assert GENERAL.impute(frame).values["pump"].tolist() == [False] * 4 + [True] * 4
    assert GENERAL.forecast(np.arange(96) % 8 < 4, horizon=8).values.tolist() == [True] * 4 + [False] * 4


def test_evaluation_measures_an_angles_error_on_the_circle(tmp_path):
    site(600, 0).select("time", "dir").write_csv(tmp_path / "in.csv")
    done = gapcast_command("evaluate", "general-impute", tmp_path / "in.csv", "--json", "--passes", "0")
    report = pl.read_json(done.stdout.encode()).row(0, named=True)
    assert report["scores"]["10% hidden"]["mae"]["model"] < 0.05
    assert report["coverage"]["overall"]["covered"] == pytest.approx(0.9, abs=0.07)
