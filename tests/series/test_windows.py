import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gapcast.series.gaps import measure_gaps
from gapcast.series.windows import covering_starts, cut_windows, stitch, trailing_starts


@settings(derandomize=True, database=None)
@given(st.integers(1, 300), st.integers(2, 64))
def test_stitching_undoes_cutting(length, window):
    values = np.random.default_rng(length).random((3, length, 2), np.float32)
    size = min(length, window)
    starts = covering_starts(length, size)
    windows = cut_windows(values, starts, size)
    np.testing.assert_allclose(stitch([windows], np.ones_like(windows), starts)[0], values, atol=1e-6)


def test_when_two_windows_disagree_then_the_change_is_gradual():
    windows = np.stack([np.zeros((64, 1)), np.ones((64, 1))])
    ((joined,),) = stitch([windows], np.ones_like(windows), np.array([0, 48]))
    assert (joined[0], joined[-1]) == (0, 1)
    assert np.abs(np.diff(joined[:, 0])).max() < 0.15


def test_class_windows_are_half_a_window_apart_and_end_on_the_last_step():
    assert trailing_starts(23, 10).tolist() == [0, 3, 8, 13]
    assert trailing_starts(10, 10).tolist() == [0]


def test_each_cell_knows_the_length_of_its_gap():
    mask = np.array([[0, 1, 0, 0, 0, 1, 0, 0]], bool).T
    gaps = measure_gaps(mask)
    assert gaps.length[:, 0].tolist() == [1, 0, 3, 3, 3, 0, 2, 2]
    assert gaps.depth[:, 0].tolist() == [1, 0, 1, 2, 1, 0, 1, 2]


def test_the_more_confident_window_has_the_say():
    windows = np.stack([np.zeros((8, 1)), np.ones((8, 1))])
    ((joined,),) = stitch([windows], 1 + 1e4 * windows, np.array([0, 4]))
    assert joined[:, 0] == pytest.approx([0] * 4 + [1] * 8, abs=0.01)
