import os

import pytest
from filelock import FileLock

import gapcast
from tests import generated
from tests.serving import running

os.environ.setdefault("OMP_NUM_THREADS", "1")  # the networks here are tiny, and servers run beside them


RECIPES = {
    "weather": ("impute", generated.weather, 300, {"window": 48}),
    "plain": (
        "forecast",
        lambda: generated.weather(600).select("temp"),
        20,
        {"window": 32, "horizon": 4, "model": "uasa"},
    ),
    "walks": ("classify", generated.walks, 200, {"id": "walk", "time": "step", "label": "pace"}),
    "shops": ("forecast", generated.shops, 200, {"id": "shop", "window": 336, "horizon": 24, "model": "timeflies"}),
}


@pytest.fixture(scope="session")
def bundles(tmp_path_factory, worker_id):
    """A folder of briefly trained bundles. `plain` was trained without stamps, so it takes any grid.

    Parallel workers share it, and share the training by beginning at opposite ends.
    """
    root = tmp_path_factory.getbasetemp()
    root = root if worker_id == "master" else root.parent
    for name, (task, data, steps, options) in list(RECIPES.items())[:: -1 if worker_id[-1] in "13" else 1]:
        with FileLock(root / f"{name}.lock"):
            if not (out := root / "bundles" / name).exists():
                gapcast.train(task, data(), out=out, config={"fit": {"steps": steps}}, quiet=True, **options)
    return root / "bundles"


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
