"""Which cells are readings, and which columns are channels."""

import pytest

from gapcast.errors import InputError
from tests.tables.reading import column, lines, read

USUAL = [4.1, 5.2, 3.9, 4.4, 6.0, 5.1, 4.8, 3.5, 4.2, 5.6]


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["$1,250.50", "-$3.00", "($4.25)"], [1250.5, -3, -4.25]),
        (["12,5 €", "1.200,00 €", "3-"], [12.5, 1200, -3]),
        (["5%", "7.5 %", "n/a"], [5, 7.5, None]),
        (["21.5 °C", "−2 °C", "３"], [21.5, -2, 3]),
    ],
)
def test_signs_and_units_do_not_drop_a_column(cells, numbers):
    assert column(read(lines("v\tw", *(f"{cell}\t1" for cell in cells)))) == numbers


@pytest.mark.parametrize("separator", [",", "\t"])
def test_a_remark_with_a_comma_changes_no_number(separator):
    content = 'v|flags\n21.345|ok\n21.412|"1,2"\n21.501|ok\n'.replace("|", separator)
    assert column(read(content)) == [21.345, 21.412, 21.501]


def test_dots_that_may_be_thousands_follow_the_other_numbers_or_are_refused():
    assert column(read("v;w\n987;1,5\n1.050;2,5\n")) == [987, 1050]
    assert column(read("v;w\n987;1\n1.050;2\n", decimal=",")) == [987, 1050]
    with pytest.raises(InputError, match=r"row 3, column 'v': .* --decimal"):
        read("v;w\n987;1\n1.050;2\n")


@pytest.mark.parametrize("cell", ["Low", "<5", ">400"])
def test_a_reading_beyond_the_range_is_refused_without_the_advice_to_erase_it(cell):
    with pytest.raises(InputError, match=r"row 3, column 'v': .* not a gap") as error:
        read(lines("v", 80, cell, 90, 95))
    assert "--missing" not in error.value.detail


def test_two_currencies_in_a_column_are_refused():
    with pytest.raises(InputError, match="row 4"):
        read("v\n$1\n$2\n€3\n")


@pytest.mark.parametrize("codes", [[-9999], [-99.99], [-32768], [-200] * 3, [-9999, -999]])
def test_a_code_far_below_the_readings_is_missing_unless_every_number_is_kept(codes):
    content = lines("v", *USUAL, *codes, 5)
    table = read(content)
    assert column(table) == [*USUAL, *[None] * len(codes), 5]
    assert f"{codes[0]} was taken for missing in {codes.count(codes[0])} cell" in table.notes[0]
    assert column(read(content, missing="none")) == [*USUAL, *codes, 5]


@pytest.mark.parametrize(
    "readings",
    [
        [*USUAL, -200],
        [*USUAL, -210, -195, -203, -220],
        [*USUAL, 2000, 2000, 2000],
        [0, 250, 0, 480, -99, 130, -9.99],
        [-1200, -999, -800, -1500, -650],
        [0, -5] * 10,
        [940, 975, 999, 960, 985, 950, 991, 970, 965],
    ],
)
def test_bursts_refunds_and_settings_are_readings(readings):
    assert column(read(lines("v", *readings))) == readings


@pytest.mark.parametrize("code", [9999, 999.9, 65535])
def test_a_high_code_is_refused_until_it_is_settled(code):
    content = lines("v", *USUAL, code)
    with pytest.raises(InputError, match=rf"row 12, column 'v': .* --missing {code}; .* --missing none"):
        read(content)
    assert [column(read(content, missing=mark))[-1] for mark in (str(code), "none")] == [None, code]


def test_in_long_form_each_variable_has_its_own_codes():
    rows = [f"{step},{name},{value}" for step in range(10) for name, value in (("a", USUAL[step]), ("b", -99 - step))]
    table = read(lines("step,name,value", *rows, "10,a,-99"), variable="name", value="value")
    assert (column(table)[-1], column(table, 1)[0]) == (None, -99)


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("#", "1 2 3"),
        ("RECORD", "71 72 75"),
        ("index", "0 1 2"),
        ("", "0 4 2"),
        ("Unnamed: 0", "0 1 2"),
        ("StationID", "77 77 77"),
        ("zip", "90210 90210 90210"),
        ("x", "01234 01234 01234"),
        ("x", "12345678901234567 12345678901234567 12345678901234567"),
        ("year", "2025 2025 2025"),
    ],
)
def test_counters_and_codes_pass_through_as_written(name, cells):
    table = read(lines(f"{name},date,v", *(f"{cell},2025-01-0{n + 1},1.5" for n, cell in enumerate(cells.split()))))
    assert (table.dataset.channels, table.records.frame[:, 0].to_list()) == (["v"], cells.split())
    assert "passed through" in table.notes[0]


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("index", "101 104 99"),
        ("NO", "12 30 7"),
        ("dir", "005 270 090"),
        ("n", "1 2 3"),
        ("meter", "500 507 519"),
        ("births", "35 32 30"),
        ("sales_to_date", "1500 1700 2100"),
        ("Level 1", "7 9 8"),
    ],
)
def test_measurements_that_resemble_them_are_channels(name, cells):
    content = lines(f"{name},date,v", *(f"{cell},2025-01-0{n + 1},1.5" for n, cell in enumerate(cells.split())))
    assert read(content).dataset.channels == [name, "v"]


def test_a_tables_only_numbers_are_a_channel_and_a_long_count_of_rows_is_not():
    assert read("date,index\n2025-01-01,1\n2025-01-02,2\n").dataset.channels == ["index"]
    assert read(lines("k,v", *(f"{row + 1},{row % 7}" for row in range(40)))).dataset.channels == ["v"]


def test_a_name_with_a_comma_can_be_given_to_any_option():
    content = '"Date, UTC","Temp, C",Temp,"Age, y"\n2025-01-01,0,5,9\n2025-01-02,2,6,9\n'
    table = read(content, time="Date, UTC", channels="Temp,C,Temp", static="Age, y", missing="Temp, C=0")
    assert (table.dataset.channels, column(table)) == (["Temp, C", "Temp", "Age, y"], [None, 2])


def test_in_long_form_a_high_code_is_blamed_on_its_own_variables_row():
    energy, temperature = [9999, *range(9400, 11_400, 200)], [*USUAL, 9999]
    rows = [f"{step},{name},{own[step]}" for step in range(11) for name, own in (("e", energy), ("t", temperature))]
    with pytest.raises(InputError, match="row 23, column 'value'"):
        read(lines("step,name,value", *rows), variable="name", value="value")
