"""Bundles that earlier releases wrote open whole, and answer as well as they did. Never rewrite these fixtures."""

from pathlib import Path

import numpy as np
import pytest

import gapcast
from gapcast.bundle.storage import Bundle
from gapcast.inference.devices import open_engine
from gapcast.inference.examples import example_inputs
from tests import generated

BUNDLES = sorted(each.parent for each in Path(__file__).parent.glob("format_*/*/manifest.json"))
NEW_NETWORKS = list({Bundle.read(each).manifest.signature.model_dump_json(): each for each in BUNDLES[::-1]}.values())
"""The oldest of each signature."""
each_bundle = pytest.mark.parametrize("folder", BUNDLES, ids=lambda folder: f"{folder.parent.name} {folder.name}")


def ask(folder):
    """Today's result, and what was pinned."""
    model, pinned = gapcast.load(folder), np.load(folder / "answers.npz")
    return getattr(model, model.card.tasks[0])(pinned["shown"]), pinned


def interval_score(truth, lower, upper):
    return np.mean(upper - lower + 20 * (np.maximum(lower - truth, 0) + np.maximum(truth - upper, 0)), axis=(0, 1))


def test_every_sort_of_bundle_is_pinned():
    assert len([each for each in BUNDLES if each.parent.name == "format_1"]) == 6


@each_bundle
def test_a_released_bundle_keeps_its_version_and_answers_as_well_as_it_did(folder):
    result, pinned = ask(folder)
    truth = pinned["truth"]
    assert result.version == pinned["version"]
    if "probabilities" in pinned:
        np.testing.assert_allclose(result.probabilities, pinned["probabilities"], atol=1e-3)
        assert np.mean(result.probabilities.argmax(axis=1) == truth) > 0.9
        return
    error, before = (np.abs(each - truth).mean(axis=(0, 1)) for each in (result.values, pinned["values"]))
    assert (error <= 1.02 * before).all()
    score = interval_score(truth, result.lower, result.upper)
    assert (score <= 1.05 * interval_score(truth, pinned["lower"], pinned["upper"])).all()
    if "existence" in pinned:
        np.testing.assert_allclose(result.existence, pinned["existence"], atol=0.02)


@each_bundle
def test_a_released_bundles_weights_give_what_its_graph_does(folder):
    bundle = Bundle.read(folder)
    inputs = example_inputs(bundle.manifest, task := bundle.manifest.task, 2, bundle.manifest.window, 0)
    found, expected = (open_engine(bundle, "cpu", each).run(task, inputs) for each in ("torch", "onnx"))
    for name in expected.keys() - {"surprise"}:
        np.testing.assert_allclose(found[name], expected[name], atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize("folder", NEW_NETWORKS, ids=lambda folder: f"{folder.parent.name} {folder.name}")
def test_a_released_bundle_can_be_fine_tuned_from_its_weights(folder, tmp_path):
    released = gapcast.load(folder).card
    task, label = released.tasks[0], {"label": "pace"} if released.classes else {}
    data = generated.walks(30) if label else generated.weather(300).select("time", "temp", "load")
    brief = {"config": {"fit": {"steps": 2}}, "quiet": True}
    tuned = gapcast.train(task, data, out=tmp_path / "tuned", start=folder, **label, **brief).card
    assert (tuned.tasks, tuned.channels, tuned.window) == (released.tasks, released.channels, released.window)
    score = tuned.scores["log_loss" if label else "mae"]
    assert score.model < 1.1 * score.baseline
