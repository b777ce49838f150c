import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import gapcast
from tests import generated
from tests.serving import gapcast_command, running

pytestmark = pytest.mark.system
HOSTILE = '<img src=x onerror=alert(1)><b>it\'s $(exit 1), "so" --id</b>'
SHOPS = generated.shops(12).with_columns(visits=pl.col("sales") * 3 + pl.int_range(pl.len()) % 7, remark=pl.lit("fine"))


def settled(page):
    page.wait_for_selector("body[aria-busy=false]", timeout=40_000)
    return page.inner_text("#error" if page.is_visible("#error") else "#status")


def searched(page):
    settled(page)
    page.wait_for_selector("#search[data-busy=false]", timeout=40_000)


def drawn(page, axis="x"):
    return page.evaluate("axis => Object.fromEntries((chart.data ?? []).map(each => [each.name, each[axis]]))", axis)


def choose(page, control, value):
    page.select_option(control, value)
    return settled(page)


def give_role(page, column, role):
    page.get_by_label(f"Role of {column}", exact=True).select_option(role)
    return settled(page)


def roles(page):
    return page.locator("#columns select").evaluate_all("every => every.map(each => each.value)")


def switch(page, task):
    page.check(f"[name=task][value={task}]")
    return settled(page)


def enter(page, field, text):
    page.fill(field, text)
    page.keyboard.press("Enter")
    return settled(page)


def hide(page, start, end):
    page.fill("#from", start)
    return enter(page, "#to", end)


def downloaded(page):
    with page.expect_download() as download:
        page.click("#download")
    return download.value.suggested_filename, download.value.path().read_bytes()


def held(page, pattern):
    """The requests that match wait in this list, until the test lets them go on."""
    routes = []
    page.route(pattern, lambda route: routes.append(route))
    return routes


def released(page, routes, count):
    while len(routes) < count:
        page.wait_for_timeout(20)
    routes[-1].continue_()


@pytest.fixture(scope="module")
def open_page(long_visit, shipped):
    page = long_visit(shipped.base_url)
    settled(page)
    return page


@pytest.fixture
def page(open_page):
    """Loading takes seconds, so tests share one page. Opening a file resets all that is not reset here."""
    yield open_page
    open_page.unroute_all(behavior="ignoreErrors")
    open_page.set_viewport_size({"width": 1280, "height": 720})
    open_page.evaluate("() => { job.task.value = 'impute'; level.value = ''; more.open = false }")


@pytest.fixture
def upload(page, tmp_path):
    def opened(name, table):
        (tmp_path / name).write_text(table if isinstance(table, str) else table.write_csv())
        page.set_input_files("#file", tmp_path / name)
        return settled(page)

    return opened


@pytest.fixture
def shops(page, upload):
    upload("shops.csv", SHOPS)
    give_role(page, "shop", "id")
    return page


@pytest.fixture(scope="module")
def locked():
    with running(GAPCAST_API_KEY="sesame") as http:
        yield http


def test_each_task_and_shipped_model_answers_an_example(page):
    page.click("#example")
    settled(page)
    assert {"observed", "filled", "interval", "uncertainty"} <= drawn(page).keys()
    switch(page, "forecast")
    assert page.input_value("#model") == "general-forecast"
    assert {"forecast", "existence"} <= drawn(page).keys()
    assert "48 steps ahead" in choose(page, "#model", "parking")
    switch(page, "classify")
    assert {"flat", "filled"} <= drawn(page).keys()


def test_the_download_is_the_commands_answer_for_the_whole_file_whatever_is_hidden(page, upload, tmp_path):
    upload("shops.csv", pl.concat([SHOPS, SHOPS.head(2).with_columns(pl.col("sales") + 9)]))
    give_role(page, "shop", "id")
    searched(page)  # requests that share a call of the engine may differ in their last digits
    assert "hidden readings" in hide(page, "2025-06-03T08:00", "2025-06-03T12:00")
    for contents, options in (("filled", []), ("same", ["--like-input"])):
        page.select_option("#contents", contents)
        gapcast_command(
            "impute", "general", tmp_path / "shops.csv", "--id", "shop", *options, "--out", tmp_path / "o.csv"
        )
        assert downloaded(page) == ("shops-filled.csv", (tmp_path / "o.csv").read_bytes())


