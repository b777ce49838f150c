import subprocess
import sys

import numpy as np
import pytest

import gapcast
from gapcast.errors import BundleError, InputError
from gapcast.training import export
from tests import generated


def train(task, data, out, steps=5, model=None, **options):
    config = {"fit": {"steps": steps}, "model": model or {}}
    return gapcast.train(task, data, out=out, config=config, quiet=True, **options)


INTERRUPTED = """
import signal
from itertools import count
from gapcast.cli import main
from gapcast.training import fit

steps, draw = count(1), fit.draw_passes

def interrupt_at_step_120(rng):
    step = next(steps)
    assert step <= 120, "the fit went on"
    if step == 120:
        signal.raise_signal(signal.SIGINT)
    return draw(rng)

signal.signal(signal.SIGINT, signal.default_int_handler)
fit.draw_passes = interrupt_at_step_120
main()
"""


def test_the_command_says_what_it_read_and_ctrl_c_keeps_the_best_weights(tmp_path):
    generated.weather(600).write_csv(tmp_path / "data.csv")
    (tmp_path / "config.toml").write_text("[fit]\nsteps = 1000")
    options = ["--out", "out", "--window", "24", "--config", "config.toml", "--minutes", "1000"]
    command = [sys.executable, "-c", INTERRUPTED, "train", "impute", "data.csv", *options]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    for expected in ("time:     'time'", "600 steps of 1h", "never below 0: 'rain'", "linear interpolation"):
        assert expected in done.stderr
    score = gapcast.load(tmp_path / "out").card.scores["mae"]
    assert score.model < 0.9 * score.baseline


def test_a_seed_and_a_number_of_steps_give_the_same_bundle_from_arrays(tmp_path):
    data = np.random.default_rng(0).normal(size=(30, 6, 2))
    versions = [
        train("classify", data, tmp_path / str(run), labels=np.arange(30) % 2, seed=seed).card.version
        for run, seed in enumerate((1, 1, 2))
    ]
    assert versions[0] == versions[1] != versions[2]


@pytest.mark.parametrize("layout", ["axial", "joint"])
def test_the_other_layouts_train_and_export(tmp_path, layout):
    sizes = {"layout": layout, "heads": 2, "guided": False}
    model = train("impute", generated.weather(300), tmp_path / "out", 60, sizes, window=20)
    assert model.card.scores["mae"].model < model.card.scores["mae"].baseline


def test_a_label_on_each_row_finds_a_rare_event_in_a_long_recording(tmp_path):
    model = train("classify", generated.recording(), tmp_path / "out", 200, label="state")
    later = generated.recording(3000, seed=1)
    windows = model.classify(later).to_frame()
    is_fault = later["state"].gather(windows["end"]) == "fault"
    assert (windows["label"] == "fault").filter(is_fault).mean() > 0.7
    assert (windows["label"] == "fault").filter(~is_fault).mean() < 0.02


def test_a_graph_that_differs_from_torch_is_not_written(tmp_path, monkeypatch):
    call = export._call
    monkeypatch.setattr(export, "_call", lambda *given: {name: each + 1 for name, each in call(*given).items()})
    with pytest.raises(BundleError, match="off torch's"):
        train("impute", generated.weather(200), tmp_path / "out", window=16)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("task", "options", "message"),
    [
        ("classify", {}, "needs a --label"),
        ("impute", {"horizon": 3}, "are for forecasts"),
        ("impute", {"model": {"depth": 3}}, "'depth' is unknown"),
        ("impute", {"model": {"width": 0}}, "width"),
        ("impute", {"non_negative": "snow"}, "bounds.* found 'snow'"),
        ("impute", {"minutes": 0}, "minutes"),
        ("impute", {"colour": "red"}, "colour: unknown"),
    ],
)
def test_a_mistake_is_refused_before_any_fitting(tmp_path, task, options, message):
    with pytest.raises(InputError, match=message):
        train(task, generated.weather(200), tmp_path / "out", **options)
