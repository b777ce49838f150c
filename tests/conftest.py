import os

import pytest

import gapcast
from tests import generated
from tests.serving import running

os.environ.setdefault("OMP_NUM_THREADS", "1")  # the networks here are tiny, and servers run beside them


@pytest.fixture(scope="session")
def bundles(tmp_path_factory):
    """A folder of briefly trained bundles. `plain` was trained without stamps, so it takes any grid."""
    folder = tmp_path_factory.mktemp("bundles")

    def train(name, task, data, steps, **options):
        gapcast.train(task, data, out=folder / name, config={"fit": {"steps": steps}}, quiet=True, **options)

    train("weather", "impute", generated.weather(), 300, window=48)
    train("walks", "classify", generated.walks(), 200, id="walk", time="step", label="pace")
    train("shops", "forecast", generated.shops(), 200, id="shop", window=336, horizon=24, model="timeflies")
    train("plain", "forecast", generated.weather(600).select("temp"), 20, window=32, horizon=4, model="uasa")
    return folder


@pytest.fixture(scope="session")
def weather(bundles):
    return gapcast.load(bundles / "weather")


@pytest.fixture(scope="session")
def walks(bundles):
    return gapcast.load(bundles / "walks")


@pytest.fixture(scope="session")
def shops(bundles):
    return gapcast.load(bundles / "shops")


@pytest.fixture(scope="session")
def plain(bundles):
    return gapcast.load(bundles / "plain")


@pytest.fixture(scope="session")
def http(bundles):
    with running(bundles) as client:
        yield client


@pytest.fixture(scope="session")
def shipped():
    with running() as client:
        yield client
