import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gapcast.errors import InputError
from gapcast.series.grid import Grid
from gapcast.series.gridding import EACH, CellLimit, Readings, choose_grid, place_readings, put_on_grid
from gapcast.series.stamps import parse_stamps, spell_stamps


def on_grid(texts, freq=None, trained=None, ahead=0):
    stamps = parse_stamps(texts, "{}")
    placement = place_readings(stamps, choose_grid([stamps], freq, trained))
    spelled = spell_stamps(placement.timeline.stamps(np.arange(placement.length + ahead)))
    return placement.timeline.grid.freq, [str(each).removesuffix(":00").removesuffix("T00:00") for each in spelled]


@pytest.mark.parametrize(
    ("texts", "freq", "following"),
    [
        (["2025-01-01T00:30", "2025-01-01T01:30", "2025-01-01T02:30"], "1h", "2025-01-01T03:30"),
        (
            ["2025-01-01T07:59:42", "2025-01-01T08:26", "2025-01-01T08:59", "2025-01-01T09:32"],
            "30min",
            "2025-01-01T10:00",
        ),
        ([f"2025-06-{day:02}" for day in (5, 6, 9, 10, 11, 12, 13)], "1bd", "2025-06-16"),
        (["2025-06-01", "2025-06-08", "2025-06-15"], "1w", "2025-06-22"),
        (["2024-12-01", "2025-01-01", "2025-02-01"], "1mo", "2025-03-01"),
        (["2023-11-30", "2023-12-31", "2024-01-31"], "1mo", "2024-02-29"),
        (["2024-03-31", "2024-06-30", "2024-09-30"], "3mo", "2024-12-31"),
        (["2022-01-01", "2023-01-01", "2024-01-01"], "1y", "2025-01-01"),
        (["2025-01-01T00:00", "2025-01-01T00:07", "2025-01-01T00:14"], "7min", "2025-01-01T00:21"),
        ([3, 8, 13], "5", "18"),
    ],
)
def test_the_step_and_phase_are_inferred(texts, freq, following):
    found, stamps = on_grid(texts, ahead=1)
    assert (found, len(stamps), stamps[-1]) == (freq, len(texts) + 1, following)


def test_when_the_clocks_go_back_then_both_hours_are_steps():
    texts = ["2025-10-26T01:00:00+02:00", "2025-10-26T02:00:00+02:00", "2025-10-26T02:00:00+01:00"]
    stamps = parse_stamps(texts, "{}")
    placement = place_readings(stamps, Grid.parse("1h"))
    assert spell_stamps(placement.timeline.stamps(np.arange(4))) == [*texts, "2025-10-26T03:00:00+01:00"]


@pytest.mark.parametrize("freq", ["6h", "1d"])
def test_when_the_clocks_go_forward_then_long_steps_keep_their_time_of_day(freq):
    texts = ["2025-03-29T00:00:00+01:00", "2025-03-30T00:00:00+01:00", "2025-03-31T00:00:00+02:00"]
    stamps = parse_stamps(texts, "{}")
    placement = place_readings(stamps, Grid.parse(freq))
    assert spell_stamps(placement.timeline.stamps(placement.steps)) == texts


def test_stamps_near_the_models_grid_snap_to_it_but_those_between_its_steps_keep_their_phase():
    hourly = Grid.parse("1h")
    assert on_grid(["2025-01-01T01:03", "2025-01-01T02:03"], trained=hourly)[1][0] == "2025-01-01T01:00"
    assert on_grid(["2025-01-01T01:30", "2025-01-01T02:30"], trained=hourly)[1][0] == "2025-01-01T01:30"


def test_readings_that_share_a_step_are_averaged_and_absent_steps_are_gaps():
    readings = Readings([None], [parse_stamps([3, 0, 3, 3], "{}")], [4], lambda _: np.array([4, 1, 6, np.nan]), 1)
    (series,), *_, notes = put_on_grid(readings, 1, None, EACH, CellLimit(4, 1))
    np.testing.assert_array_equal(series.values[:, 0], [1, np.nan, np.nan, 5])
    assert notes == ["2 readings were averaged with others on the same step. For sales or counts, give --combine sum."]


@pytest.mark.parametrize("freq", ["0h", "1.5h", "-1", "1m", "", "99999999999999w"])
def test_a_step_that_is_not_one_is_refused(freq):
    with pytest.raises(InputError, match="freq: expected"):
        Grid.parse(freq)


@settings(derandomize=True, database=None)
@given(
    st.sampled_from(["7", "250ms", "1h", "1w", "1bd", "2bd", "1mo", "3mo"]), st.integers(-600, 600), st.floats(0, 0.999)
)
def test_every_step_is_nearest_to_itself(freq, number, phase):
    grid = Grid.parse(freq)
    grid = Grid(grid.line, grid.step, int(phase * grid.step))
    numbers = number + np.arange(3)
    np.testing.assert_array_equal(grid.nearest(grid.ticks(numbers)), numbers)


def test_an_offset_keeps_its_seconds():
    assert spell_stamps(parse_stamps(["1930-01-01T00:00:00+00:19:32"], "{}")) == ["1930-01-01T00:00:00+00:19:32"]
