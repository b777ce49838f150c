import pickle
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest
from polars.testing import assert_frame_equal

import gapcast
from gapcast.errors import BusyError, InputError, UnavailableError, UnknownModelError
from tests import generated
from tests.serving import running


@pytest.fixture(scope="module")
def small_server(bundles):
    with (
        running(bundles, GAPCAST_MAX_CELLS="2000", GAPCAST_API_KEY="sesame") as http,
        gapcast.Client(str(http.base_url), api_key="sesame") as client,
    ):
        yield client


@pytest.mark.parametrize(
    ("name", "task", "frame"),
    [
        ("walks", "impute", generated.walks(150, seed=4).drop("walk", "step")),
        ("walks", "classify", generated.walks(150, seed=4)),
        ("walks", "classify", generated.walks(150, seed=4).drop("walk", "step")),
        ("shops", "forecast", generated.shops(100, seed=4)),
    ],
    ids=["a long series", "many series", "a long recording", "long histories"],
)
def test_what_is_too_large_for_one_request_is_split_with_the_same_numbers(small_server, bundles, name, task, frame):
    remote, local = (
        getattr(model, task)(frame).to_frame() for model in (small_server.model(name), gapcast.load(bundles / name))
    )
    assert_frame_equal(remote, local, abs_tol=1e-3)


def test_a_series_whose_guides_are_fitted_in_parts_is_filled_as_well_and_gets_a_note(small_server, weather):
    truth, shown = (generated.weather(1501, seed=4, missing=each) for each in (0, 0.15))
    remote, local = (model.impute(shown) for model in (small_server.model("weather"), weather))
    ours, whole = ((each.values["temp"] - truth["temp"]).abs().mean() for each in (remote, local))
    assert ours == pytest.approx(whole, rel=0.2)
    assert "cut along time" in remote.notes[-1]


def test_a_gap_longer_than_a_request_is_still_filled(small_server):
    values = np.full((700, 4), np.nan)
    values[300:320] = 20, 540, 0, 230
    assert np.isfinite(small_server.model("weather").impute([values, np.full((3, 4), np.nan)]).values[0]).all()


def test_the_servers_errors_are_the_librarys(small_server):
    with pytest.raises(UnknownModelError, match="'weather'"):
        small_server.model("nothing")
    with pytest.raises(InputError, match="horizon: expected at most 24"):
        small_server.model("shops").forecast(np.ones(5), horizon=99)


@contextmanager
def answering(*script):
    """A server that gives each status, headers and body in turn, or for None hangs up. Also gives when it was asked."""
    asked = []

    class Scripted(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(time.monotonic())
            if answer := script[len(asked) - 1]:
                self.send_response(answer[0])
                for header in answer[1].items():
                    self.send_header(*header)
                self.end_headers()
                self.wfile.write(answer[2])

    with HTTPServer(("127.0.0.1", 0), Scripted) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", asked
        server.shutdown()


def busy(seconds):
    return 429, {"Retry-After": seconds}, b'{"code": "queue_full", "detail": "full"}'


FINE = 200, {}, b'{"models": []}'


def test_a_busy_server_a_bad_gateway_and_a_dropped_connection_are_asked_again():
    with answering(None, (502, {}, b"<html>"), busy("1"), FINE) as (url, asked):
        assert gapcast.Client(url).models() == []
    assert asked[3] - asked[2] >= 1
    with pytest.raises(UnavailableError, match="no answer"):
        gapcast.Client(url, retries=1).models()


@pytest.mark.parametrize(
    ("script", "kind", "message"),
    [
        ([busy("0"), busy("0")], BusyError, "full"),
        ([busy("86400")], BusyError, "full"),
        ([(302, {"Location": "/login"}, b"")], gapcast.GapcastError, "redirected to '/login'"),
        ([(200, {}, b"<html>Sign in")], gapcast.GapcastError, "not a gapcast server's answer: '<html>Sign in'"),
    ],
)
def test_what_waiting_will_not_mend_is_the_librarys_error(script, kind, message):
    with answering(*script) as (url, asked), pytest.raises(kind, match=message):
        gapcast.Client(url, retries=1).models()
    assert len(asked) == len(script)


def test_a_key_is_trimmed_never_printed_and_kept_from_a_proxy(small_server, monkeypatch):
    with answering(FINE) as (proxy, asked):
        for name, value in (("http_proxy", proxy), ("no_proxy", ""), ("NO_PROXY", "")):
            monkeypatch.setenv(name, value)
        assert len(gapcast.Client(str(small_server._http.base_url), api_key="sesame\n").models()) == 4
    assert not asked
    with pytest.raises(InputError) as refusal:
        gapcast.Client(api_key="ses\name")
    assert "ses" not in str(refusal.value)


@pytest.mark.parametrize("task", ["impute", "forecast"])
def test_a_channel_may_have_a_name_that_a_table_would_use(shipped, task):
    names = ["step", "time", "date", "id", "id_", "unnamed_0"]
    values = np.where(np.eye(30, 6, dtype=bool), np.nan, np.random.default_rng(0).normal(50, 5, (30, 6)))
    with gapcast.Client(str(shipped.base_url)) as client:
        remote = getattr(client.model("general"), task)(values, channels=names)
    local = getattr(gapcast.load("general"), task)(values, channels=names)
    assert_frame_equal(remote.to_frame(), local.to_frame(), abs_tol=1e-3)
    assert remote.notes == local.notes == []


def test_a_series_that_is_cut_along_time_gets_a_note(small_server):
    model = small_server.model("weather")
    assert any("cut along time" in note for note in model.impute(generated.weather(900)).notes)
    assert model.impute(generated.weather(300)).notes == []


def test_a_model_on_a_server_can_be_pickled_without_the_environments_key(small_server, monkeypatch):
    monkeypatch.setenv("GAPCAST_API_KEY", "sesame")
    model, frame = gapcast.Client(str(small_server._http.base_url)).model("weather"), generated.weather(50)
    pickled = pickle.dumps(model)
    assert b"sesame" not in pickled
    assert_frame_equal(pickle.loads(pickled).impute(frame).values, model.impute(frame).values)
