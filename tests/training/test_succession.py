"""Retraining into a folder that holds a bundle."""

import os
import shutil
import signal

import polars as pl
import pytest
from typer.testing import CliRunner

import gapcast
from gapcast.bundle.storage import Bundle, bundles_in
from gapcast.cli import app
from gapcast.errors import KeptError
from gapcast.training import fit, pipeline
from tests import generated
from tests.serving import gapcast_command

WALKS = {"id": "walk", "time": "step", "label": "pace", "quiet": True}
UNTRAINED = {"config": {"fit": {"steps": 1, "learning_rate": 1e-9}}}


@pytest.fixture
def folder(bundles, tmp_path):
    return shutil.copytree(bundles / "walks", tmp_path / "walks")


def version(folder):
    return Bundle.read(folder).version


def test_a_worse_bundle_is_turned_away_with_a_status_of_its_own(folder, tmp_path):
    before = version(folder)
    generated.walks(300).write_csv(tmp_path / "walks.csv")
    (tmp_path / "brief.toml").write_text("[fit]\nsteps = 1\nlearning_rate = 1e-9\n[model]\ncommittee = false")
    roles = ["--id", "walk", "--time", "step", "--label", "pace", "--config", tmp_path / "brief.toml"]
    done = gapcast_command("train", "classify", tmp_path / "walks.csv", *roles, "--out", folder, "--overwrite")
    assert (done.returncode, version(folder)) == (3, before)
    assert "which is better: its log loss on" in done.stderr
    assert "--force" in done.stderr


def test_a_classifier_of_the_same_series_with_scrambled_labels_is_turned_away(folder):
    walks = generated.walks()
    scrambled = walks.with_columns(
        pace=pl.when(pl.col("walk").hash(1) % 2 == 0).then(pl.lit("fast")).otherwise(pl.lit("slow"))
    )
    with pytest.raises(KeptError, match="which is better: its log loss on the cases"):
        gapcast.train("classify", scrambled, out=folder, overwrite=True, **WALKS, **UNTRAINED)


def test_force_replaces_it_and_restore_brings_it_back(folder):
    before = version(folder)
    (folder / "notes.txt").write_text("mine")
    forced = gapcast.train("classify", generated.walks(60), out=folder, force=True, **WALKS, **UNTRAINED).card.version
    assert forced != before
    assert bundles_in(folder.parent) == bundles_in(folder) == [folder]
    for expected in (before, forced):
        CliRunner().invoke(app, ["restore", str(folder)], catch_exceptions=False)
        assert version(folder) == expected
    assert (folder / "notes.txt").read_text() == "mine"


def test_one_with_other_channels_is_replaced(folder):
    other = generated.walks(60).rename({"x": "z"})
    assert gapcast.train("classify", other, out=folder, overwrite=True, **WALKS, **UNTRAINED).card.channels == [
        "z",
        "y",
    ]


def test_a_forecaster_that_is_as_good_takes_over(bundles, tmp_path, capsys):
    folder = shutil.copytree(bundles / "shops", tmp_path / "shops")
    gapcast.train("forecast", generated.shops(58), out=folder, start=folder, overwrite=True, **UNTRAINED)
    assert "replaced: the old bundle's error on" in capsys.readouterr().err
    assert version(folder / ".previous") == version(bundles / "shops") != version(folder)


def test_a_run_that_is_stopped_at_once_replaces_nothing_even_by_force(folder, monkeypatch):
    before = version(folder)
    monkeypatch.setattr(fit, "draw_passes", lambda _: os.kill(os.getpid(), signal.SIGINT))
    with pytest.raises(KeptError, match="stopped before it had learned"):
        gapcast.train("classify", generated.walks(60), out=folder, force=True, **WALKS)
    assert version(folder) == before


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_run_that_is_stopped_during_calibration_keeps_its_fit(tmp_path, monkeypatch, number):
    calibrate, handler = pipeline.calibrate, signal.getsignal(number)

    def stopped(*arguments):
        os.kill(os.getpid(), number)
        return calibrate(*arguments)

    monkeypatch.setattr(pipeline, "calibrate", stopped)
    model = gapcast.train("classify", generated.walks(40), out=tmp_path / "new", **WALKS, **UNTRAINED)
    assert model.card.classes == ["fast", "slow"]
    assert signal.getsignal(number) == handler


def test_a_bundle_holds_no_id(bundles):
    assert b"north" not in (bundles / "shops/manifest.json").read_bytes()
