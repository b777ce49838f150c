"""HTTP, the command line and Python give the same table."""

import gzip
import io
import json

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import gapcast
from gapcast.tables.formats import write_frames
from gapcast.tables.media import Format
from tests import generated
from tests.serving import gapcast_command

CASES = {
    "impute": ("weather", generated.weather(120, seed=7).sample(fraction=0.9, shuffle=True, seed=0)),
    "classify": ("walks", generated.walks(9, seed=7)),
    "forecast": ("shops", generated.shops(20, seed=7)),
}


def encode(frame, format):
    sink = io.BytesIO()
    write_frames([frame], sink, format)
    return sink.getvalue()


def decode(content, format, like):
    if format is Format.CSV:
        return pl.read_csv(content, schema=like.schema)
    return pl.read_parquet(content) if format is Format.PARQUET else pl.read_ipc(content)


@pytest.mark.parametrize(
    ("format", "suffix"), [(Format.CSV, "csv"), (Format.PARQUET, "parquet"), (Format.ARROW_FILE, "arrow")]
)
@pytest.mark.parametrize("task", CASES)
def test_every_interface_and_format_gives_the_same_table(bundles, http, tmp_path, task, format, suffix):
    name, frame = CASES[task]
    expected = getattr(gapcast.load(bundles / name), task)(frame)
    data, out = tmp_path / f"data.{suffix}", tmp_path / f"out.{suffix}"
    data.write_bytes(encode(frame, format))
    done = gapcast_command(task, bundles / name, data, "--out", out)
    response = http.post(
        f"/{task}", params={"model": name}, content=data.read_bytes(), headers={"content-type": format.value}
    )
    assert done.returncode == 0, done.stderr
    assert json.loads(response.headers["gapcast-notes"]) == expected.notes
    assert done.stderr.splitlines() == [f"note: {note}" for note in expected.notes]
    with gapcast.Client(str(http.base_url)) as client:
        remote = getattr(client.model(name), task)(data).to_frame()
    for found in (
        remote,
        *(decode(each, format, expected.to_frame()) for each in (out.read_bytes(), response.content)),
    ):
        assert_frame_equal(found, expected.to_frame(), abs_tol=1e-3)


def test_accept_chooses_the_answers_type(http):
    csv = "time,temp\n2025-01-01T00:00:00Z,20.0\n2025-01-01T02:00:00Z,22.0\n"
    headers = {"content-type": "text/csv; charset=utf-8", "accept": "text/csv;q=0.5, application/json"}
    (series,) = http.post("/impute?model=weather", content=csv, headers=headers).json()["series"]
    body = {
        "model": "weather",
        "channels": ["temp"],
        "series": [{"values": [20, None, 22], "timestamps": series["timestamps"]}],
    }
    table = pl.read_csv(http.post("/impute", json=body, headers={"accept": "text/csv"}).content)
    assert table.select("time", "temp").rows() == [
        (stamp, cell) for stamp, (cell,) in zip(series["timestamps"], series["values"], strict=True)
    ]


@pytest.mark.parametrize("parameter", ["labels=/etc/hostname", "colour=red", "passes=many"])
def test_a_query_string_takes_only_the_contracts_fields(http, parameter):
    response = http.post(
        f"/impute?model=weather&{parameter}", content="temp\n1\n", headers={"content-type": "text/csv"}
    )
    assert (response.status_code, response.json()["detail"].split(":")[0]) == (422, parameter.split("=")[0])


def test_without_out_csv_goes_to_standard_output(bundles, tmp_path):
    (tmp_path / "data.csv").write_text("temp\n20\nNA\n22\n")
    lines = gapcast_command("impute", bundles / "weather", tmp_path / "data.csv").stdout.splitlines()
    assert lines[:2] == ["temp,temp_observed,temp_uncertainty,temp_lower,temp_upper", "20.0,true,0.0,20.0,20.0"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["absent.csv"], "absent.csv: No such file"),
        (["data.csv"], "row 3, column 'temp'"),
        (["data.csv", "--out", "kept.csv"], "row 3, column 'temp'"),
        (["data.csv", "--out", "data.csv"], "is an input file"),
        (["data.csv", "--out", "out.doc"], "expected a file ending in"),
        (["data.csv", "--level", "2"], "level"),
    ],
)
def test_a_mistake_is_one_line_and_status_2_and_loses_nothing(bundles, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    files = {"data.csv": "temp\n20\nwarm\n22\n", "kept.csv": "earlier"}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    done = gapcast_command("impute", bundles / "weather", *arguments)
    assert (done.returncode, done.stdout, len(done.stderr.splitlines())) == (2, "", 1)
    assert message in done.stderr
    assert {each.name: each.read_text() for each in tmp_path.iterdir()} == files


def test_an_export_with_series_of_two_steps_gets_one_answer_from_the_server_the_client_and_python(shipped, tmp_path):
    hours = [f"2025;1;1;{hour};a;{hour},5" for hour in (0, 1, 2, 4, 5)]
    halves = [f"2024;{month};{day};0;b;{-9999 if month == day else day},0" for month in (1, 2, 3) for day in (1, 16)]
    content = gzip.compress("\n".join(["Mast 4", "year;month;day;hour;site;v", *hours, *halves]).encode())
    (tmp_path / "in.csv.gz").write_bytes(content)
    expected = gapcast.load("general").impute(tmp_path / "in.csv.gz", id="site").to_frame()
    assert expected.filter(~pl.col("v_observed")).select("site", "day", "hour").rows() == [("a", 1, 3), ("b", 1, 0)]

    def post(parameters="", **headers):
        return shipped.post(
            f"/impute?id=site{parameters}", content=content, headers={"content-type": "application/gzip", **headers}
        )

    remote = gapcast.Client(str(shipped.base_url)).model("general").impute(tmp_path / "in.csv.gz", id="site")
    for found in (remote.to_frame(), pl.read_csv(post().content)):
        assert_frame_equal(found, expected, abs_tol=1e-3)
    assert [each["freq"] for each in post(accept="application/json").json()["series"]] == ["1h", "1sm"]
    assert post("&like_input=true").text.splitlines()[:5] == ["Mast 4", "year;month;day;hour;site;v", *hours[:3]]


def test_json_readings_that_share_a_step_can_be_added(shipped):
    body = {"series": [{"values": [1, 2, 3], "timestamps": [0, 1, 1]}], "combine": "sum"}
    assert shipped.post("/impute", json=body).json()["series"][0]["values"] == [1, 5]
