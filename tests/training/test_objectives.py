import numpy as np
import pytest
import torch

from gapcast.bundle.storage import Bundle, find_bundle
from gapcast.models.layers import Prediction
from gapcast.models.uasa import Classifier, UasaConfig
from gapcast.training.objectives import Objective
from gapcast.training.sample import Sample
from gapcast.training.settings import LossSettings
from tests.models.reference import array, randomised, sigmoid, softmax

RNG = np.random.default_rng(0)
VALUES = RNG.standard_normal((1, 8, 2), np.float32)
OBSERVED = RNG.random(VALUES.shape) < 0.9
VISIBLE = OBSERVED & (RNG.random(VALUES.shape) < 0.6)
PRESENT = np.ones((1, 8), bool)


def loss(like, network, sample, **settings):
    manifest = Bundle.read(find_bundle(like)).manifest
    return Objective(manifest, LossSettings(**settings), torch.device("cpu"), np.ones(2))(
        network, sample, 0
    ).total.item()


def test_uasas_loss_is_equation_11():
    network = randomised(Classifier(UasaConfig(2, 8, classes=2, span=8)))
    sample = Sample({"values": VALUES, "mask": VISIBLE, "present": PRESENT}, VALUES, OBSERVED, np.array([1]))
    inputs = [torch.from_numpy(each) for each in (VALUES, VISIBLE, PRESENT, np.zeros((1, 1, 8, 2), bool))]
    squared = (array(network.imputer(*inputs).value) - VALUES) ** 2
    votes = array(network.votes(*inputs[:3], network.imputer(*inputs)))
    main = -np.log(softmax(votes))[:, 0, 1].mean()
    expected = main + 2 * squared[OBSERVED & ~VISIBLE].mean() + 5 * squared[VISIBLE].mean()
    assert loss("gait", network, sample, value="mse", imputation=2, reconstruction=5, spread=0) == pytest.approx(
        expected, rel=1e-4
    )


@pytest.mark.parametrize("focal", [True, False])
def test_timeflies_loss_scores_values_only_where_they_arrive(focal):
    future = np.array([[[1.0], [np.nan], [3.0]]], np.float32)
    value, logit = torch.tensor([[[2.0], [50.0], [1.0]]]), torch.tensor([[[1.0], [0.5], [-1.0]]])
    extras = {
        "future": future,
        "due": np.ones((1, 3, 1), bool),
        "weight": np.ones(1, np.float32),
    }
    inputs = {"values": VALUES[..., :1], "mask": OBSERVED[..., :1], "present": PRESENT, "calendar": np.zeros(1)}
    sample = Sample(inputs, inputs["values"], inputs["mask"], **extras)
    right = sigmoid(np.array([1.0, -0.5, -1.0]))
    expected = (1 + 4) / 2 + 3 * np.mean(-((1 - right) ** (2 * focal)) * np.log(right))
    found = loss(
        "parking",
        lambda **_: Prediction(value, value, value, logit),
        sample,
        value="mse",
        existence=3,
        focal=focal,
        spread=0,
    )
    assert found == pytest.approx(expected, rel=1e-4)
