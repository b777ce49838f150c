import polars as pl
import pytest

from tests import generated
from tests.serving import gapcast_command

pytestmark = pytest.mark.system
HOSTILE = "</script><img src=x>"
CASES = {
    "general-impute": (generated.weather(900).rename({"temp": HOSTILE}), [], ["by gap length", HOSTILE]),
    "general-forecast": (generated.shops(), ["--id", "shop"], ["Coverage by horizon", "Reliability"]),
    "gait": (
        generated.walks(40).rename({"x": "gyro_x"}).with_columns(pace=pl.lit("flat")),
        ["--id", "walk", "--label", "pace"],
        ["Confusion matrix", "Reliability"],
    ),
}


@pytest.mark.parametrize("model", CASES)
def test_a_report_needs_nothing_but_itself_and_begins_with_the_verdict(model, visit, tmp_path):
    frame, options, expected = CASES[model]
    frame.write_csv(tmp_path / "data.csv")
    done = gapcast_command("evaluate", model, tmp_path / "data.csv", "--report", tmp_path / "report.html", *options)
    assert done.returncode == 0, done.stderr
    page = visit((tmp_path / "report.html").as_uri())
    assert "checks" in page.locator("h2").first.inner_text()
    for text in expected:
        assert page.locator("svg text", has_text=text).count()
    assert page.locator("img").count() == 0
