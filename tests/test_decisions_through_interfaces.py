"""Samples, totals, thresholds, explanations, fields, durations and each series' own error, by every way in."""

import io
from datetime import date, datetime, timedelta

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from typer.testing import CliRunner

import gapcast
from gapcast.cli import app
from gapcast.errors import InputError
from tests import generated
from tests.serving import metric

GENERAL = gapcast.load("general")
SITES = pl.concat(
    [
        generated.weather(200, seed).select(pl.lit(site).alias("site"), "time", "temp", "rain")
        for seed, site in enumerate("ab")
    ]
)


def post(http, task, status=200, **body):
    response = http.post(f"/{task}", json=body)
    assert response.status_code == status, response.text
    return response.json()


def as_json(frame):
    return [
        {
            "id": each["site"][0],
            "timestamps": each["time"].cast(pl.String).to_list(),
            "values": each["temp", "rain"].rows(),
        }
        for each in frame.partition_by("site")
    ]


@pytest.mark.parametrize(
    ("task", "options", "columns"),
    [
        ("impute", {"totals": "1d"}, "site time steps temp temp_lower temp_upper"),
        ("forecast", {"totals": "1d", "horizon": "2d"}, "site time steps temp temp_lower temp_upper"),
        ("impute", {"samples": 3, "seed": 5, "fields": "samples"}, "sample site time temp rain"),
        ("forecast", {"samples": 3}, "sample site time temp temp_lower"),
        (
            "impute",
            {"below": 18, "fields": "values,below", "max_gap": "1h"},
            "site time temp temp_below temp_below_any",
        ),
        ("forecast", {"above": "temp=25", "fields": "silent,above"}, "site time temp_silent temp_above temp_above_any"),
    ],
)
def test_the_command_a_csv_body_the_client_and_pandas_give_pythons_table(shipped, tmp_path, task, options, columns):
    expected = getattr(GENERAL, task)(SITES, id="site", **options).to_frame()
    assert expected.columns[: len(columns.split())] == columns.split()

    SITES.write_csv(tmp_path / "in.csv")
    flags = [part for name, value in options.items() for part in (f"--{name.replace('_', '-')}", str(value))]
    files = [str(tmp_path / "in.csv"), "--out", str(tmp_path / "out.parquet")]
    CliRunner().invoke(app, [task, "general", *files, "--id", "site", *flags], catch_exceptions=False)
    headers = {"Content-Type": "text/csv", "Accept": "application/vnd.apache.parquet"}
    body = shipped.post(f"/{task}", params={"id": "site", **options}, content=SITES.write_csv(), headers=headers)
    remote = gapcast.Client(str(shipped.base_url)).model("general")
    for found in (
        pl.read_parquet(tmp_path / "out.parquet"),
        pl.read_parquet(io.BytesIO(body.content)),
        getattr(remote, task)(SITES, id="site", **options).to_frame(),
        pl.from_pandas(getattr(GENERAL, task)(SITES.to_pandas(), id="site", **options).to_frame()),
    ):
        assert_frame_equal(found, expected, abs_tol=1e-3, check_dtypes=False)


@pytest.mark.parametrize("task", ["impute", "forecast"])
def test_json_has_them_all_at_once(shipped, task):
    options = {"samples": 4, "totals": "1d", "below": {"temp": 18}, "above": 0.5}
    _, second = post(shipped, task, series=as_json(SITES), channels=["temp", "rain"], **options)["series"]
    result = getattr(GENERAL, task)(SITES.filter(site="b"), id="site", **options)
    samples = result.samples["temp", "rain"].to_numpy().reshape(4, -1, 2)
    np.testing.assert_allclose(np.array(second["samples"], float), samples, atol=1e-3)
    np.testing.assert_allclose(second["totals"]["upper"], result.totals.upper["temp", "rain"], rtol=1e-4)
    assert second["totals"]["start"][0].endswith("T00:00:00")
    assert second["totals"]["steps"] == result.totals.steps.tolist()
    assert second["below"]["any"] == [pytest.approx(result.below.any["temp"][0], abs=0.01), None]
    np.testing.assert_allclose(second["above"]["steps"], result.above.steps["temp", "rain"], atol=1e-3)


