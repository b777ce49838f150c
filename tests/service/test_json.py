"""The JSON contract, against a real server."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from gapcast.service.schemas import ClassifyAnswer, ForecastAnswer, ImputeAnswer

TEMP = {"model": "weather", "channels": ["temp"]}
WALK = [[float(np.sin(1.1 * step)), float(np.cos(1.1 * step))] for step in range(45)]


def post(http, task, **body):
    response = http.post(f"/{task}", json=body)
    assert response.status_code == 200, response.text
    {"impute": ImputeAnswer, "classify": ClassifyAnswer, "forecast": ForecastAnswer}[task].model_validate(
        response.json(), extra="forbid"
    )
    return response.json()


def test_a_flat_list_gets_flat_answers_with_observed_cells_as_sent(http):
    answer = post(http, "impute", **TEMP, series=[{"id": "007", "values": [20.123456789012, None, 22]}])
    (series,) = answer["series"]
    assert (answer["model"], answer["channels"], series["id"], series["mask"]) == (
        "weather",
        ["temp"],
        "007",
        [1, 0, 1],
    )
    assert series["values"][::2] == series["lower"][::2] == [20.123456789012, 22]
    assert series["lower"][1] < series["values"][1] < series["upper"][1]
    assert "timestamps" not in series


def test_when_a_cell_is_masked_then_its_value_has_no_effect(http):
    masked = post(http, "impute", **TEMP, series=[{"values": [20, 1e300, 22], "mask": [True, 0, 1]}])
    assert masked == post(http, "impute", **TEMP, series=[{"values": [20, None, 22]}])


def test_stamps_may_be_unsorted_uneven_and_repeated_and_keep_their_offset(http):
    stamps = ["2026-05-01T11:02:00+02:00", "2026-05-01T08:00:00+02:00", "2026-05-01T07:58:00+02:00"]
    answer = post(http, "impute", **TEMP, series=[{"values": [25, 20, 22], "timestamps": stamps}], max_gap=1)
    (series,) = answer["series"]
    assert series["timestamps"] == [f"2026-05-01T{hour:02}:00:00+02:00" for hour in (8, 9, 10, 11)]
    assert (series["values"], answer["freq"]) == ([21, None, None, 25], "1h")
    assert (
        "2 readings were averaged with others on the same step. For sales or counts, give --combine sum."
        in answer["notes"]
    )


def test_a_long_series_is_classified_window_by_window(http):
    short, long, dead = post(
        http, "classify", series=[{"values": WALK[:16]}, {"values": WALK}, {"values": [[None, None]]}], imputation=True
    )["series"]
    assert (short["label"], "windows" in short, short["imputation"]["values"]) == ("fast", False, WALK[:16])
    assert sum(short["probabilities"].values()) == pytest.approx(1)
    assert [(each["start"], each["end"]) for each in long["windows"]] == [(0, 19), (5, 24), (15, 34), (25, 44)]
    assert long["probabilities"] == long["windows"][-1]["probabilities"]
    assert long["peak"]["slow"] == max(each["probabilities"]["slow"] for each in long["windows"])
    assert dead["error"]["code"] == "no_observations"


def test_a_forecast_follows_now(http):
    series = [{"values": [5, 6], "timestamps": ["2025-06-02T09:00", "2025-06-02T10:00"]}]
    (answer,) = post(http, "forecast", model="shops", series=series, now="2025-06-03T07:00", horizon=2)["series"]
    assert answer["timestamps"] == ["2025-06-03T08:00:00", "2025-06-03T09:00:00"]
    assert len(answer["values"]) == len(answer["existence"]) == 2


def test_uasa_forecasts_in_the_same_shape_on_the_requests_own_grid(http):
    series = [{"values": [20, None, 22], "timestamps": [10, 15, 20]}]
    answer = post(http, "forecast", model="plain", series=series, imputation=True)
    assert (answer["freq"], answer["series"][0]["timestamps"]) == ("5", [25, 30, 35, 40])
    assert answer["series"][0]["imputation"]["mask"] == [1, 0, 1]


def test_an_answer_does_not_depend_on_who_else_is_asking(http):
    def ask(level):
        return post(http, "impute", **TEMP, series=[{"values": [level, None, level + 1]}])["series"][0]["upper"]

    with ThreadPoolExecutor(16) as pool:
        together = list(pool.map(ask, range(48)))
    np.testing.assert_allclose(together, [ask(level) for level in range(48)], atol=1e-3)


def one(**series):
    return {**TEMP, "series": [{"values": [1, 2], **series}]}


@pytest.mark.parametrize(
    ("task", "body", "status", "detail"),
    [
        ("classify", {"series": [{"values": [[1, 2], [3]]}]}, 422, "series[0].values[1]: expected 2 channels, found 1"),
        ("classify", {"series": [{"values": [1, 2]}]}, 422, "found a flat list"),
        (
            "classify",
            {"series": [{"values": [[1, "2"]]}]},
            422,
            "series[0].values[0][1]: expected a number or null, found '2'",
        ),
        ("impute", one(values=[1, True]), 422, "values[0]: expected true, false or null, as elsewhere"),
        ("impute", one(values=[1, [2]]), 422, "values[1]: expected a number"),
        ("impute", one(values=[1e308]), 422, "expected a number below"),
        ("impute", one(values=[]), 422, "at least one step"),
        ("impute", one(values=[None]), 422, "at least one observed cell"),
        ("impute", one(mask=[1]), 422, "series[0].mask: expected 2 steps"),
        ("impute", one(mask=[1, 2]), 422, "mask[1]: expected 0 or 1, found 2"),
        ("impute", one(id=1.5), 422, "series[0].id"),
        ("impute", one(colour=1), 422, "series[0].colour: unknown field"),
        ("impute", one(timestamps=["2025-01-01", "soon"]), 422, "timestamps[1]: expected an ISO 8601"),
        ("impute", one(timestamps=[1, 2]), 422, "expected dates for a step of 1h, found integers"),
        ("impute", one(timestamps=["0001-01-01", "9999-01-01"]), 413, "look for a stray stamp"),
        ("impute", {**one(timestamps=["2025-01-01", "2025-01-02"]), "freq": "1d"}, 422, "step is 1h"),
        ("impute", {**one(), "passes": 1}, 422, "passes: expected 0, or 2 to 64"),
        ("impute", {**one(), "level": "0.9"}, 422, "level"),
        ("impute", {**one(), "anomalies": True, "passes": 0}, 422, "anomalies: expected 10 passes"),
        ("impute", {**one(), "channels": ["x" * 900]}, 422, "channels[0]: expected one of 'temp'"),
        ("impute", {**one(), "\\" * 9000: 1}, 422, "unknown field"),
        ("impute", {**one(), "model": "../weather"}, 404, "'plain', 'shops', 'walks', 'weather'"),
        ("impute", {"series": [{"values": [1]}]}, 422, "model: expected one of 'plain', 'walks', 'weather'"),
        ("impute", {**one(), "series": []}, 422, "series"),
        ("impute", [], 422, "input"),
        ("forecast", one(), 422, "cannot forecast"),
        ("forecast", {"model": "shops", "series": [{"values": [1]}], "imputation": True}, 422, "does not impute"),
        ("forecast", {"model": "shops", "series": [{"values": [1]}], "now": 4}, 422, "now: needs timestamps"),
        (
            "forecast",
            {"model": "plain", "series": [{"values": [1], "timestamps": [5]}], "now": 4},
            422,
            "at 5 is after 4",
        ),
        ("forecast", {"model": "shops", "series": [{"values": [1]}] * 15_000}, 413, "padding included"),
    ],
)
def test_invalid_content_is_refused_briefly_with_its_place(http, task, body, status, detail):
    response = http.post(f"/{task}", json=body)
    assert (response.status_code, set(response.json())) == (status, {"code", "detail"})
    assert detail in response.json()["detail"]
    assert len(response.content) < 2048


@pytest.mark.parametrize(
    ("content", "kind", "status"),
    [
        (b'{"series": [{"values": [NaN]}]}', "application/json", 400),
        (b"[" * 5000, "application/json", 400),
        (b"\xff", "application/json", 400),
        (b"PAR1 not really", "application/vnd.apache.parquet", 400),
        (b"not really", "application/vnd.apache.arrow.stream", 400),
        (b"<a/>", "text/xml", 415),
    ],
)
def test_an_unreadable_body_is_refused(http, content, kind, status):
    response = http.post("/classify", content=content, headers={"content-type": kind})
    assert (response.status_code, set(response.json())) == (status, {"code", "detail"})
