import numpy as np

from gapcast.guides.donors import GUIDES, fit_donors

STEPS = np.arange(600)


def fit_context(values, periods):
    return fit_donors(values[None], np.full((1, values.shape[1], 2), (*periods, 1, 1)[:2]))[0]


def test_a_guide_has_the_shape_that_a_gap_hides_when_another_channel_shows_it():
    cause = np.random.default_rng(0).normal(size=600).astype(np.float32)
    values = np.stack([3 - 2 * cause, cause], axis=1)
    values[300:312, 0] = np.nan
    context = fit_context(values, ())
    np.testing.assert_allclose(context[300:312, 0, 0], -2 * np.diff(cause[299:312]), atol=0.1)
    assert context[0, 0, GUIDES] < -2


def test_channels_that_are_unrelated_have_no_skill():
    context = fit_context(np.random.default_rng(0).normal(size=(600, 6)).astype(np.float32), (24, 168))
    assert context[0, :, GUIDES : GUIDES + 2].min() > -0.05


def test_the_seasonal_guide_at_a_cell_does_not_follow_that_cell():
    values = np.sin(STEPS * np.pi / 12)[:, None].astype(np.float32)
    spiked = values + 5 * (STEPS == 300)[:, None].astype(np.float32)
    plain, moved = (fit_context(each, (24,))[299:302, 0, 2] for each in (values, spiked))
    np.testing.assert_allclose(moved, plain, atol=1e-5)
