"""Prices, promotions, opening days and holidays, through every interface."""

import io
from datetime import date, timedelta

import holidays
import numpy as np
import polars as pl
import pytest
from typer.testing import CliRunner

import gapcast
from gapcast.cli import app
from gapcast.errors import InputError
from tests import generated

GENERAL = gapcast.load("general")
AHEAD = 8


SALES = generated.sales()
IS_AHEAD = SALES["week"] > SALES["week"].max() - timedelta(7 * AHEAD)
PLANNED = SALES.drop("expected").with_columns(SALES["units"].set(IS_AHEAD, None))
EXPECTED = SALES["expected"].filter(IS_AHEAD).to_numpy()
NAMED = {"id": "store", "known": "price,promo"}


def planned(model=GENERAL, **options):
    return model.forecast(PLANNED, **NAMED, **options).to_frame()


def test_planned_prices_and_promotions_guide_a_forecast_for_as_long_as_they_reach():
    answer = planned()
    assert answer.columns[:7] == [
        "store",
        "week",
        "units",
        "units_lower",
        "units_upper",
        "units_existence",
        "units_mean",
    ]
    assert answer["week"].equals(SALES["week"].filter(IS_AHEAD))
    assert answer["units"].to_numpy() == pytest.approx(EXPECTED, rel=0.06)
    assert ((answer["units_upper"] - answer["units_lower"]) / answer["units"]).is_between(0.08, 0.3).all()
    assert answer["units_existence"].min() > 0.9


def test_the_plan_may_be_a_second_table_in_any_order_and_any_spelling(tmp_path):
    past, plan = PLANNED.filter(~IS_AHEAD), PLANNED.filter(IS_AHEAD).drop("units").reverse()
    past.write_csv(tmp_path / "past.csv")
    plan.rename(str.upper).with_columns(pl.col("PROMO").str.to_titlecase()).write_csv(
        tmp_path / "plan.csv", separator=";"
    )
    files = [str(tmp_path / "past.csv"), "--future", str(tmp_path / "plan.csv"), "--out", str(tmp_path / "out.csv")]
    CliRunner().invoke(
        app, ["forecast", "general", *files, "--id", "store", "--known", "price,promo"], catch_exceptions=False
    )
    np.testing.assert_allclose(pl.read_csv(tmp_path / "out.csv")["units"], planned()["units"], rtol=1e-5)


def test_a_plan_without_ids_holds_for_every_series_and_one_without_stamps_is_taken_in_order():
    plan = pl.DataFrame({"price": [2.0, 3.0], "promo": ["none", "flyer"]})
    answer = GENERAL.forecast(PLANNED.filter(~IS_AHEAD), future=plan, **NAMED).to_frame()
    assert answer["units"].to_numpy() == pytest.approx([225, 160, 450, 320], rel=0.06)


def test_json_a_csv_body_the_client_and_arrays_agree_with_a_frame(shipped):
    expected, stores = planned(quantiles=[0.1]), PLANNED.partition_by("store")
    series = [
        {
            "values": each["units"][:-AHEAD].reverse().to_list(),
            "timestamps": each["week"][:-AHEAD].reverse().cast(pl.String).to_list(),
            "known": {name: [*each[name][:-AHEAD].reverse(), *each[name][-AHEAD:]] for name in ("price", "promo")},
        }
        for each in stores
    ]
    answered = shipped.post("/forecast", json={"model": "general", "series": series, "quantiles": [0.1]}).json()[
        "series"
    ]
    np.testing.assert_allclose(
        np.ravel([each["quantiles"]["0.1"] for each in answered]), expected["units_q0.1"], rtol=1e-5
    )

    parameters = {"model": "general", "quantiles": "0.1", **NAMED}
    body = shipped.post(
        "/forecast", params=parameters, content=PLANNED.write_csv(), headers={"Content-Type": "text/csv"}
    )
    remote = planned(gapcast.Client(str(shipped.base_url)).model("general"), quantiles=[0.1])
    for found in (pl.read_csv(io.BytesIO(body.content)), remote):
        np.testing.assert_allclose(found.drop("store", "week"), expected.drop("store", "week"), rtol=1e-4)

    history = [each["units"][:-AHEAD].to_numpy() for each in stores]
    known = {name: [each[name].to_numpy() for each in stores] for name in ("price", "promo")}
    here, there = (
        each.forecast(history, known=known)
        for each in (GENERAL, gapcast.Client(str(shipped.base_url)).model("general"))
    )
    assert np.ravel(here.values) == pytest.approx(EXPECTED, rel=0.06)
    np.testing.assert_allclose(there.mean, here.mean, rtol=1e-4)