def test_the_client_totals_local_days(shipped):
    hours = pl.datetime_range(
        datetime(2025, 10, 24), datetime(2025, 10, 28), "1h", time_zone="Europe/Berlin", eager=True
    )
    frame = pl.DataFrame({"at": hours, "kwh": 2.5})
    remote = gapcast.Client(str(shipped.base_url)).model("general").impute(frame, totals="1d").to_frame()
    assert_frame_equal(remote, GENERAL.impute(frame, totals="1d").to_frame())
    assert remote["steps"].to_list() == [24, 24, 25, 24, 1]


def test_only_the_fields_that_are_asked_for_are_worked_out_and_sent(shipped):
    series = [{"values": [1, 2, None, 4, 3, None, 5]}]
    whole = post(shipped, "impute", series=series)["series"][0]
    checked = metric(shipped, "gapcast_checked_cells_total")
    alone = post(shipped, "impute", series=series, fields=["values"], samples=5)["series"]
    assert alone == [{"id": None, "values": whole["values"]}]
    assert metric(shipped, "gapcast_checked_cells_total") == checked  # no masked pass was made
    assert GENERAL.forecast(np.arange(9.0), fields="upper").values is None


@pytest.mark.parametrize(
    ("task", "options", "message"),
    [
        ("impute", {"fields": ["existence"]}, "fields: expected some of 'values'"),
        ("impute", {"fields": ["totals"]}, "only with the option totals"),
        ("impute", {"explain": True}, "only a class is explained"),
        ("classify", {"totals": "all", "channels": ["gyro_x"]}, "totals: needs an imputation or a forecast"),
        ("forecast", {"horizon": "2d"}, "needs dates"),
        ("forecast", {"horizon": "30min", "freq": "1h"}, "at least one step, which is 1h"),
        ("forecast", {"horizon": "1y", "freq": "1h"}, "at most 1024, found '1y', which is 8760"),
        ("forecast", {"horizon": True}, "horizon: expected an integer from 1"),
        ("forecast", {"below": "low"}, "below: expected a number"),
    ],
)
def test_what_cannot_be_given_is_refused_by_name(shipped, task, options, message):
    assert message in post(shipped, task, 422, series=[{"values": [1, 2, 3]}], **options)["detail"]


def test_samples_count_toward_the_limits(shipped):
    assert post(shipped, "impute", 413, series=[{"values": [1] * 5000}], samples=10_000)["code"] == "too_many_cells"


def test_a_duration_is_counted_in_each_series_own_steps(shipped):
    series = [
        {
            "values": list(range(20)),
            "timestamps": [str(date(2025, 1, 31) - timedelta(days * back)) for back in range(20)],
        }
        for days in (1, 7)
    ]
    daily, weekly = post(shipped, "forecast", series=series, horizon="1mo")["series"]
    assert (daily["timestamps"][-1][:10], len(weekly["values"])) == ("2025-02-28", 4)


def test_one_bad_clock_does_not_fail_the_ward(shipped):
    good, late, stray = (as_json(SITES)[0] | {"id": id} for id in ("good", "late", "stray"))
    late["timestamps"][-1], stray["timestamps"][0] = "2052-01-01T00:00", "0001-01-01T00:00"
    body = {"channels": ["temp", "rain"], "now": good["timestamps"][-1], "freq": "1h"}
    answer = post(
        shipped, "forecast", series=[late, good, stray, {**good, "id": 7, "values": [[None] * 2] * 200}], **body
    )
    errors = [each.get("error", {"code": None, "detail": ""}) for each in answer["series"]]
    assert [each["code"] for each in errors] == ["after_now", None, "too_many_cells", "no_observations"]
    assert all(name in each["detail"] for name, each in zip(["'late'", "", "'stray'", "7"], errors, strict=True))
    (alone,) = post(shipped, "forecast", series=[good], **body)["series"]
    np.testing.assert_allclose(answer["series"][1]["values"], alone["values"], atol=1e-3)
    assert "'late'" in post(shipped, "forecast", 422, series=[late], **body)["detail"]
    assert "in series 'good'" in post(shipped, "impute", 422, series=[{"id": "good", "values": [1, "x"]}])["detail"]


