"""The manual's examples run."""

import json
import re
from pathlib import Path

import gapcast
from gapcast.service.schemas import JsonRequest
from gapcast.service.settings import Settings
from gapcast.training.settings import Config

DOCS = Path(__file__).parents[1] / "docs"


def example(page, language):
    return re.search(rf"```{language}\n(.*?)```", (DOCS / page).read_text(), re.DOTALL)[1]


def test_the_python_example_forecasts_four_steps():
    names = {}
    exec(example("python.md", "python"), names)
    assert names["result"].values.shape == (4, 1)


def test_the_example_request_is_one_for_a_shipped_model():
    request = JsonRequest.model_validate(json.loads(example("http.md", "json")))
    assert set(request.channels) < set(gapcast.load(request.model).card.channels)


def test_every_setting_is_in_the_operations_page():
    page = (DOCS / "operations.md").read_text()
    assert [name for name in Settings.model_fields if f"`{name.upper()}`" not in page] == []


def test_the_example_config_spells_out_the_defaults(tmp_path):
    (tmp_path / "config.toml").write_text(example("cli.md", "toml"))
    config = Config.read(tmp_path / "config.toml")
    assert (config.fit, config.loss) == (Config().fit, Config().loss)
