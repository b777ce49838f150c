import numpy as np

from gapcast.inference.folds import hidden_cells

MASK = np.random.default_rng(0).random((3, 40, 5)) < 0.6


def test_each_ten_passes_hide_every_observed_cell_once_and_a_tenth_at_a_time():
    hidden = hidden_cells(MASK, 20)
    assert not hidden[:, 0].any()
    np.testing.assert_array_equal(hidden[:, 1:11].sum(1), MASK)
    np.testing.assert_array_equal(hidden[:, 11:].sum(1), MASK)
    assert not np.array_equal(hidden[:, 1:11], hidden[:, 11:])
    assert np.ptp(hidden[0, 1:].sum((1, 2))) <= 1


def test_a_windows_folds_do_not_depend_on_its_batch():
    np.testing.assert_array_equal(hidden_cells(MASK, 7)[1], hidden_cells(MASK[1:2], 7)[0])