def test_they_guide_an_imputation_and_come_back_as_they_were():
    is_lost = np.arange(len(SALES)) % 7 == 3
    shown = SALES.drop("expected").with_columns(SALES["units"].set(pl.Series(is_lost), None))
    answer = GENERAL.impute(shown, anomalies=True, **NAMED).to_frame()
    assert answer["units"].filter(is_lost).to_numpy() == pytest.approx(SALES["expected"].filter(is_lost), rel=0.08)
    assert answer.select("price", "promo").equals(SALES.select("price", "promo"))
    assert answer["units"].filter(~is_lost).equals(SALES["units"].filter(~is_lost))
    assert answer["units_fault"].count() <= 2


def test_a_temperature_acts_through_its_bend_across_gaps():
    rng, steps = np.random.default_rng(0), np.arange(24 * 60)
    temperature = (
        18
        + 4 * np.sin(steps * np.pi / 12)
        + np.convolve(rng.normal(size=len(steps) + 47), np.hanning(48), "valid") * 1.5
    )
    load = 100 + 10 * np.sin(steps * np.pi / 12 + 1) + 4 * np.abs(temperature - 18)
    readings = np.where(rng.random(len(steps)) < 0.2, np.nan, load + rng.normal(0, 1, len(steps)))[:-48]
    told, untold = (GENERAL.forecast(readings, horizon=48, known=each).values for each in ({"t": temperature}, {}))
    assert np.abs(told - load[-48:]).mean() < min(1.5, 0.25 * np.abs(untold - load[-48:]).mean())


def test_months_of_hours_also_teach_what_an_input_does_to_later_hours():
    """The afternoon's heat sets the evening's load, which no term of the same hour can tell."""
    rng, days = np.random.default_rng(0), 200
    heat = np.repeat(rng.normal(size=(6, days * 4)), 6, axis=1)
    load = 50 + 3 * heat + rng.normal(0, 0.5, heat.shape)
    load.reshape(6, days, 24)[..., :6] += 4 * heat.reshape(6, days, 24)[..., 12:18]
    hours = np.datetime64("2025-01-01T00", "us") + np.arange(days * 24) * np.timedelta64(1, "h")
    shown = np.where((rng.random(load.shape) < 0.05) | (np.arange(days * 24) >= days * 24 - 24), np.nan, load)
    frame = pl.DataFrame({"id": np.repeat(range(6), days * 24), "t": np.tile(hours, 6)})
    frame = frame.with_columns(load=shown.ravel(), heat=heat.ravel())
    answer = GENERAL.forecast(frame, id="id", known="heat", now=str(hours[-25])).to_frame()
    value, lower, upper = (answer[name].to_numpy().reshape(6, 24) for name in ("load", "load_lower", "load_upper"))
    truth, unforeseen = load[:, -24:], np.abs(4 * heat[:, -12:-6]).mean()
    assert np.abs(value - truth)[:, :6].mean() < 0.6 * unforeseen
    assert np.mean((lower <= truth) & (truth <= upper)) > 0.85
    assert (upper - lower)[:, 6:].mean() < 8


