import json
import re

import numpy as np
import polars as pl
import pytest

import gapcast
from tests import generated
from tests.serving import running

SALES = generated.sales().drop("expected")


def ask(http, frame, task="impute", **parameters):
    body = frame if isinstance(frame, str) else frame.write_csv()
    return http.post("/playground/series", params={"task": task, "file": "in.csv", **parameters}, content=body)


def roles(reply):
    return {column["name"]: column["role"] for column in reply["table"]["columns"]}


def test_one_series_gets_the_answer_that_it_has_in_the_whole_file(shipped):
    is_planned = pl.int_range(pl.len()).over("store") >= 112
    frame = SALES.with_columns(units=pl.when(~is_planned).then("units"), remark=pl.lit("x")).head(-3)
    reply = ask(shipped, frame, "forecast", id="store", known="price,promo", series="a").json()
    whole = gapcast.load("general").forecast(frame, id="store", known="price,promo").values.filter(store="a")
    np.testing.assert_allclose(np.ravel(reply["answer"]["series"][0]["values"]), whole["units"], rtol=1e-5)
    known = {"price": "known", "promo": "known"}
    assert roles(reply) == {"store": "id", "week": "time", "units": "channels", **known, "remark": "ignored"}


def test_hidden_readings_are_filled_as_gaps_and_scored(shipped):
    frame = generated.weather(200, missing=0).select("time", "temp")
    stretches = [
        {"channel": "temp", "start": "2025-06-03T00:00:00", "end": "2025-06-03T05:00:00"},
        {"channel": "temp", "start": 100, "end": 110},
        {"channel": "absent", "start": "2025-06-04", "end": "2025-06-05"},
    ]
    (score,) = ask(shipped, frame, hide=json.dumps(stretches)).json()["hidden"]
    holed = frame.with_columns(temp=pl.when(~pl.int_range(200).is_between(24, 29)).then("temp"))
    filled, truth = gapcast.load("general").impute(holed).to_frame()[24:30], frame["temp"][24:30]
    assert score == {
        "steps": [24, 25, 26, 27, 28, 29],
        "inside": ((filled["temp_lower"] <= truth) & (truth <= filled["temp_upper"])).sum(),
        "error": pytest.approx((filled["temp"] - truth).abs().mean(), rel=1e-4),
    }


def test_a_refused_table_still_shows_its_rows_and_the_roles_that_are_known(shipped):
    response = ask(shipped, generated.shops(7).with_columns(shop="s" + pl.col("shop")))
    assert (response.status_code, response.json()["code"]) == (422, "repeated_stamps")
    assert roles(response.json()) == {"shop": "ignored", "time": "time", "sales": "channels"}
    assert response.json()["table"]["columns"][0]["cells"] == ["s007"] * 5


def test_a_series_without_readings_is_refused_beside_the_list_of_the_others(shipped):
    frame = "site,step,v\na,0,\na,1,\nb,0,1\nb,1,\nb,2,3\n"
    assert ask(shipped, frame, id="site").json()["table"]["shown"] == 1
    refused = ask(shipped, frame, id="site", series="a").json()
    assert (refused["code"], refused["table"]["ids"], refused["table"]["missing"]) == (
        "no_observations",
        ["a", "b"],
        [2, 1],
    )


@pytest.mark.parametrize(
    ("parameters", "status"),
    [
        ({"hide": "["}, 422),
        ({"hide": "[1]"}, 422),
        ({"task": "x"}, 422),
        ({"file": "a.pdf"}, 415),
        ({"model": "x"}, 404),
    ],
)
def test_a_bad_parameter_is_refused(shipped, parameters, status):
    assert ask(shipped, "v\n1\n2\n", **parameters).status_code == status


def test_the_routes_are_under_the_key_and_the_limits():
    with running(GAPCAST_API_KEY="sesame", GAPCAST_MAX_CELLS="5000", GAPCAST_MAX_BODY_BYTES="100000") as http:
        assert ask(http, "v\n1\n").status_code == http.get("/playground/example?model=gait").status_code == 401
        http.headers["Authorization"] = "Bearer sesame"
        assert [ask(http, "v\n" + "1\n" * rows).status_code for rows in (10, 6000, 60_000)] == [200, 413, 413]
        reply = ask(http, http.get("/playground/example?model=gait").text, "classify").json()["answer"]
        assert "explanation" not in reply["series"][0]
        assert "too long for this server to explain" in reply["notes"][0]


def test_notes_are_whole_sentences(shipped):
    rows = "".join(f"{day},{day:02}.01.2025,{-9999 if day == 3 else day % 4},7,x\n" for day in range(1, 12))
    notes = ask(shipped, f"Exported\n\nindex,date,a,b,remark\n,,mm,mm,\n{rows}Total,,9,9,\n").json()["answer"]["notes"]
    assert len(notes) >= 7
    assert [note for note in notes if not re.fullmatch(r"[A-Z\d].* (is|are|was|were|has) .*\.", note)] == []