def test_each_copy_runs_and_gives_the_download_and_a_files_names_stay_text(page, upload, tmp_path):
    name = "-it's $(exit 1) <b>.csv"
    upload(name, generated.weather(100).select("time", pl.col("temp").alias(HOSTILE), "load"))
    give_role(page, "load", "ignored")
    choose(page, "#level", "0.8")
    assert page.text_content(".ytitle") == page.input_value("#channel") == HOSTILE
    assert page.inner_text("#file-name") == name
    assert page.locator("main img, main b").count() == 0
    searched(page)
    out, expected = name.replace(".csv", "-filled.csv"), downloaded(page)[1]
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    for button in ("#command", "#curl"):
        page.click(button)
        page.wait_for_selector("#copy-hint:has-text('It is copied')")
        copied = page.evaluate("() => navigator.clipboard.readText()")
        subprocess.run(["sh", "-c", copied], cwd=tmp_path, env=os.environ | {"PATH": path}, check=True)
        assert (tmp_path / out).read_bytes() == expected
        (tmp_path / out).unlink()
    page.click("#python")
    script = page.input_value("#snippet") + "\nanswer.write_csv('python.csv')"
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    ours, theirs = (pl.read_csv(each).drop("time").to_numpy() for each in (tmp_path / "python.csv", expected))
    np.testing.assert_allclose(ours, theirs, rtol=1e-5, atol=1e-5)


def test_a_control_that_is_used_while_a_request_is_under_way_loses_nothing(shops):
    downloads, charts = held(shops, "**/impute?model=general-impute&id=shop"), held(shops, "**/playground/series?*")
    shops.click("#download")
    shops.select_option("#series", "south")
    shops.select_option("#level", "0.5")
    shops.select_option("#channel", "visits")
    released(shops, charts, 2)
    settled(shops)
    assert shops.inner_text("#chart-title") == "visits in series south"
    assert drawn(shops, "y")["observed"] == SHOPS.filter(shop="south")["visits"].to_list()
    assert "level=0.5" in charts[-1].request.url
    with shops.expect_download() as download:
        released(shops, downloads, 1)
    assert pl.read_csv(download.value.path(), infer_schema=False)["shop"].n_unique() == 4


def test_a_failed_request_takes_the_chart_down_and_can_be_tried_again(shops):
    shops.route("**/playground/series?*", lambda route: route.abort(), times=1)
    assert "cannot be reached" in choose(shops, "#series", "north")
    assert (shops.is_visible("#chart"), drawn(shops)) == (False, {})
    shops.click("#error >> text=Try again")
    settled(shops)
    assert drawn(shops, "y")["observed"] == SHOPS.filter(shop="north")["sales"].to_list()


def test_a_change_of_model_keeps_the_series_the_channel_and_the_hidden_stretch(shops):
    choose(shops, "#series", "north")
    choose(shops, "#channel", "visits")
    hide(shops, "2025-06-12T08:00", "2025-06-12T12:00")
    hidden = drawn(shops)["hidden truth"]
    switch(shops, "forecast")
    assert shops.inner_text("#chart-title") == "visits in series north"
    assert drawn(shops)["hidden truth"] == hidden == [f"2025-06-12T{hour:02}:00:00" for hour in range(8, 13)]
    enter(shops, "#horizon", "2d")
    assert len(drawn(shops)["forecast"]) == 48
    assert "expected at most 1024" in enter(shops, "#horizon", "5000")
    assert shops.get_attribute("#horizon", "aria-invalid") == "true"


def test_the_id_that_one_model_remembers_holds_for_the_next(page, upload):
    switch(page, "forecast")
    choose(page, "#model", "parking")
    upload("parks.csv", generated.shops(7).rename({"shop": "SystemCodeNumber", "sales": "Occupancy"}))
    choose(page, "#series", "south")
    switch(page, "impute")
    assert page.inner_text("#chart-title") == "Occupancy in series south"


def test_a_new_file_is_named_and_takes_none_of_the_last_ones_options(shops, upload):
    shops.click("#more summary")
    enter(shops, "[name=freq]", "2h")
    assert "1 is set" in shops.inner_text("#more summary")
    hide(shops, "2025-06-03T08:00", "2025-06-03T12:00")
    status = upload("weather.csv", generated.weather(100))
    assert (shops.inner_text("#file-name"), shops.input_value("[name=freq]")) == ("weather.csv", "")
    assert "100 steps of 1h" in status
    assert "hidden" not in status


def test_a_refusal_points_at_the_control_that_settles_it_and_names_no_option(page, upload):
    assert "--" not in upload("shops.csv", generated.shops(7))
    assert page.get_attribute("[aria-invalid=true]", "aria-label") == "Role of shop"
    page.click("#error >> text=the role Series id")
    page.keyboard.press("s")
    settled(page)
    assert page.locator("#series option").all_inner_texts() == ["007", "012", "north", "south"]
    assert page.locator("#error:visible, [aria-invalid=true]").count() == 0

    two = generated.shops(7).filter(pl.col("shop").is_in(["north", "south"]))
    upload("shops.csv", two)
    page.click("#error >> text=no series id")
    settled(page)
    page.click("#notes >> text=Shared steps: sum")
    settled(page)
    assert drawn(page, "y")["observed"][0] == two.group_by("time").agg(pl.sum("sales")).sort("time")["sales"][0]

    upload("days.csv", "day,v\n01/02/2025,1\n02/02/2025,2\n04/02/2025,4\n")
    assert page.locator("[name=time_format][aria-invalid=true]").is_visible()
    page.click("#error >> text=%d/%m/%Y")
    assert "4 steps of 1d" in settled(page)


