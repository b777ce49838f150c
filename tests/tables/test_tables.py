"""Files as people save them, read into series."""

import io
from datetime import datetime

import numpy as np
import polars as pl
import pytest

from gapcast.errors import GapcastError, InputError, TooLargeError
from gapcast.series.stamps import spell_stamps
from gapcast.tables.formats import write_frames
from gapcast.tables.media import Format
from tests.tables.reading import read

CLEAN = "time,tempé,load\n2025-01-13 22:00:00,1.5,1200\n2025-01-13 23:00:00,,1300.25\n2025-01-14 01:00:00,-2.25,1400\n"
VALUES = [[1.5, 1200], [np.nan, 1300.25], [np.nan, np.nan], [-2.25, 1400]]


def dated(form):
    stamps = [datetime(2025, 1, 13, 22), datetime(2025, 1, 13, 23), datetime(2025, 1, 14, 1)]
    text = CLEAN
    for stamp in stamps:
        text = text.replace(str(stamp), stamp.strftime(form))
    return text


SAVED = {
    "clean": CLEAN,
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "thousands": CLEAN.replace(",", ";").replace(".", ",").replace("1200", "1.200").replace("1300", "1.300"),
    "quoted thousands": CLEAN.replace("1200", '"1,200"'),
    "tabs": CLEAN.replace(",", "\t"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "windows-1252": CLEAN.encode("cp1252"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "title": "Site 4, exported 2025-02-01\n\n" + CLEAN,
    "padded title": "Site 4,,\n,,\n" + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n\n,,\n"),
    "trailing empty columns": CLEAN.replace("\n", ",,\n"),
    "spaces": CLEAN.replace(",", " , "),
    "missing words": CLEAN.replace(",,", ",N/A,"),
    "rows out of order": "\n".join([CLEAN.splitlines()[0], *CLEAN.splitlines()[:0:-1]]),
    "pandas index": "".join(f"{index - 1 if index else ''},{line}\n" for index, line in enumerate(CLEAN.splitlines())),
    "day first": dated("%d/%m/%Y %H:%M"),
    "month first": dated("%m/%d/%y %I:%M %p"),
    "dots": dated("%d.%m.%Y %H:%M:%S"),
    "month names": dated("%d %b %Y %H:%M"),
    "date and time apart": dated("%d/%m/%Y,%H.%M.%S").replace("time,", "Date,Time,"),
}


@pytest.mark.parametrize("content", SAVED.values(), ids=SAVED)
def test_a_file_reads_the_same_however_it_was_saved(content):
    dataset = read(content).dataset
    (series,) = dataset.series
    assert (dataset.channels, dataset.grid.freq) == (["tempé", "load"], "1h")
    assert spell_stamps(series.timeline.stamps(np.arange(1))) == ["2025-01-13T22:00:00"]
    np.testing.assert_array_equal(series.values, VALUES)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("t,a\n01/02/2025,1\n02/02/2025,2\n", r"row 2, column 't': day and month .* --time-format %d/%m/%Y"),
        ("from,to,a\n2025-01-01,2025-01-02,1\n", r"'from', 'to' all hold dates; .* --time"),
        ("t,s,a\n2025-01-01,x,1\n2025-01-01,y,2\n2025-01-02,x,3\n2025-01-02,y,4\n", r"--id; likely columns: 's'"),
        ("Title\n\na,b\n1,2\n\n3,err\n4,5\n", r"row 6, column 'b': expected a number, found 'err'.* --missing"),
        ("a;b\n1,234;1\n2,500;2\n", r"row 2, column 'a': '1,234' may be .* --decimal"),
        ("t,a\n2025-01-01,1\n2025-02-30,2\n2025-03-01,3\n", r"row 3, column 't': expected a date"),
        ("t,a\n2025-01-01,1\n,2\n", r"row 3, column 't': expected a stamp, found nothing"),
        ("t,a\n2025-01-01 00:00Z,1\n2025-01-01 01:00,2\n", r"row 3, .* UTC offset on every stamp"),
        ("a,b\n1,2\n3,inf\n", r"row 3, column 'b': expected a finite number"),
        ("a,b\n1,2\n3,4,5\n6,7\n", r"row 3, .* expected 2 cells"),
        ("a,a\n1,2\n", r"two columns are named 'a'"),
        ("a,b\n", r"no rows"),
        ("", r"empty"),
        ("a,b\nx,y\n", r"expected a column of numbers"),
        (b"\x89PNG\0\0\0\x81\x8d", r"not text"),
    ],
)
def test_what_is_ambiguous_or_wrong_is_refused_with_its_place(content, message):
    with pytest.raises(GapcastError, match=message):
        read(content)


