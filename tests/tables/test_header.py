import pytest

from gapcast.errors import InputError
from tests.tables.reading import column, lines, read

DATA = lines("2025-01-01 00:00,1,5", "2025-01-01 01:00,,6", "2025-01-01 02:00,3,7")
HEADER = "time,a,b\n"


@pytest.mark.parametrize(
    ("content", "note"),
    [
        ('"TOA5","mast","CR6","12","OS","CPU:x","34","Hour"\n' + HEADER + "TS,C,%\n,Avg,Smp\n" + DATA, "2 rows"),
        ("# made, by, hand\n#\n" + HEADER + "20d,14n,14n\n" + DATA, "as units"),
        (",a,b\nUTC,degC,%\n" + DATA, "as units"),
        ("Station,77\nHeight,12.5\nExported,2025-02-01\n\n" + HEADER + DATA, "3 rows were skipped above the header"),
        ("lat,lon,zone\n52.5,13.4,GMT\n\n" + HEADER + DATA, "2 rows were skipped above the header"),
        ("When,Readings,\n" + HEADER + DATA, "above the header"),
        ("Some remarks\n# time,a,b\n" + DATA, "above the header"),
        ("sep=,\n" + HEADER + DATA, "above the header"),
        ("```csv\n" + HEADER + DATA + "```\n", "below the data"),
        (HEADER + DATA + "Total,4,18\n\nSource: the mast\n", "below the data"),
        (HEADER + DATA.replace("\n", "\n# restarted\n", 1), "as comments"),
    ],
)
def test_extra_rows_are_skipped_with_a_note(content, note):
    table = read(content)
    assert (table.dataset.channels, column(table), column(table, 1)) == (["a", "b"], [1, None, 3], [5, 6, 7])
    assert note in " ".join(table.notes)


@pytest.mark.parametrize(
    ("content", "first"),
    [("12,100\n15,110\n", [12, 15]), (",100\n15,110\n", [None, 15]), ("1,2,3\n4,5,6\n", [1, 4]), (DATA, [1, None, 3])],
)
def test_a_file_with_no_header_loses_no_row(content, first):
    table = read(content)
    assert column(table) == first
    assert "no header" in table.notes[0]


@pytest.mark.parametrize("header", ["0,1", "400017,400030"])
def test_a_header_may_be_positions_or_the_numbers_of_sensors(header):
    assert read(lines(header, "61.5,60.2", "62.5,60.1")).dataset.channels == header.split(",")


@pytest.mark.parametrize("content", ["a,b\nLow,Low\n1,2\n3,4\n", "a,b\nerr,1\n1,2\n3,4\n", "t,a\nsoon,1\n" + DATA[:18]])
def test_a_faulty_first_row_is_not_taken_for_units(content):
    with pytest.raises(InputError, match="row 2"):
        read(content)


def test_without_time_an_empty_row_is_a_step_so_that_later_steps_stay_in_place():
    table = read("a,b\n\n1,2\n\n,\n3,4\n5,6\n\n")
    assert column(table) == [1, None, None, 3, 5]
    assert "has 2 empty rows and no time column, so each was taken as a missing step" in table.notes[0]
    assert column(read("a,b\r\r\n1,2\r\r\n3,4\r\r\n5,6\r\r\n")) == [1, 3, 5]


def test_columns_may_be_lined_up_with_blanks_or_be_one_of_decimal_commas():
    assert column(read("# year month  v\n 2024  1   1.5\n 2024  2  12.5\n 2024  4   2.0\n")) == [1.5, 12.5, None, 2]
    assert column(read("v\n1,5\n2\n2,25\n")) == [1.5, 2, 2.25]


def test_short_first_rows_and_a_long_gap_lose_no_data():
    assert column(read("v,w,checked\n1,2\n3,4\n5,6,2025-01-01\n", time="")) == [1, 3, 5]
    assert column(read("1.5\n" + "\n" * 600 + "2.5\n"))[::601] == [1.5, 2.5]


def test_a_blank_after_each_separator_is_no_part_of_a_cell():
    table = read('v, remark, site\n1, "a, b", x\n2, c, y\n')
    assert table.records.frame.rows() == [(1, "a, b", "x"), (2, "c", "y")]
