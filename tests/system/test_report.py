import polars as pl
import pytest

from tests import generated
from tests.serving import gapcast_command

pytestmark = pytest.mark.system
HOSTILE = "</script><img src=x>"
CASES = {
    "general-impute": (generated.weather(900).rename({"temp": HOSTILE}), [], ["by gap length", HOSTILE]),
    "general-forecast": (generated.shops(21), ["--id", "shop"], ["Coverage by horizon", "Reliability"]),
    "gait": (
        generated.walks(40).rename({"x": "gyro_x"}).with_columns(pace=pl.lit("flat")),
        ["--id", "walk", "--label", "pace"],
        ["Confusion matrix", "Reliability"],
    ),
}


@pytest.fixture
def report(visit, tmp_path):
    def of(model, frame, *options):
        frame.write_csv(data := tmp_path / "<img src=x>.csv")
        done = gapcast_command("evaluate", model, data, "--report", tmp_path / "report.html", *options)
        assert done.returncode == 0, done.stderr
        return visit((tmp_path / "report.html").as_uri())

    return of


@pytest.mark.parametrize("model", CASES)
def test_a_report_needs_nothing_but_itself_and_begins_with_what_to_do(model, report):
    frame, options, expected = CASES[model]
    page = report(model, frame, *options)
    assert page.inner_text("h1") == f"Can I trust {model} on <img src=x>.csv?"
    assert page.locator("h2").first.inner_text().startswith("Do not trust" if model == "gait" else "Use the general")
    for text in expected:
        assert page.locator("svg text", has_text=text).count()
    assert page.locator("img").count() == 0
    tables = page.locator("table").all_inner_texts()
    assert len({each.partition("\n")[2] for each in tables}) == len(tables)


def test_a_report_names_the_horizon_explains_its_figures_and_ticks_nothing_that_was_not_tested(report):
    page = report("general-forecast", generated.weather(300, missing=0).select("time", "load"), "--horizon", "6h")
    assert "forecast 6 steps of 1h ahead" in page.inner_text("header")
    assert "forecasts of 'load' are off by" in page.inner_text(".verdict")
    methods = page.locator("table").first
    assert set(methods.locator("th").all_inner_texts()[1:]) < set(page.locator("dt").all_inner_texts())
    assert page.locator("li.pass", has_text="arrives").count() == 0
    assert "not tested" in page.inner_text("li.untested")
    assert page.locator("svg text", has_text="Reliability").count() == 0
