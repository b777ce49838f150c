import numpy as np
import pytest
import torch

from gapcast.inference.folds import hidden_cells
from gapcast.models.features import CellFeatures
from gapcast.models.uasa import Classifier, Imputer, PmdAttention, StepAttention, UasaConfig
from tests.models.reference import array, randomised, softmax

LAYOUTS = ["dense", "steps", "axial", "joint"]


def example(steps=16, passes=3):
    rng = np.random.default_rng(0)
    mask = rng.random((2, steps, 3)) < 0.7
    values = rng.standard_normal(mask.shape, np.float32)
    return [torch.from_numpy(each) for each in (values, mask, np.ones((2, steps), bool), hidden_cells(mask, passes))]


def config(**changes):
    return UasaConfig(**{"channels": 3, "window": 24, "periods": (4,), "span": 8, "mixing": 16, **changes})


@pytest.mark.parametrize("pmd", [True, False])
def test_attention_is_equations_2_to_4(pmd):
    attention = randomised(PmdAttention(config(heads=2, pmd=pmd)))
    tokens, missing = torch.randn(4, 5, 1), torch.tensor([[0.0, 1, 0, 1, 0]]).T
    query, key, content = np.split(array(attention.project @ tokens[..., 0]).T, 3, axis=1)
    heads = []
    for head in (slice(0, 2), slice(2, 4)):
        scores = query[:, head] @ key[:, head].T / np.sqrt(2)
        if pmd:
            scores[[1, 3], [1, 3]] = -np.inf
        heads.append(softmax(scores) @ content[:, head])
    expected = np.hstack(heads) @ array(attention.out).T
    np.testing.assert_allclose(array(attention(tokens, missing, torch.zeros(5, 1))[..., 0]).T, expected, atol=1e-5)


def test_a_step_attends_to_itself_by_the_share_of_it_that_was_read_and_less_to_those_far_off():
    attention = randomised(StepAttention(config()))
    tokens, missing = torch.randn(1, 3, 4, 5), (torch.arange(3)[:, None] < torch.arange(5)).float()[None, :, None]
    lines = array(tokens.flatten(1, 2)[0])
    lines_in = lines / np.sqrt((lines**2).mean(axis=0) + 1e-3)
    project, out = ((array(each.weight[..., 0, 0]), array(each.bias)[:, None]) for each in attention.children())
    query, key, content = np.split(project[0] @ lines_in + project[1], 3)
    lag = np.abs(np.arange(5)[:, None] - np.arange(5))
    own = np.diag(np.log(1.001 - np.array([0, 1 / 3, 2 / 3, 1, 1])))
    weights = softmax(query.T @ key / np.sqrt(len(key)) - attention.fading.item() * lag + own)
    found = attention(tokens, missing, torch.ones(1, 1, 1, 5)).flatten(1, 2)[0]
    np.testing.assert_allclose(array(found), lines + out[0] @ content @ weights.T + out[1], atol=1e-4)


def test_the_uncertainty_map_is_the_root_of_equation_8():
    imputer = randomised(Imputer(config()))
    values, mask, present, hidden = example()
    draws = [array(imputer.upstream(values, mask & ~hidden[:, k], present)[:, 0]) for k in range(4)]
    result = imputer(values, mask, present, hidden)
    np.testing.assert_allclose(array(result.value), draws[0], atol=1e-5)
    np.testing.assert_allclose(array(result.uncertainty), np.std(draws[1:], axis=0) * ~mask.numpy(), atol=1e-4)


def test_with_no_passes_the_map_is_the_distilled_one():
    values, mask, present, hidden = example(passes=0)
    result = randomised(Imputer(config()))(values, mask, present, hidden)
    assert torch.equal(result.uncertainty, result.distilled * ~mask)


def test_the_lstm_is_equation_9():
    lstm = randomised(Classifier(config(classes=2, memory=3))).downstream.lstm
    inputs, state, cell = torch.randn(1, 4, 3), np.zeros(3), np.zeros(3)
    for step in array(inputs[0]):
        gates = (
            array(lstm.weight_ih_l0) @ step
            + array(lstm.weight_hh_l0) @ state
            + array(lstm.bias_ih_l0 + lstm.bias_hh_l0)
        )
        enter, keep, _, show = np.split(1 / (1 + np.exp(-gates)), 4)
        cell = keep * cell + enter * np.tanh(gates[6:9])
        state = show * np.tanh(cell)
    np.testing.assert_allclose(array(lstm(inputs)[0][0, -1]), state, atol=1e-5)


def test_the_interpolation_leaves_each_cell_out():
    values, mask = torch.tensor([[[1.0, 9, 3, 4, 9, 9]]]), torch.tensor([[[True, False, True, True, False, False]]])
    np.testing.assert_allclose(
        array(CellFeatures(1, ())(values, mask).interpolation[0, 0]), [3, 2, 3, 3, 4, 4], atol=1e-6
    )


@pytest.mark.parametrize("layout", LAYOUTS)
def test_when_a_cell_is_masked_then_its_value_has_no_effect(layout):
    network = randomised(Classifier(config(layout=layout, classes=3)))
    values, mask, present, hidden = example()
    changed = torch.where(mask, values, 500.0)
    assert torch.equal(network(values, mask, present, hidden).logits, network(changed, mask, present, hidden).logits)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_padding_is_not_missingness(layout):
    network = randomised(Classifier(config(layout=layout, classes=3)))
    values, mask, present, hidden = example(24, passes=0)
    present[:, 7:] = mask[:, 7:] = False
    short = network(values[:, :8], mask[:, :8], present[:, :8], hidden[:, :, :8]).logits
    torch.testing.assert_close(network(values, mask, present, hidden).logits, short, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("end_to_end", [True, False])
def test_the_class_loss_reaches_the_imputer_only_end_to_end(end_to_end):
    network = randomised(Classifier(config(classes=2, end_to_end=end_to_end)))
    network(*example()).logits.sum().backward()
    assert (network.imputer.upstream.embed.weight.grad is not None) == end_to_end


@pytest.mark.parametrize("switch", ["pmd", "uncertainty_map"])
def test_each_ablation_changes_the_answer(switch):
    whole, ablated = (
        randomised(Classifier(config(classes=2, **{switch: on})))(*example()).logits for on in (True, False)
    )
    assert not torch.allclose(whole, ablated, atol=1e-6)
