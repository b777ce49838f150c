import numpy as np
import pytest

from gapcast.bundle.storage import Bundle, bundles_in, shipped_folder
from gapcast.intervals import LEVELS, Misses, fit_bands, reach
from tests.released.test_released import BUNDLES

NINETY, FIRST = LEVELS.index(0.9), np.zeros(1, int)


def misses(*groups):
    """Each group is a number of cells, the deviation of their errors, their channel and their reach."""
    rng = np.random.default_rng(0)
    parts = [(np.abs(rng.normal(0, size, n)), np.full(n, channel), np.full(n, row)) for n, size, channel, row in groups]
    return Misses(*map(np.concatenate, zip(*parts, strict=True)))


def test_reaches_are_powers_of_two():
    assert reach(np.array([1, 2, 3, 4, 5, 64, 65, 5000])).tolist() == [0, 1, 2, 2, 3, 6, 7, 7]


def test_large_groups_get_their_own_quantiles_at_any_level():
    cells = misses((20_000, 1, 0, 0), (20_000, 1.3, 0, 1), (20_000, 2, 1, 0), (20_000, 2.6, 1, 1))
    bands = fit_bands(cells, cells, 2)
    for level, normal in ((0.9, 1.645), (0.75, 1.15)):
        expected = normal * np.array([[1, 2], [1.3, 2.6]])
        np.testing.assert_allclose(bands.factors(level, np.arange(2))[:2], expected, rtol=0.04)


def test_a_group_with_few_cells_or_none_borrows_from_its_neighbour_and_not_from_all():
    cells = misses((50_000, 1, 0, 0), (20_000, 1.4, 0, 1), (20, 0.2, 0, 2))
    _, neighbour, *thin = fit_bands(cells, cells, 1).factors(0.9, FIRST)[:, 0]
    assert thin == pytest.approx([neighbour] * 7, rel=0.2)


def test_no_factor_is_absurd_however_many_cells_ask_for_it():
    cells = misses(*((5000, 1, 0, row) for row in range(7)), (5000, 60, 0, 7), (300, 1e4, 1, 0))
    factors = fit_bands(cells, cells, 2).factors(0.9, np.arange(2))
    assert factors[7, 0] <= 1.51 * factors[6, 0]
    assert factors[0, 1] < 100 * factors[0, 0]


@pytest.mark.parametrize("folder", [*bundles_in(shipped_folder()), *BUNDLES], ids=lambda folder: folder.name)
def test_shipped_and_released_bundles_have_sane_factors(folder):
    calibration = Bundle.read(folder).manifest.calibration
    for bands in filter(None, [*calibration.impute, calibration.forecast]):
        by_length = np.array(bands.by_reach)[:-1, NINETY]
        assert by_length.max() < 4 * by_length.min()


def test_a_channel_that_is_hit_exactly_does_not_shrink_the_others_bands():
    sizes = np.concatenate([np.abs(np.random.default_rng(0).normal(size=4000)), np.zeros(4000)])
    misses = Misses(sizes, np.repeat([0, 1], 4000), np.zeros(8000, int))
    assert fit_bands(misses, misses, 2).factors(0.7, np.array([0]))[0, 0] == pytest.approx(1.036, abs=0.05)
