import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import onnx
import pytest

import gapcast
from gapcast.bundle.storage import Bundle, bundles_in, check_target, shipped_folder
from gapcast.engines.onnx_engine import OnnxEngine
from gapcast.errors import BundleError, EngineError, InputError, UnknownModelError


@pytest.fixture
def copy(bundles, tmp_path):
    return shutil.copytree(bundles / "walks", tmp_path / "walks")


def test_an_altered_bundle_is_refused_by_name(copy):
    (copy / "impute.onnx").write_bytes((copy / "impute.onnx").read_bytes()[:-1])
    with pytest.raises(BundleError, match=r"'walks': impute\.onnx is truncated or altered"):
        gapcast.load(copy)


def test_a_newer_format_asks_for_an_upgrade(copy):
    (copy / "manifest.json").write_text('{"format": 99}')
    with pytest.raises(BundleError, match="upgrade gapcast"):
        gapcast.load(copy)


def test_overwriting_replaces_the_bundle_and_keeps_the_users_files(bundles, copy):
    (copy / "notes.txt").write_text("mine")
    Bundle.read(bundles / "shops").write(copy)
    assert {each.name for each in copy.iterdir()} == {
        "notes.txt",
        "manifest.json",
        "forecast.onnx",
        "weights.safetensors",
    }
    assert Bundle.read(copy).version == Bundle.read(bundles / "shops").version


def test_when_the_disk_fills_then_the_earlier_bundle_is_whole(bundles, copy, monkeypatch):
    before, other = Bundle.read(copy), Bundle.read(bundles / "shops")

    def full(*_):
        raise OSError("No space left on device")

    monkeypatch.setattr(Path, "write_bytes", full)
    with pytest.raises(OSError, match="No space"):
        other.write(copy)
    assert Bundle.read(copy) == before
    assert list(copy.parent.iterdir()) == [copy]


def test_when_training_is_killed_as_it_writes_then_the_earlier_bundle_is_whole(bundles, copy):
    before = Bundle.read(copy)
    script = (
        "import os, sys; from pathlib import Path; from gapcast.bundle.storage import Bundle\n"
        "write = Path.write_bytes; Path.write_bytes = lambda *both: (write(*both), os._exit(9))\n"
        "Bundle.read(Path(sys.argv[1])).write(Path(sys.argv[2]))"
    )
    assert subprocess.run([sys.executable, "-c", script, bundles / "shops", copy]).returncode == 9
    assert Bundle.read(copy) == before
    assert bundles_in(copy.parent) == [copy]


def test_a_link_that_leaves_the_folder_is_not_followed(copy):
    (copy / "impute.onnx").rename(copy.parent / "outside")
    (copy / "impute.onnx").symlink_to(copy.parent / "outside")
    with pytest.raises(BundleError, match="not a file inside its folder"):
        gapcast.load(copy)


def test_a_graph_cannot_take_its_weights_from_another_file(copy, monkeypatch):
    monkeypatch.chdir(copy.parent)
    bundle = Bundle.read(copy)
    onnx.save(onnx.load(copy / "impute.onnx"), "split.onnx", save_as_external_data=True, location="outside")
    replace(bundle, files={**bundle.files, "impute.onnx": Path("split.onnx").read_bytes()}).write(copy)
    with pytest.raises(EngineError, match="cannot be loaded"):
        gapcast.load(copy)


def test_training_never_writes_over_what_it_was_not_told_to(copy):
    with pytest.raises(InputError, match="--overwrite"):
        check_target(copy, overwrite=False)
    with pytest.raises(InputError, match="is not a bundle"):
        check_target(copy.parent, overwrite=True)


def test_an_unknown_model_lists_the_shipped_ones():
    with pytest.raises(UnknownModelError, match="'gait', 'general-forecast'"):
        gapcast.load("nothing")


def test_a_gpu_that_is_not_there_fails_loudly(bundles):
    with pytest.raises(EngineError):
        OnnxEngine(Bundle.read(bundles / "walks"), "cuda:999")


@pytest.mark.parametrize("folder", bundles_in(shipped_folder()), ids=lambda folder: folder.name)
def test_a_shipped_bundle_is_small_credited_and_better_than_its_baseline(folder):
    manifest = Bundle.read(folder).manifest
    assert sum(file.stat().st_size for file in folder.iterdir()) <= (2_000_000 if manifest.channels else 5_000_000)
    assert manifest.credit
    score = manifest.scores.get("mae") or manifest.scores["log_loss"]
    assert score.model < score.baseline
