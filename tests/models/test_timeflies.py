import numpy as np
import pytest
import torch

from gapcast.models.seasonal import standardise
from gapcast.models.timeflies import (
    DualHead,
    GuidedAttention,
    PatchEmbedding,
    Timeflies,
    TimefliesConfig,
    missing_interval,
)
from gapcast.series.timeline import CALENDAR_FEATURES
from tests.models.reference import array, linear, randomised, sigmoid, softmax

SHAPE = {"channels": 2, "window": 12, "horizon": 3, "periods": (4,), "patch": 4, "width": 6}
CONFIG = TimefliesConfig(**SHAPE)


def example():
    torch.manual_seed(1)
    mask = torch.rand(1, 12, 2) < 0.7
    return 5 + 3 * torch.randn(1, 12, 2), mask, torch.ones(1, 12, dtype=torch.bool), torch.rand(1, 3, CALENDAR_FEATURES)


def test_the_interval_counts_steps_since_the_last_missing_one():
    mask = torch.tensor([1, 1, 0, 1, 0, 1, 1, 1, 0]).bool()
    np.testing.assert_allclose(array(missing_interval(~mask)), np.log1p([0, 0, 0, 1, 0, 1, 2, 3, 0]), atol=1e-6)


def test_normalisation_sees_only_observed_cells():
    values, mask, present, _ = example()
    history = standardise(values, mask, present)
    readings = np.where(mask[0], array(values[0]), np.nan)
    expected = (readings - np.nanmean(readings, axis=0)) / np.nanstd(readings, axis=0)
    np.testing.assert_allclose(array(history.values[0]).T, np.nan_to_num(expected), atol=1e-4)


def test_the_patch_embedding_is_the_papers():
    embedding, history = randomised(PatchEmbedding(CONFIG)), standardise(*example()[:3])
    x, m, i = (
        array(each).reshape(2, 3, 4)
        for each in (history.values, 2 * history.mask - 1, missing_interval(history.mask == 0))
    )
    h = linear(embedding.fuse, np.concatenate([linear(embedding.mask, m), linear(embedding.interval, i)], -1))
    x_obs = h + sigmoid(h) * linear(embedding.interval, i)
    rho = sigmoid(linear(embedding.reliability, np.stack([m.mean(-1), i.mean(-1)], -1)))
    x_val = linear(embedding.value, x) + linear(embedding.inject, rho * x_obs)
    position = array(embedding.position)
    for found, expected in zip(embedding(history), (x_val + position, x_obs + position, rho), strict=True):
        np.testing.assert_allclose(array(found[0]), expected, atol=1e-5)


def test_guided_attention_is_the_papers():
    attention = randomised(GuidedAttention(6, guided=True))
    value, pattern, rho = torch.randn(3, 6), torch.randn(3, 6), torch.rand(3, 1)
    q, k, v = np.split(array(attention.value(value)), 3, -1)
    q_obs, k_obs = np.split(array(attention.pattern(pattern)), 2, -1)
    a = softmax(q @ k.T / 6**0.5) + np.sqrt(array(rho @ rho.T)) * softmax(q_obs @ k_obs.T / 6**0.5)
    np.testing.assert_allclose(array(attention(value, pattern, rho, torch.zeros(3))), a @ v + array(value), atol=1e-5)


def test_the_dual_head_gates_by_existence():
    head, value, pattern = randomised(DualHead(CONFIG)), torch.randn(3, 6), torch.randn(3, 6)
    z_val, z_obs = (
        linear(layer, array(each).ravel()) / 18**0.5 for layer, each in ((head.value, value), (head.pattern, pattern))
    )
    logit = linear(head.existence, np.append(z_val, z_obs))
    found = head(value, pattern, torch.zeros(3))
    np.testing.assert_allclose(array(torch.stack(found)), [z_val + sigmoid(logit) * z_obs, logit], atol=1e-5)


def test_untrained_it_continues_the_season_of_values_and_of_the_mask():
    values = torch.tensor([1.0, 2, 3, 0] * 3).view(1, 12, 1)
    network = Timeflies(TimefliesConfig(**{**SHAPE, "channels": 1, "horizon": 4})).eval()
    forecast = network(values, values > 0, torch.ones(1, 12, dtype=torch.bool), torch.zeros(1, 4, CALENDAR_FEATURES))
    np.testing.assert_allclose(array(forecast.value[0, :3, 0]), [1, 2, 3], atol=0.02)
    np.testing.assert_allclose(array(forecast.existence.sigmoid()[0, :, 0]), [1, 1, 1, 0], atol=0.02)


def test_when_a_cell_is_masked_then_its_value_has_no_effect():
    network = randomised(Timeflies(CONFIG))
    values, mask, *rest = example()
    assert torch.equal(network(values, mask, *rest).value, network(torch.where(mask, values, 99.0), mask, *rest).value)


@pytest.mark.parametrize(
    "switch",
    [
        "missing_interval",
        "mask_aware_norm",
        "guided_attention",
        "patch_reliability",
        "residual_fusion",
        "channel_context",
    ],
)
def test_each_ablation_changes_the_answer(switch):
    whole, ablated = (
        randomised(Timeflies(TimefliesConfig(**SHAPE, **{switch: on})))(*example()).value for on in (True, False)
    )
    assert not torch.allclose(whole, ablated, atol=1e-6, rtol=0)
