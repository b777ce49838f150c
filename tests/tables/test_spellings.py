"""One table, written in many ways at once, gets one answer."""

import gzip
import io
import random
from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest

import gapcast
from gapcast.tables.formats import write_frames
from gapcast.tables.media import Format

GENERAL = gapcast.load("general")
HOURS = [hour for hour in range(40) if hour not in (5, 6, 30)]
STAMPS = [datetime(2025, 1, 31, 9) + timedelta(hours=hour) for hour in HOURS]
READINGS = [
    [round(12 + 9 * np.sin(hour / 3), 1), None if hour % 9 == 4 else 1000 + 37.25 * (hour % 11)] for hour in HOURS
]
TIMES = [
    {"time": "%Y-%m-%dT%H:%M:%S"},
    {"Datum": "%d.%m.%Y %H:%M"},
    {"when": "%m/%d/%Y %I:%M %p"},
    {"Date/Time": "%d %m %Y %H:%M"},
    {"Date": "%d %b %Y", "Time": "%H:%M"},
    {"Year": "%Y", "Month": "%m", "Day": "%d", "Hour": "%H"},
    {"year": "%Y", "doy": "%j", "time": "%H:%M:%S"},
    {"MESS_DATUM": "%Y%m%d%H"},
    {"ts": 1},
    {"timestamp": 1000},
]


def spelled(rng):
    """The file's name and its bytes."""
    times, separator = rng.choice(TIMES), rng.choice(",;\t|")
    marks = {44: "", 46: "."} if separator == "," else rng.choice([{44: ",", 46: "."}, {44: ".", 46: ","}])
    missing, sign = rng.choice(["", "NA", "NaN", "***", "-9999", "-999"]), rng.choice(["", "$", "€"])

    def stamp(moment, form):
        return (
            moment.strftime(form) if isinstance(form, str) else str(int(moment.replace(tzinfo=UTC).timestamp()) * form)
        )

    columns = {name: [stamp(each, form) for each in STAMPS] for name, form in times.items()}
    columns["temp"] = [str(temp).translate(marks) for temp, _ in READINGS]
    columns["cost"] = [missing if cost is None else sign + f"{cost:,.2f}".translate(marks) for _, cost in READINGS]
    extras = {"RECORD": list(map(str, HOURS)), "station_id": ["0042"] * len(HOURS), "remark": ["ok"] * len(HOURS)}
    columns |= dict(rng.sample(sorted(extras.items()), rng.randint(0, 3)))
    rows = list(zip(*columns.values(), strict=True))[:: rng.choice([1, -1])]
    units = [[{"temp": "°C", "cost": "USD"}.get(name, "") for name in columns]] * rng.randint(0, 1)
    above = rng.choice([[], [["Mast 4"], []], [["# exported 2025-03-01"], ["# by hand"]]])

    if rng.random() < 0.25:
        format, sink = rng.choice([Format.EXCEL, Format.PARQUET, Format.ARROW_FILE, Format.JSON_LINES]), io.BytesIO()
        write_frames([pl.DataFrame(rows, list(columns), orient="row")], sink, format)
        return "table", sink.getvalue()
    form, end = rng.choice(["{}", '"{}"']), rng.choice(["\n", "\r\n"])
    rows = [*above, *([form.format(cell) for cell in row] for row in [list(columns), *units, *rows])]
    content = "".join(separator.join(row) + end for row in rows).encode(rng.choice(["utf-8", "utf-8-sig", "utf-16"]))
    return rng.choice([("table.csv", content), ("table.dat", content), ("table.csv.gz", gzip.compress(content))])


@pytest.fixture(scope="module")
def expected():
    frame = pl.DataFrame(READINGS, ["temp", "cost"], orient="row").with_columns(time=pl.Series(STAMPS))
    return GENERAL.impute(frame, passes=0).values.select("temp", "cost")


@pytest.mark.parametrize("seed", range(40))
def test_every_spelling_of_a_table_gets_the_same_answer(seed, expected, tmp_path):
    name, content = spelled(random.Random(seed))
    (tmp_path / name).write_bytes(content)
    result = GENERAL.impute(tmp_path / name, passes=0)
    assert result.channels == ["temp", "cost"]
    assert result.values.select("temp", "cost").equals(expected)
