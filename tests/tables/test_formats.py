import gzip
import io
import zipfile
from datetime import datetime

import pandas as pd
import polars as pl
import pytest
import xlsxwriter
from polars.testing import assert_frame_equal

import gapcast
from gapcast.errors import GapcastError, TooLargeError
from gapcast.tables.formats import read_sheet, write_frames
from gapcast.tables.media import Format
from tests.tables.reading import column, read, stamps


def workbook(**sheets):
    sink = io.BytesIO()
    with xlsxwriter.Workbook(sink, {"default_date_format": "dd/mm/yyyy"}) as book:
        for name, cells in sheets.items():
            sheet = book.add_worksheet(name)
            for row, values in cells.items():
                sheet.write_row(row, 1, values)
    return sink.getvalue()


def zipped(**files):
    sink = io.BytesIO()
    with zipfile.ZipFile(sink, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name.replace("_", "."), content)
    return sink.getvalue()


def test_a_workbooks_sheet_is_read_below_its_title_and_to_the_last_digit():
    rows = {1: ["Report"], 3: ["day", "v"], 4: [datetime(2025, 1, 2), 1.234], 5: [datetime(2025, 1, 3), 1.5e-12]}
    content = workbook(notes={0: ["Read me"], 1: ["Nothing here"]}, data=rows, bad=rows | {6: [rows[5][0], "x"]})
    table = read(content, sheet="Data")
    assert (column(table), stamps(table)) == ([1.234, 1.5e-12], ["2025-01-02", "2025-01-03"])
    for sheet, message in ((None, "--sheet"), ("other", "expected one of 'notes'"), ("bad", "row 7, column 'v'")):
        with pytest.raises(GapcastError, match=message):
            read(content, sheet=sheet)


def test_text_in_a_written_workbook_is_no_formula():
    sink = io.BytesIO()
    write_frames([pl.DataFrame({"=a": ["=1+1", "{=1+1}"], "v": [1.0, None]})], sink, Format.EXCEL)
    assert b"<f" not in zipfile.ZipFile(sink).read("xl/worksheets/sheet1.xml")
    assert read_sheet(sink.getvalue(), Format.EXCEL).frame["=a"].to_list() == ["=1+1", "{=1+1}"]


def test_the_encoding_is_guessed_and_can_be_given():
    content = "site,Temp °C\nМосква,1\n"
    assert read(content.replace("Москва", "Malmö").encode("cp1252")).dataset.channels == ["Temp °C"]
    assert read(content.encode("cp866"), encoding="cp866", id="site").dataset.series[0].id == "Москва"
    with pytest.raises(GapcastError, match="--encoding"):
        read(content, encoding="klingon")


@pytest.mark.parametrize(
    ("index", "first"),
    [
        (pd.date_range("2025-01-06", periods=3, freq="h", tz="+05:30"), "2025-01-06T00:00:00+05:30"),
        *((pd.period_range("2024-01-01", periods=3, freq=freq), "2024-01-01") for freq in "hDWMQY"),
    ],
)
def test_pandas_periods_and_half_hour_zones_are_read_from_parquet(index, first):
    table = read(pd.DataFrame({"v": [1.0, 2, 4]}, index.rename("t")).to_parquet())
    assert (column(table), stamps(table)[0]) == ([1, 2, 4], first)


def test_a_folder_of_parquet_files_is_one_table_with_its_partitions_as_columns(tmp_path):
    for site, values in (("007", [1, 2]), ("b", [3.5, 4])):
        (tmp_path / f"site={site}").mkdir()
        pl.DataFrame({"v": values}).write_parquet(tmp_path / f"site={site}" / "0.parquet")
    (tmp_path / "_SUCCESS").touch()
    rows = gapcast.load("general").impute(tmp_path, id="site").values.rows()
    assert rows == [(1, "007"), (2, "007"), (3.5, "b"), (4, "b")]


def test_a_zip_file_holds_one_table():
    assert column(read(zipped(README_txt="About", a_csv="v\n1\n"))) == [1]
    with pytest.raises(GapcastError, match=r"found 'a\.csv', 'b\.csv'"):
        read(zipped(a_csv="v\n1\n", b_csv="v\n2\n"))


@pytest.mark.parametrize(
    ("format", "content"),
    [
        (Format.GZIP, lambda: gzip.compress(b"1\n" * 1_000_000)),
        (Format.ZIP, lambda: zipped(a_csv=b"1\n" * 1_000_000)),
        (Format.EXCEL, lambda: workbook(a={0: [1], 1_000_000: [1] * 100})),
        (Format.JSON_LINES, lambda: "".join(f'{{"c{each}": 1}}\n' for each in range(2000)).encode()),
    ],
)
def test_a_file_that_expands_past_the_limits_is_refused(format, content):
    with pytest.raises(TooLargeError):
        read_sheet(content(), format, 100_000, most_bytes=100_000)


@pytest.mark.parametrize("format", [each for each in Format if not each.is_text])
def test_a_damaged_file_is_unreadable(format):
    with pytest.raises(GapcastError, match="the table is not") as error:
        read_sheet(b"PK\x03\x04 and no more", format, 1000)
    assert error.value.status == 400


@pytest.mark.parametrize("options", [{}, {"variable": "name", "value": "v"}])
@pytest.mark.parametrize("task", ["impute", "forecast"])
def test_a_large_parquet_file_gets_the_answer_that_its_frame_gets(task, options, tmp_path, monkeypatch):
    monkeypatch.setattr("gapcast.tables.large_parquet.FEWEST_ROWS", 1)
    monkeypatch.setattr("gapcast.tables.large_parquet._PIECE_ROWS", 3)
    frame = pl.DataFrame(
        {
            "id": [700] * 4 + [3] * 4,
            "time": [datetime(2025, 1, day) for day in (1, 2, 3, 5)] * 2,
            "name": ["a", "b"] * 4,
            "v": [1.0, None, 3, 5, 2, 4, 6, 9.5],
        }
    )
    frame.write_parquet(tmp_path / "in.parquet")
    answer = getattr(gapcast.load("general"), task)
    found, expected = (
        answer(each, id="id", passes=0, **options).to_frame() for each in (tmp_path / "in.parquet", frame)
    )
    assert_frame_equal(found, expected)


def test_json_lines_may_have_nan_for_a_gap_and_a_faulty_line_is_named():
    table = read('{"v": 1, "w": "NaN x"}\n{"v": NaN}\n{"v": 3}\n')
    assert (column(table), table.records.frame["w"][0]) == ([1, None, 3], "NaN x")
    with pytest.raises(GapcastError, match="row 2"):
        read('{"v": 1}\n{"v": 2,}\n')
