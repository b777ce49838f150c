import json
import subprocess
import sys

import numpy as np
import polars as pl
import pytest

from tests import generated
from tests.serving import running

pytestmark = pytest.mark.system
HOSTILE = "<img src=x onerror=alert(1)><b>it's</b>"


def settled(page):
    page.wait_for_selector("body[aria-busy=false]", timeout=90_000)
    return page.inner_text("#status")


def drawn(page):
    return page.evaluate("() => Object.fromEntries(chart.data.map(each => [each.name, each.x.length]))")


def upload(page, path, frame):
    frame.write_csv(path)
    page.set_input_files("#file", path)
    return settled(page)


@pytest.fixture
def page(visit, shipped):
    page = visit(shipped.base_url)
    settled(page)
    return page


def test_each_shipped_model_answers_its_example(page):
    assert {"observed", "filled", "interval", "uncertainty"} <= drawn(page).keys()
    for model, traces in {
        "gait": {"flat", "filled"},
        "parking": {"forecast", "existence"},
        "general-forecast": {"forecast"},
    }.items():
        page.select_option("#model", model)
        settled(page)
        assert traces <= drawn(page).keys()


def test_dragging_or_typing_hides_a_stretch_and_shows_the_truth_beside_the_fill(page):
    box = page.locator("#chart").bounding_box()
    page.mouse.move(box["x"] + 400, box["y"] + 150)
    page.mouse.down()
    page.mouse.move(box["x"] + 500, box["y"] + 150, steps=5)
    page.mouse.up()
    page.wait_for_selector("#status:has-text('hidden readings')")
    page.press("#restore", "Enter")
    assert "hidden" not in settled(page)
    page.focus("#from")
    for key in ("1", "0", "Tab", "4", "9", "Enter"):
        page.keyboard.press(key)
    status = settled(page)
    assert f"Of {drawn(page)['hidden truth']} hidden readings" in status


def test_a_files_names_stay_text_and_the_request_can_be_taken_away(page, tmp_path):
    upload(
        page,
        tmp_path / "in.csv",
        generated.weather(100).select("time", pl.col("temp").alias(HOSTILE), note=pl.lit("x")),
    )
    assert page.text_content(".ytitle") == page.input_value("#channel") == HOSTILE
    assert page.locator("main img, main b").count() == 0
    with page.expect_download() as download:
        page.click("#download")
    assert pl.read_csv(download.value.path())[HOSTILE].null_count() == 0
    page.click("#curl")
    copied = page.evaluate("() => navigator.clipboard.readText()")
    assert json.loads(subprocess.check_output(["sh"], input=copied.encode()))["channels"] == [HOSTILE]
    page.click("#python")
    assert b"general-impute" in subprocess.check_output([sys.executable, "-c", page.input_value("#snippet")])


def test_the_servers_error_is_shown_in_words_with_the_option_that_settles_it(page, tmp_path):
    upload(page, tmp_path / "shops.csv", generated.shops(14))
    assert "--id" in page.inner_text("#error")
    page.fill("input[name=id]", "shop")
    page.keyboard.press("Enter")
    settled(page)
    assert page.locator("#series option").all_inner_texts() == ["007", "012", "north", "south"]
    assert page.is_hidden("#error")


def test_of_100_000_points_only_what_can_be_seen_is_drawn_and_a_spike_is_among_it(page, tmp_path):
    values = np.sin(np.arange(100_000) / 50) + 9 * (np.arange(100_000) == 54_321)
    assert "100,000 steps" in upload(page, tmp_path / "long.csv", pl.DataFrame({"level": values}))
    assert max(drawn(page).values()) < 2000
    assert page.evaluate("() => chart.data.find(each => each.name == 'observed').x.includes(54321)")


def test_a_spike_is_marked_as_an_anomaly(page, tmp_path):
    upload(page, tmp_path / "spike.csv", pl.DataFrame({"level": np.sin(np.arange(300) / 9) + (np.arange(300) == 150)}))
    assert 150 in page.evaluate("() => chart.data.find(each => each.name == 'anomaly').x")


def test_it_fits_a_phone_and_follows_dark_mode(page):
    page.set_viewport_size({"width": 360, "height": 740})
    page.emulate_media(color_scheme="dark")
    page.wait_for_selector("#chart .main-svg[style*='rgb(17, 26, 46)']")
    page.wait_for_timeout(500)  # Plotly resizes after a pause
    assert page.evaluate("() => document.documentElement.scrollWidth") <= 360


def test_it_asks_for_the_key_until_it_is_right(visit):
    with running(GAPCAST_API_KEY="sesame") as http:
        page = visit(http.base_url)
        page.fill("#key", "wrong")
        page.keyboard.press("Enter")
        page.fill("#key[placeholder*=refused]", "sesame")
        page.keyboard.press("Enter")
        assert "missing" in settled(page)
        page.click("#curl")
        assert "sesame" not in page.input_value("#snippet")


def test_the_api_page_works_offline(visit, shipped):
    assert visit(shipped.base_url.join("/docs")).wait_for_selector("text=/forecast").is_visible()


def test_a_recording_that_falls_silent_is_drawn_with_a_gap_in_its_classes(page, tmp_path):
    page.select_option("#model", "gait")
    settled(page)
    readings = [None if 20 < step < 60 else step % 5 for step in range(80)]
    assert "It ends as" in upload(page, tmp_path / "in.csv", pl.DataFrame({"time": range(80), "gyro_x": readings}))
    assert page.evaluate("() => chart.data.find(each => each.name == 'flat').y.includes(null)")
