"""However time is spelled, it is found, read, and written back."""

from datetime import datetime, timedelta

import pytest

import gapcast
from gapcast.errors import InputError
from tests.tables.reading import column, lines, read, stamps

GENERAL = gapcast.load("general")


@pytest.mark.parametrize(
    ("header", "cells", "absent"),
    [
        ("Year,Month,Day", "2025,1,30 2025,1,31 2025,2,2 2025,2,3", "2025-02-01"),
        ("Tag,Monat,Jahr", "30,Jan,2025 31,Jan,2025 2,Feb,2025 3,Feb,2025", "2025-02-01"),
        ("YY,MM,DD,hh,mm", "25,1,1,0,0 25,1,1,0,10 25,1,1,0,30 25,1,1,0,40", "2025-01-01T00:20"),
        ("year,doy,hour", "2024,366,2300 2024,366,2330 2025,1,30 2025,1,100", "2025-01-01"),
        ("date,hour", "2025-01-01,22 2025-01-01,23 2025-01-02,1 2025-01-02,2", "2025-01-02"),
        ("day,time", "20250101,22:00 20250101,23:00 20250102,01:00 20250102,02:00", "2025-01-02"),
        ("year,quarter", "2024,Q3 2024,Q4 2025,Q2 2025,Q3", "2025-01-01"),
        ("year,week", "2024,51 2024,52 2025,2 2025,3", "2024-12-30"),
        ("period", "2024Q3 2024-Q4 2025q2 2025Q3", "2025-01-01"),
        ("when", "2024-W51 2024-W52 2025-W02 2025-W03", "2024-12-30"),
        ("when", "2024M11 2024M12 2025M02 2025M03", "2025-01-01"),
        ("when", "11/2024 12/2024 2/2025 3/2025", "2025-01-01"),
        ("Month", "Nov-24 Dec-24 Feb-25 Mar-25", "2025-01-01"),
        ("year,month", "2024,M11 2024,M12 2025,M02 2025,M03", "2025-01-01"),
        ("created", "1735689598 1735689599 1735689601 1735689602", "2025-01-01"),
        ("season", "2023 2024 2026 2027", "2025"),
        ("month", "202411 202412 202502 202503", "2025-01-01"),
        ("Year", "2023 2024 2026 2027", "2025-01-01"),
        ("X", "2024123122 2024123123 2025010101 2025010102", "2025-01-01"),
        ("ts", "1735689480 1735689540 1735689660 1735689720", "2025-01-01"),
        ("x", "1735689480000 1735689540000 1735689660000 1735689720000", "2025-01-01"),
        ("Date", "45656 45657 45659 45660", "2025-01-01"),
        ("time", "23:00 23:30 00:30 01:00", "1970-01-02"),
        ("Time (s)", "0.0 0.5 1.5 2.0", "1970-01-01T00:00:01.000000"),
        ("step", "10 20 40 50", "30"),
    ],
)
def test_time_is_found_and_the_absent_step_gets_a_row_that_reads_back(header, cells, absent, tmp_path):
    content = lines(
        f"{header},v", *(f"{each},{value}" for each, value in zip(cells.split(), [7, 3, 8, 4], strict=True))
    )
    table = read(content)
    assert (table.dataset.channels, column(table), stamps(table)[2]) == (["v"], [7, 3, None, 8, 4], absent)
    (tmp_path / "in.csv").write_text(content)
    assert stamps(read(GENERAL.impute(tmp_path / "in.csv", passes=0).values.write_csv())) == stamps(table)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("date,v\n25/03/13,1\n25/03/14,2\n", r"row 2, .* --time-format %d/%m/%y or %y/%m/%d"),
        ("time,v\n45656.5,1\n45657.5,2\n", r"row 2, column 'time': .* --time-format excel"),
        ("year,month,day,v\n2025,2,28,1\n2025,2,30,2\n", r"row 3, column 'day': expected a date"),
        ("t,shop,item,v\n" + "".join(f"2025-01-01,{shop},{item},1\n" for shop in "ab" for item in "xy"), "together"),
        ("month,day,v\n1,1,5\n1,2,6\n", r"without a year"),
        ("date,v\n1st of 3 2025,1\n2nd of 3 2025,2\n", r"row 2, column 'date': .* --time-format"),
        ("year,land,v\n2021,a,1\n2020,b,2\n2020,a,3\n2021,b,4\n", r"--id; likely columns: 'land'"),
        (lines("t,site,v", *(f"2025-01-01 0{n // 2}:00:0{n % 2},{'AB'[n % 2]},{n}" for n in range(8))), "--id site"),
        (lines("t,v", *(f"2025-01-{n + 10},1" for n in range(9)), "2052-01-19,1"), r"row 11, column 't': .* --freq"),
        (lines("t,v", "1970-01-01,1", *(f"2025-01-{n + 10},1" for n in range(9))), r"row 2, column 't'"),
    ],
)
def test_time_that_could_be_read_two_ways_is_refused(content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_options_settle_the_time():
    assert stamps(read("x,v\n25/03/13,1\n25/03/14,2\n", time_format="%y/%m/%d")) == ["2025-03-13", "2025-03-14"]
    assert stamps(read("x,v\nDec-24,1\nJan-25,2\n", time_format="%b-%y")) == ["2024-12-01", "2025-01-01"]
    assert stamps(read("time,v\n45658,1\n45659,2\n", time_format="excel")) == ["2025-01-01", "2025-01-02"]
    assert stamps(read("a,b,c,v\n2025,1,31,1\n2025,2,1,2\n", time="a,b,c")) == ["2025-01-31", "2025-02-01"]
    assert stamps(read("year,v\n2024,1\n2025,2\n", freq="1")) == ["2024", "2025"]


@pytest.mark.parametrize(
    "content",
    [
        "year,v\n1984,1\n1951,2\n1984,3\n2001,4\n1951,5\n",
        "year,v\n1951,1\n1951,2\n1951,3\n1952,4\n1952,5\n",
        "birth_year,v\n1951,1\n1952,2\n1955,3\n1956,4\n1957,5\n",
        "T,v\n10.5,1\n11.25,2\n14,3\n14.5,4\n19,5\n",
        "meter,v\n1700000007,1\n1700000138,2\n1700000201,3\n1700000455,4\n1700000470,5\n",
    ],
)
def test_numbers_that_only_resemble_time_place_no_row(content):
    table = read(content)
    assert (table.records.roles.time, column(table, -1)) == ([], [1, 2, 3, 4, 5])


def test_months_without_a_year_run_on_into_the_next():
    assert column(read("month,v\nNov,1\nDec,2\nFeb,3\nMar,4\n")) == [1, 2, None, 3, 4]


def test_a_date_that_never_changes_within_a_series_is_not_its_time():
    table = read("id,year,month,v\na,1980,5,1\na,1980,5,2\nb,1975,3,3\n", id="id")
    assert (table.dataset.channels, column(table)) == (["v"], [1, 2])


def test_a_heart_rate_and_a_minimum_beside_a_date_are_channels():
    assert read("date,hr,min\n2025-01-01,12,3\n2025-01-02,14,4\n").dataset.channels == ["hr", "min"]


def test_a_stray_stamp_does_not_move_every_forecast(tmp_path):
    days = [f"{datetime(2024, 1, 1) + timedelta(day):%F},{id},1" for id in "ab" for day in range(400)]
    (tmp_path / "in.csv").write_text(lines("date,id,v", *days, "2026-02-04,b,1"))
    with pytest.raises(InputError, match=r"row 802, column 'date': .* --now"):
        GENERAL.forecast(tmp_path / "in.csv", id="id")
    assert GENERAL.forecast(tmp_path / "in.csv", id="id", now="each", horizon=1).values["date"][0].year == 2025


@pytest.mark.parametrize("clocks", ["00:00 01:00 02:00 02:00 03:00 04:00", "01:30 02:00 02:30 02:00 02:30 03:00"])
@pytest.mark.parametrize("direction", [1, -1])
def test_the_hour_that_repeats_in_autumn_keeps_both_readings(clocks, direction):
    rows = [f"2025-10-26 {clock},{value}" for value, clock in enumerate(clocks.split())]
    table = read(lines("time,v", *rows[::direction]))
    assert column(table) == [0, 1, 2, 3, 4, 5]
    assert stamps(table) == [f"2025-10-26T{clock}".removesuffix("T00:00") for clock in clocks.split()]


def test_a_row_that_comes_twice_on_another_night_is_averaged():
    rows = [f"2025-06-10 0{hour}:00,{value}" for value, hour in enumerate([0, 1, 2, 2, 3, 4])]
    assert column(read(lines("time,v", *rows))) == [0, 1, 2.5, 4, 5]


def test_years_across_become_a_series_for_each_row():
    table = read("Land,Code,2010,2011,2012,2013,Total\nAy,A,1,,3,,4\nBee,B,50,60,..,,110\n")
    assert [each.id for each in table.dataset.series] == ["Ay", "Bee"]
    assert (column(table), column(table, series=1), stamps(table)[0]) == ([1, None, 3], [50, 60, None], "2010-01-01")
    with pytest.raises(InputError, match="row 3, column '2011'"):
        read("Land,2010,2011,2012\nAy,1,2,3\nBee,4,x,6\n")


def test_rows_across_that_share_an_id_are_not_averaged():
    content = "Land,What,2010,2011,2012\nAy,pop,1,2,3\nAy,gdp,4,5,6\nBee,pop,7,8,9\nBee,gdp,1,2,3\n"
    assert len(read(content).dataset.series) == 4
    assert column(read(content, id="Land", variable="What")) == [4, 5, 6]
    with pytest.raises(InputError, match=r"row 3, column 'Land': .* --variable"):
        read(content, id="Land")


def test_months_across_become_one_series_that_ends_on_its_last_reading():
    header = "Year,Jan,Feb,Mar,Apr,May,Jun,Jul,Aug,Sep,Oct,Nov,Dec"
    table = read(lines(header, "2024,1,2,3,4,5,6,7,8,9,10,11,12", "2025,13" + ",***" * 11))
    assert (column(table), stamps(table)[-1]) == (list(range(1, 14)), "2025-01-01")


def test_sensors_that_are_numbered_like_years_stay_channels():
    assert read("date,2001,2002,2003\n2025-01-01,1,2,3\n").dataset.channels == ["2001", "2002", "2003"]
    assert read("2001,2002,2003\n1,2,3\n4,5,6\n", across=False).dataset.channels == ["2001", "2002", "2003"]