def test_roles_are_shown_and_changed_in_place(page, upload):
    sales = generated.sales(["a"]).drop("store")
    upload("sales.csv", sales.with_columns(units=pl.when(pl.int_range(120) < 114).then("units")))
    assert roles(page) == ["time", "channels", "channels", "ignored", "channels"]
    assert page.locator("#columns tbody td").first.inner_text() == "2023-01-02"
    for column, role in (("expected", "ignored"), ("price", "known"), ("promo", "known")):
        give_role(page, column, role)
    give_role(page, "units", "ignored")  # the last channel, which has to stay
    assert "6 steps ahead" in switch(page, "forecast")
    assert roles(page) == ["time", "channels", "known", "known", "ignored"]
    np.testing.assert_allclose(drawn(page, "y")["forecast"], sales["expected"][114:], rtol=0.15)


def test_a_stretch_is_dragged_or_typed_as_the_axis_shows_it_and_an_impossible_one_is_refused(page, upload):
    upload("weather.csv", generated.weather(100, missing=0).select("time", "temp"))
    for start, end, reason in (
        ("2025-06-04T00:00", "2025-06-03T00:00", "ends before it begins"),
        ("2030-01-01T00:00", "2030-01-02T00:00", "runs from 2025-06-02 00:00 to 2025-06-06 03:00"),
        ("2020-01-01T00:00", "2030-01-01T00:00", "all of the readings"),
        ("", "2025-06-03T00:00", "both ends"),
    ):
        assert "hidden" not in hide(page, start, end)
        assert reason in page.inner_text("#stretch-error")
    assert "Of 3 hidden readings" in hide(page, "2025-06-03T01:00", "2025-06-03T03:00")
    assert page.is_hidden("#stretch-error")
    page.press("#restore", "Enter")
    assert "hidden" not in settled(page)

    page.locator("#chart").scroll_into_view_if_needed()
    box = page.locator("#chart").bounding_box()
    page.mouse.move(box["x"] + 400, box["y"] + 150)
    page.mouse.down()
    page.mouse.move(box["x"] + 500, box["y"] + 150, steps=5)
    page.mouse.up()
    page.wait_for_selector("#status:has-text('hidden readings')")
    assert drawn(page)["hidden truth"][0].startswith(page.input_value("#from"))


def test_totals_are_listed_with_their_intervals_and_can_be_downloaded(page, upload):
    frame = generated.weather(24 * 12).select("time", "load")
    upload("load.csv", frame)
    choose(page, "#totals", "1d")
    page.click("#later")
    totals = gapcast.load("general").impute(frame, totals="1d").to_frame()
    _, _, total, lower, upper = totals.row(10)
    row = page.locator("#periods tbody tr").first.locator("*").all_inner_texts()
    assert row == ["2025-06-12", f"{total:,.0f}", f"{lower:,.0f} to {upper:,.0f}"]
    page.select_option("#contents", "totals")
    name, content = downloaded(page)
    assert (name, pl.read_csv(content)["load"].to_list()) == (
        "load-totals.csv",
        pytest.approx(totals["load"].to_list()),
    )


def test_each_class_has_its_bar_and_the_likeliest_its_explanation(page, upload, shipped):
    frame = generated.walks(1).select("step", gyro_x="x", accel_z="y").head(11)
    switch(page, "classify")
    upload("walk.csv", frame)
    headers = {"content-type": "text/csv", "accept": "application/json"}
    (expected,) = shipped.post("/classify?explain=true", content=frame.write_csv(), headers=headers).json()["series"]
    widths = page.locator("#classes .bar div").evaluate_all(
        "bars => bars.map(bar => parseFloat(bar.style.width) / 100)"
    )
    shown = dict(zip(page.locator("#classes th").all_inner_texts(), widths, strict=True))
    assert shown == pytest.approx(expected["probabilities"], abs=1e-4)
    name, effect = next(iter(expected["explanation"]["channels"].items()))
    assert page.locator("#effects tbody tr").first.inner_text().split() == [name, f"{100 * effect:.1f}"]


def test_a_recording_that_falls_silent_is_drawn_with_a_gap_in_its_classes(page, upload):
    switch(page, "classify")
    readings = [None if 20 < step < 60 else step % 5 for step in range(80)]
    assert "It ends as" in upload("in.csv", pl.DataFrame({"time": range(80), "gyro_x": readings}))
    assert None in drawn(page, "y")["flat"]