def test_each_refusal_has_an_option_that_settles_it():
    assert read("t,a\n01/02/2025 10:00,1\n02/02/2025 10:00,2\n", time_format="%d/%m/%Y").dataset.grid.freq == "1d"
    assert read("a;b\n1,234;1\n", decimal=",").dataset.series[0].values[0, 0] == 1.234
    assert np.isnan(read("a,b\n1,2\n3,err\n", missing="err").dataset.series[0].values[1, 1])
    repeats = "t,s,a\n2025-01-01,x,1\n2025-01-01,y,2\n2025-01-02,x,3\n2025-01-02,y,4\n"
    assert read(repeats, id="").dataset.series[0].values[:, 0].tolist() == [1.5, 3.5]


def test_a_missing_mark_can_be_for_one_column():
    (series,) = read("a,b\n0,0\n-200.0,1\n", missing="-200,B=0").dataset.series
    np.testing.assert_array_equal(series.values, [[0, np.nan], [np.nan, 1]])


def test_integer_and_boolean_columns_are_channels_and_text_is_noted():
    table = read("n,open,remark\n1,TRUE,hi\n2,false,\n")
    assert table.dataset.series[0].values.tolist() == [[1, 1], [2, 0]]
    assert table.notes == ["These columns are not used by the model: 'remark'."]


def test_ids_stay_text_and_series_may_differ_in_length():
    series = read("id,a\n10,1\n007,2\n7,3\n007,4\n", id="id").dataset.series
    assert [(each.id, len(each)) for each in series] == [("007", 2), ("7", 1), ("10", 1)]


def test_a_date_and_an_hour_make_a_stamp_and_so_do_eight_digits():
    assert read("d,h,a\n2025-01-01,24,1\n2025-01-02,1,2\n", time="d,h").dataset.grid.freq == "1h"
    assert len(read("d,a\n20250130,1\n20250131,1\n20250201,2\n", time="d").dataset.series[0]) == 3


def test_long_form_takes_labels_and_static_channels_from_a_second_file():
    long = "stay,minute,what,value\n1,0,HR,80\n1,0,HR,90\n1,118,Temp,37\n2,61,HR,0\n2,61,Temp,36\n3,0,HR,1\n"
    options = {"id": "stay", "time": "minute", "variable": "what", "value": "value", "freq": 60, "missing": "hr=0"}
    table = read(long, "Stay,Age,died\n2,50,no\n1,70,yes\n", label="died", static="age", **options)
    first, second, third = table.dataset.series
    assert (table.dataset.channels, table.dataset.classes) == (["HR", "Temp", "Age"], ["no", "yes"])
    np.testing.assert_array_equal(first.values, [[85, np.nan, 70], [np.nan, np.nan, 70], [np.nan, 37, 70]])
    np.testing.assert_array_equal(second.values, [[np.nan, 36, 50]])
    assert [each.labels.tolist() for each in (first, second, third)] == [[-1, -1, 1], [0], [-1]]
    assert "1 series was left out for lack of a label." in table.notes


def test_two_stamps_a_century_apart_are_refused_before_the_grid_is_built():
    with pytest.raises(TooLargeError, match=r"1925-01-01.*2025-01-01.*steps of 1s"):
        read("t,a\n1925-01-01 00:00:00,1\n2025-01-01 00:00:00,2\n", freq="1s")


def test_a_column_that_an_option_names_must_exist():
    with pytest.raises(InputError, match=r"--id: expected one of the columns 'a', found 'b'"):
        read("a\n1\n", id="b")


def test_text_that_a_spreadsheet_would_run_stays_text():
    sink = io.BytesIO()
    frame = pl.DataFrame({"=name": ["=1+1", "@SUM(A1)", "-2.5", "+cmd|x", "plain"], "n": [-1.0] * 5})
    write_frames([frame], sink, Format.CSV)
    assert [line.split(",")[0] for line in sink.getvalue().decode().splitlines()] == [
        "'=name", "'=1+1", "'@SUM(A1)", "-2.5", "'+cmd|x", "plain",
    ]  # fmt: skip
