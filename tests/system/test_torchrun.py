import subprocess
import sys

import pytest

import gapcast
from tests import generated
from tests.serving import free_port

pytestmark = pytest.mark.system
TRAIN = """
import hashlib, os, gapcast.cli, gapcast.training.pipeline as pipeline
finish = pipeline.finish_bundle
def record(network, *rest):
    weights = b"".join(each.numpy().tobytes() for each in network.state_dict().values())
    open("weights-" + os.environ["RANK"], "w").write(hashlib.sha256(weights).hexdigest())
    return finish(network, *rest)
pipeline.finish_bundle = record
gapcast.cli.main()
"""


def test_two_processes_train_one_model(tmp_path):
    generated.walks().write_csv(tmp_path / "walks.csv")
    (tmp_path / "train.py").write_text(TRAIN)
    launcher = f"-m torch.distributed.run --nproc-per-node 2 --master-addr 127.0.0.1 --master-port {free_port()}"
    command = "train classify walks.csv --id walk --time step --label pace --minutes 0.3 --device cpu --out walks"
    done = subprocess.run(
        [sys.executable, *launcher.split(), "train.py", *command.split()], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert done.stderr.count("wrote walks") == 1
    assert (tmp_path / "weights-0").read_text() == (tmp_path / "weights-1").read_text()
    assert gapcast.load(tmp_path / "walks").card.scores["accuracy"].model > 0.9