def test_the_series_with_the_most_gaps_and_anomalies_are_listed_and_lead_to_their_charts(page, upload):
    steps = np.arange(300)
    wave = np.sin(steps / 9)
    levels = {"clean": wave, "holed": np.where(steps % 4 == 1, np.nan, wave), "spiked": wave + (steps == 150)}
    frames = [pl.DataFrame({"site": name, "step": steps, "level": each}) for name, each in levels.items()]
    upload("sites.csv", pl.concat(frames))
    give_role(page, "site", "id")
    searched(page)
    first = page.locator("#ranking tbody tr").first
    assert first.inner_text().split() == ["holed", "25%", "0"]
    page.select_option("#rank-by", "anomalies")
    assert first.inner_text().split() == ["spiked", "0%", "1"]
    first.locator("button").press("Enter")
    assert "1 anomaly" in settled(page)
    assert drawn(page)["anomaly"] == [150]
    assert page.evaluate("() => document.activeElement.textContent") == "spiked"


def test_of_100_000_points_only_what_can_be_seen_is_drawn_and_a_spike_is_among_it(page, upload):
    values = np.sin(np.arange(100_000) / 50) + 9 * (np.arange(100_000) == 54_321)
    page.route("**/impute?*", lambda route: route.abort())  # the search for anomalies would outlast the test
    assert "100,000 steps" in upload("long.csv", pl.DataFrame({"level": values}))
    assert max(map(len, drawn(page).values())) <= 1200
    assert 54_321 in drawn(page)["observed"]
    page.fill("#from", "54000")
    page.fill("#to", "54500")
    page.press("#zoom", "Enter")
    assert drawn(page)["observed"] == list(range(53_999, 54_502))


def test_the_keyboard_reaches_every_control_and_each_has_a_name(shops):
    searched(shops)
    controls = "main :is(button, select, summary, input:not([type=radio]), :checked[type=radio]):visible"
    shops.locator(controls).evaluate_all(
        "every => every.forEach(each => each.onfocus = () => each.dataset.reached = 1)"
    )
    shops.focus("header a")
    for _ in range(60):
        shops.keyboard.press("Tab")
    assert shops.locator(controls + ":not([data-reached])").count() == 0
    is_named = "each => each.labels?.length || each.ariaLabel || (each.tagName != 'SELECT' && each.textContent)"
    assert shops.locator(controls).evaluate_all(f"every => every.every({is_named})")


def test_it_fits_a_phone_and_follows_dark_mode(shops):
    choose(shops, "#totals", "1d")
    shops.click("#more summary")
    shops.set_viewport_size({"width": 360, "height": 740})
    shops.emulate_media(color_scheme="dark")
    shops.wait_for_selector("#chart .main-svg[style*='rgb(17, 26, 46)'][width='316']")
    assert shops.evaluate("() => document.documentElement.scrollWidth") <= 360


def test_a_file_can_be_dropped_anywhere(page):
    dropped = page.evaluate_handle("() => new DataTransfer()")
    dropped.evaluate("transfer => transfer.items.add(new File(['v\\n1\\n\\n3\\n4\\n'], 'dropped.csv'))")
    page.dispatch_event("header", "drop", {"dataTransfer": dropped})
    assert "4 steps, with 25% missing" in settled(page)


def test_a_key_with_a_curly_quote_is_refused_as_a_key_and_the_right_one_then_works(visit, locked):
    page = visit(locked.base_url)
    page.fill("#key", "“sesame”")
    page.keyboard.press("Enter")
    assert "That key was refused. It holds the character “" in page.wait_for_selector("#key-error").inner_text()
    assert "missing" in enter(page, "#key", "sesame")
    for button in ("#curl", "#python"):
        page.click(button)
        assert "GAPCAST_API_KEY" in page.input_value("#snippet")
        assert "sesame" not in page.input_value("#snippet")


@pytest.mark.parametrize("leave", [("#key", "Escape"), ("#cancel", "Enter")], ids=["escape", "cancel"])
def test_after_the_key_dialog_is_left_opening_a_file_asks_again(visit, locked, tmp_path, leave):
    page = visit(locked.base_url)
    page.wait_for_selector("#login[open]")
    page.press(*leave)
    assert settled(page) == "This server needs its API key. Try again"
    generated.weather(50).write_csv(tmp_path / "in.csv")
    page.set_input_files("#file", tmp_path / "in.csv")
    assert "50 steps" in enter(page, "#key", "sesame")


def test_the_api_page_works_offline(visit, shipped):
    assert visit(shipped.base_url.join("/docs")).wait_for_selector("text=/forecast").is_visible()