def test_an_input_that_explains_nothing_does_no_harm():
    rng = np.random.default_rng(0)
    history, truth = np.split(100 + rng.normal(size=(60, 70, 1)).cumsum(axis=1), [60], axis=1)
    noise = {name: rng.normal(size=(60, 70)) for name in "abc"}
    told, untold = (GENERAL.forecast(history, horizon=10, known=each).values for each in (noise, {}))
    assert np.abs(told - truth).mean() < 1.02 * np.abs(untold - truth).mean()


def test_a_closed_shop_sells_nothing_and_its_closed_days_do_not_lower_the_others():
    rng = np.random.default_rng(0)
    is_open = rng.random(214) > 0.15
    is_open[[199, 203]] = False
    result = GENERAL.forecast((rng.poisson(200, 214) * is_open)[:200], known={"open": is_open})
    assert (np.array([result.values, result.upper, result.mean])[:, ~is_open[200:]] == 0).all()
    assert result.values[is_open[200:]] == pytest.approx(200, rel=0.04)


def test_a_public_calendar_foresees_a_holiday_that_moves():
    days = [date(2023, 1, 1) + timedelta(each) for each in range(850)]
    is_off = np.array([each.weekday() > 4 or each in holidays.country_holidays("DE") for each in days])
    riders = np.where(is_off, 400, 1000) * np.exp(np.random.default_rng(0).normal(0, 0.03, 850))
    easter = slice(830, 850)
    values = GENERAL.forecast(pl.DataFrame({"day": days, "riders": riders})[:830], horizon=20, holidays="de").values
    assert values["riders"].to_numpy() == pytest.approx(np.where(is_off, 400, 1000)[easter], rel=0.1)


def test_a_bundle_remembers_its_known_inputs_and_refuses_a_request_without_one(tmp_path):
    brief = {"config": {"fit": {"steps": 20}}, "quiet": True, "horizon": AHEAD, "model": "timeflies"}
    model = gapcast.train("forecast", PLANNED, out=tmp_path / "model", holidays="US-CA", **NAMED, **brief)
    assert (model.card.channels, model.card.known, model.card.holidays) == (["units"], ["price", "promo"], "US-CA")
    assert model.forecast(PLANNED).values["units"].to_numpy() == pytest.approx(EXPECTED, rel=0.1)
    with pytest.raises(InputError, match="trained with 'promo', which series 'a' lacks"):
        model.forecast(PLANNED.drop("promo"))


def test_without_the_option_a_plan_gets_a_note_that_names_it():
    assert any("--known" in note for note in GENERAL.forecast(PLANNED, id="store").notes)
    assert not any("--known" in note for note in GENERAL.forecast(generated.weather(200, missing=0)).notes)


def test_a_promotion_that_has_never_run_gets_a_note():
    result = GENERAL.forecast(np.arange(30.0) % 5, known={"promo": [0] * 31 + [1]})
    assert "has not had it before: 'promo'" in result.notes[-1]


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (PLANNED, {**NAMED, "horizon": AHEAD + 1}, "'price' of series 'a' covers 8 steps ahead"),
        (PLANNED.filter(~IS_AHEAD), NAMED, "covers no step ahead"),
        (PLANNED, {"id": "store", "known": "cost"}, "--known: expected one of the columns"),
        (PLANNED, {"id": "store", "future": PLANNED}, "needs --known"),
        (PLANNED, {**NAMED, "future": PLANNED.drop("promo")}, "--future: --known: expected one of the columns"),
        (PLANNED, {**NAMED, "holidays": "Narnia"}, "holidays: expected a country such as DE"),
        (np.arange(9.0), {"holidays": "DE"}, "holidays: needs dates"),
        (np.arange(9.0), {"known": {"a": [1, 2]}}, "expected an entry for each step"),
        (np.arange(2.0), {"known": {"a": [1, "x", 2]}}, r"\[1\]: expected a finite number"),
    ],
)
def test_what_does_not_fit_is_refused_by_name(data, options, message):
    with pytest.raises(InputError, match=message):
        GENERAL.forecast(data, **options)
