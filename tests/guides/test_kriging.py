import numpy as np
import pytest

from gapcast.guides import kriging
from gapcast.guides.guesses import GUESSES
from gapcast.guides.held_out import shifted_gaps
from gapcast.guides.outages import fit_guides
from gapcast.guides.spectrum import fit_spectrum

RNG = np.random.default_rng(0)


def autoregressive(size, memory):
    """The spectrum of a process with a variance of 1."""
    return (1 - memory**2) / (1 + memory**2 - 2 * memory * np.cos(2 * np.pi * np.arange(size // 2 + 1) / size))


def drawn(spectrum, lines=1):
    size = 2 * len(spectrum) - 2
    return np.fft.irfft(np.fft.rfft(RNG.normal(size=(lines, size))) * np.sqrt(spectrum)).astype(np.float32)


def test_kriging_is_the_conditional_mean_of_the_gaussian_process():
    spectrum = autoregressive(128, 0.9)
    (line,), gaps = drawn(spectrum), (RNG.random(128) < 0.2) | (np.arange(128) // 16 == 3)
    covariance = np.fft.irfft(spectrum)[np.abs(np.subtract.outer(np.arange(128), np.arange(128)))]
    expected = covariance[gaps][:, ~gaps] @ np.linalg.solve(covariance[~gaps][:, ~gaps], line[~gaps])
    found = kriging.krige(np.where(gaps, 0, line)[None, None], gaps[None, None], spectrum[None, None])[0, 0]
    np.testing.assert_allclose(found[gaps], expected, atol=0.03)
    np.testing.assert_array_equal(found[~gaps], line[~gaps])


def test_the_error_of_kriging_is_that_of_a_bridge():
    before, after = np.array([[[1, 5, 400]]]), np.array([[[1, 5, 400]]])
    found = kriging.kriging_error(autoregressive(2048, 0.9)[None, None], before, after)[0, 0]
    np.testing.assert_allclose(found**2, (1 - 0.81 ** before[0, 0]) / (1 + 0.81 ** before[0, 0]), rtol=0.01)


def test_the_spectrum_that_is_fitted_is_the_one_that_was_drawn_from():
    spectrum = autoregressive(4096, 0.95)
    ratios = fit_spectrum(drawn(spectrum, 3), 4096, (24, 168)) / spectrum
    assert np.abs(np.log(ratios)).mean() < 0.15


@pytest.mark.parametrize("length", [1, 12, 150])
def test_a_guides_held_out_error_is_its_error_in_the_real_gaps(length):
    truth = (drawn(autoregressive(6000, 0.9), 3) + 2 * np.sin(np.arange(6000) * np.pi / 12)).T[None]
    gaps = np.broadcast_to((np.arange(6000) % (7 * length + 3) < length)[:, None], truth.shape)
    guides = fit_guides(np.where(gaps, np.nan, truth).astype(np.float32), np.tile([24, 168], (1, 3, 1)))[gaps]
    errors = np.abs(guides[:, : len(GUESSES)] - truth[gaps][:, None]).mean(axis=0)
    np.testing.assert_allclose(guides[:, len(GUESSES) : 2 * len(GUESSES)].mean(axis=0), errors, rtol=0.2)


def test_hidden_readings_are_shaped_like_the_gaps_and_leave_most():
    mask = np.ones((1, 2, 3000), bool)
    mask[..., 500:600] = False
    hidden = shifted_gaps(mask)
    np.testing.assert_array_equal(hidden[0, 0], hidden[0, 1])
    assert set(np.diff(np.flatnonzero(np.diff(hidden[0, 0], prepend=False, append=False)))[::2]) == {100}
    assert 0.08 < hidden.mean() < 0.3
    assert not (hidden & ~mask).any()
