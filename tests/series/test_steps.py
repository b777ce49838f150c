from datetime import datetime, timedelta

import numpy as np
import pytest

from gapcast.series.gridding import EACH, CellLimit, Readings, put_on_grid
from gapcast.series.stamps import parse_stamps


def gridded(*series, freq=None, combine="mean"):
    """Each reading is its position in its series, from 1."""
    stamps, lengths = [parse_stamps(each, "{}") for each in series], list(map(len, series))
    values = np.concatenate([1.0 + np.arange(length) for length in lengths])
    readings = Readings(range(len(series)), stamps, lengths, lambda _: values, 1)
    return put_on_grid(readings, freq, None, EACH, CellLimit(10**6, 1), combine=combine, own_steps=True)


def every(hours, steps):
    return [str(datetime(2025, 1, 6) + timedelta(hours=hours * step)) for step in steps]


def test_each_series_keeps_its_own_step_and_a_note_gives_it():
    weekdays = every(24, [day for day in range(21) if day % 7 < 5])
    months = [f"2024-{month:02}-01" for month in range(1, 9)]
    found = gridded(every(24, range(90)), every(1, [0, 1, 2, 4, 5]), weekdays, months)
    assert [(each.timeline.grid.freq, len(each)) for each in found.series] == [
        ("1d", 90),
        ("1h", 6),
        ("1bd", 15),
        ("1mo", 8),
    ]
    assert found.notes[0].endswith("1d for 0; 1h for 1; 1bd for 2; 1mo for 3.")


@pytest.mark.parametrize("steps", [[0, 2, 4], [0, 2, 4, 9, 11, 18], [3]])
def test_a_sparse_series_gets_the_step_of_the_others(steps):
    assert gridded(every(1, range(50)), every(1, steps)).series[1].timeline.grid.freq == "1h"


@pytest.mark.parametrize(
    ("days", "following"),
    [("01-01 01-15 02-01 03-01 03-15", "04-01 04-15"), ("01-15 01-31 02-15 03-15 03-31", "04-15 04-30")],
)
def test_two_days_of_each_month_are_a_grid(days, following):
    (series,), *_, notes = gridded([f"2025-{day}" for day in days.split()])
    assert (series.timeline.grid.freq, series.mask[:, 0].tolist(), notes) == ("1sm", [1, 1, 1, 0, 1, 1], [])
    assert [each[5:10] for each in series.spelled(np.array([6, 7]))] == following.split()


def test_fortnights_and_thirty_a_second_keep_their_own_lengths():
    assert gridded(every(24 * 14, range(6))).grid.freq == "2w"
    frames = [str(datetime(2025, 1, 1) + timedelta(milliseconds=round(step * 100 / 3))) for step in range(91)]
    assert len(gridded(frames).series[0]) == 91


@pytest.mark.parametrize(("combine", "expected"), [("sum", [6, 9]), ("last", [3, 5])])
def test_events_are_combined_within_their_own_day(combine, expected):
    (series,) = gridded(every(1, [1, 13, 23, 25, 47]), freq="1d", combine=combine).series
    assert (series.values[:, 0].tolist(), series.spelled(np.arange(1))) == (expected, ["2025-01-06T00:00:00"])