def test_a_series_with_no_rows_fails_only_itself(shipped):
    series = [{"id": "new", "values": [], "timestamps": []}, as_json(SITES)[0]]
    empty, answered = post(shipped, "forecast", series=series, now=series[1]["timestamps"][-1], totals="1d")["series"]
    assert (empty["error"]["code"], len(answered["values"])) == ("no_observations", 24)


def test_a_table_answers_the_others_too(shipped):
    now = SITES["time"].max() - timedelta(hours=1)
    for model in (GENERAL, gapcast.Client(str(shipped.base_url)).model("general")):
        result = model.forecast(SITES.filter((pl.col("site") == "b") | (pl.col("time") <= now)), id="site", now=now)
        assert result.values.group_by("site", maintain_order=True).agg(pl.count("temp"))["temp"].to_list() == [24, 0]
        assert result.errors["b"].code == "after_now"
        assert "in series 'b'" in result.notes[0]


def test_a_table_holds_totals_or_steps_and_not_both():
    with pytest.raises(InputError, match="samples: a table of totals"):
        GENERAL.impute(SITES, id="site", totals="1d", samples=2).to_frame()


def test_a_silent_window_has_no_label_and_stale_gives_the_labels_age(http, walks):
    steps = np.arange(18)
    values = np.vstack([np.stack([np.sin(1.1 * steps), np.cos(1.1 * steps)], axis=1), np.full((40, 2), np.nan)])
    rows = np.where(np.isnan(values), None, values).tolist()
    silent, live = post(http, "classify", model="walks", series=[{"values": rows}, {"values": rows[:18]}])["series"]
    assert (silent["label"], silent["stale"], live["stale"]) == ("fast", 40, 0)
    assert silent["windows"][-1] == {"start": 38, "end": 57, "label": None}
    assert silent["probabilities"] == [each for each in silent["windows"] if each["label"]][-1]["probabilities"]
    for model in (walks, gapcast.Client(str(http.base_url)).model("walks")):
        result = model.classify(values)
        assert (result.label, result.stale, result.to_frame()["label", "stale"].row(-1)) == ("fast", 40, (None, 40))


def spiked(count, seed):
    """Four channels of noise. In the second class, the third channel is raised on steps 20 to 23."""
    rng, labels = np.random.default_rng(seed), np.arange(count) % 2
    values = rng.normal(size=(count, 32, 4))
    values[labels == 1, 20:24, 2] += 4
    return np.where(rng.random(values.shape) < 0.1, np.nan, values), labels


def test_an_explanation_puts_the_channel_and_the_stretch_of_the_class_first(tmp_path):
    values, labels = spiked(400, 0)
    model = gapcast.train(
        "classify", values, labels=labels, out=tmp_path / "m", config={"fit": {"steps": 120}}, quiet=True
    )
    found = model.classify(spiked(120, 1)[0][1::2], explain=True, passes=0).explanation
    firsts = [(next(iter(each["channels"])), each["steps"][0]["start"], each["steps"][0]["end"]) for each in found]
    assert firsts.count(("2", 20, 23)) >= 0.95 * len(firsts)


def test_an_explanation_is_one_call_and_the_same_by_every_way(http, walks):
    frame = generated.walks(3, seed=5)
    expected = walks.classify(frame, explain=True)
    assert expected.to_frame().columns[-5:] == [
        "x_effect",
        "y_effect",
        "stretch_start",
        "stretch_end",
        "stretch_effect",
    ]
    remote = gapcast.Client(str(http.base_url)).model("walks").classify(frame, explain=True)
    assert_frame_equal(remote.to_frame(), expected.to_frame(), abs_tol=1e-4)

    first = frame.filter(walk="000")["x", "y"].rows()
    calls = metric(http, "gapcast_batch_windows_count")
    (answer,) = post(http, "classify", model="walks", series=[{"values": first}], explain=True)["series"]
    assert metric(http, "gapcast_batch_windows_count") == calls + 1
    (hidden,) = post(http, "classify", model="walks", series=[{"values": [[None, y] for _, y in first]}])["series"]
    fall = answer["probabilities"][answer["label"]] - hidden["probabilities"][answer["label"]]
    assert answer["explanation"]["channels"]["x"] == pytest.approx(fall, abs=1e-4)
