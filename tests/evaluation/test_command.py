import json
from datetime import timedelta

import numpy as np
import polars as pl
import pytest
from typer.testing import CliRunner

from gapcast.cli import app
from gapcast.evaluation.hiding import hide_like_its_own
from gapcast.series.gaps import measure_gaps
from tests import generated


@pytest.fixture
def evaluate(tmp_path):
    def run(model, frame, *options):
        frame.write_parquet(tmp_path / "data.parquet")
        files = [str(model), str(tmp_path / "data.parquet"), "--out", str(tmp_path / "rows.parquet")]
        result = CliRunner().invoke(app, ["evaluate", *files, "--passes", "0", *options], catch_exceptions=False)
        return json.loads(result.stdout) if "--json" in options else result.stdout, pl.read_parquet(
            tmp_path / "rows.parquet"
        )

    return run


def test_the_trained_period_is_left_out_and_the_figures_are_those_of_the_rows(evaluate, bundles):
    frame = pl.concat([generated.shops(), generated.shops(60).filter(pl.col("time") > generated.START + timedelta(56))])
    found, rows = evaluate(bundles / "shops", frame, "--json")
    assert rows["origin"].min() >= generated.shops()["time"].max()
    assert "--include-trained" in found["notes"][-1]
    assert list(found["methods"]) == ["model", "last reading", "seasonal naive", "seasonal mean", "general model"]

    rows = rows.drop_nulls("truth")
    assert found["methods"]["model"]["mean_error"] == {
        "sales": pytest.approx((rows["value"] - rows["truth"]).abs().mean())
    }
    assert (
        rows.join(frame, left_on=["id", "time"], right_on=["shop", "time"])
        .select(pl.col("truth") == pl.col("sales"))["truth"]
        .all()
    )
    assert (rows["time"] - rows["origin"] == rows["lead"] * timedelta(hours=1)).all()
    for method, column in (("model", "value"), ("seasonal naive", "seasonal_naive"), ("last reading", "last_reading")):
        errors = rows[column] - rows["truth"]
        assert found["methods"][method]["wape"] == pytest.approx(errors.abs().sum() / rows["truth"].sum())
        assert found["methods"][method]["bias"] == pytest.approx(errors.sum() / rows["truth"].sum())
    assert found["methods"]["model"]["quantile_loss"] < found["methods"]["model"]["mase"]
    yesterday = rows.with_columns(pl.col("time") - timedelta(1)).join(
        frame, left_on=["id", "time"], right_on=["shop", "time"]
    )
    assert (yesterday["seasonal_naive"] == yesterday["sales"]).all()


def test_a_model_that_loses_to_the_general_one_is_not_advised(evaluate, bundles):
    frame = pl.DataFrame({"time": generated.hours(400), "sales": generated.hourly(0.5, 1, 400).ravel()})
    found, _ = evaluate(bundles / "shops", frame, "--json")
    assert found["methods"]["model"]["mase"] > found["methods"]["general model"]["mase"]
    assert found["recommendation"]["use"] == "general"


def test_what_was_trained_on_is_scored_if_asked_or_if_it_is_all_there_is(evaluate, bundles):
    found, rows = evaluate(bundles / "walks", generated.walks(30), "--label", "pace", "--json")
    assert "trained on all of this data" in found["notes"][-1]
    more = generated.walks(260)
    for options, count in (([], 20), (["--include-trained"], 260)):
        found, rows = evaluate(bundles / "walks", more, "--label", "pace", "--json", *options)
        rows = rows.filter(question="as given")
        assert len(rows) == count
    half = next(each for each in found["thresholds"]["fast"] if each["threshold"] == 0.5)
    hits = len(rows.filter(truth="fast", label="fast"))
    assert (half["precision"], half["recall"]) == (
        hits / len(rows.filter(label="fast")),
        hits / len(rows.filter(truth="fast")),
    )


def test_another_files_series_with_the_same_ids_and_stamps_are_scored(evaluate, bundles):
    found, rows = evaluate(bundles / "walks", generated.walks(100, seed=1), "--label", "pace", "--json")
    assert len(rows.filter(question="as given")) >= 95
    assert not any("all of this data" in note for note in found["notes"])


def test_a_bundle_that_records_nothing_says_so(evaluate):
    found, _ = evaluate("tests/released/format_4/tuned-forecaster", generated.weather(60), "--json", "--horizon", "2")
    assert "does not record" in found["notes"][-1]


def test_series_from_different_years_are_all_scored_and_the_worst_is_named(evaluate):
    frames = [
        generated.weather(80, seed, missing=0).select(
            pl.col("time") + timedelta(400 * seed), "temp", site=pl.lit(f"s{seed}")
        )
        for seed in range(4)
    ]
    frames[2] = frames[2].with_columns(pl.col("temp") + 60 * (pl.int_range(80) > 70))
    text, rows = evaluate("general-forecast", pl.concat(frames), "--id", "site", "--horizon", "3h")
    assert rows.drop_nulls("truth").group_by("id").agg(pl.n_unique("time"))["time"].to_list() == [40] * 4
    worst = text[text.index("worst series") :].splitlines()[1].split()
    own = rows.filter(id="s2")
    assert (worst[2], float(worst[4])) == ("'s2'", pytest.approx((own["value"] - own["truth"]).abs().mean(), rel=1e-3))
    assert "widest bands" in text
    assert "verdict" in text
    assert text.count("smape") == 1


def test_an_imputation_is_scored_on_gaps_like_the_files_own(evaluate):
    frame = generated.weather(600, missing=0).select("time", "temp", "load").filter(pl.int_range(600) % 200 // 30 != 3)
    found, rows = evaluate("general-impute", frame, "--json")
    assert found["scores"]["gaps like the file's own"]["mae"]["model"] < 0.5
    assert rows.filter(question="gaps like the file's own")["channel"].value_counts()["count"].n_unique() == 1

    mask = np.arange(3000)[:, None] % 500 // 30 != [[3, 3]]
    hidden = hide_like_its_own(mask, np.random.default_rng(0))
    assert np.median(measure_gaps(~hidden).length[hidden]) == 30
    assert 0.04 < hidden.sum() / mask.sum() < 0.2


@pytest.mark.parametrize(("options", "task"), [((), "impute"), (("--horizon", "4"), "forecast")])
def test_general_is_the_forecaster_with_a_horizon_and_else_the_imputer(evaluate, options, task):
    found, _ = evaluate("general", generated.weather(120).select("time", "temp"), "--json", *options)
    assert found["model"] == f"general-{task}"
