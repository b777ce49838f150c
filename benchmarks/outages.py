"""The general imputer on outages, through HTTP, beside classical methods and SAITS. Draws each set's worst case."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import httpx
import numpy as np
import orjson
import polars as pl

from benchmarks import datasets
from benchmarks.harness import HERE, Bench, peer, row
from gapcast.evaluation.metrics import interval_score
from gapcast.reporting.style import panels
from gapcast.series.gaps import interpolate
from tests.serving import running

HOURS = {"6 hours": 6, "1 day": 24, "3 days": 72, "10 days": 240}
PEERS = ("decomposition", "kalman", "saits_on_gaps")
_STEPS = 8000


class Case(NamedTuple):
    name: str
    gap: str
    truth: np.ndarray
    shown: np.ndarray
    day: int
    """In steps."""

    @property
    def hidden(self) -> np.ndarray:
        return np.isnan(self.shown) & ~np.isnan(self.truth)

    def mean(self, cells: np.ndarray) -> float:
        """Over the hidden cells, in each channel's deviations."""
        return float((cells / np.nanstd(self.truth, axis=0))[self.hidden].mean())

    def error(self, filled: np.ndarray) -> float:
        """Over linear interpolation's."""
        return self.mean(np.abs(filled - self.truth)) / self.mean(np.abs(interpolate(self.shown) - self.truth))


def outage_steps(steps: int, length: int) -> np.ndarray:
    is_out = np.zeros(steps, bool)
    for start in range(length + 50, steps - 2 * length, 7 * length + 11):
        is_out[start : start + length] = True
    return is_out


def outage_cases(data: Path) -> Iterator[Case]:
    sets = {
        "ETTh1": (datasets.etth1(data).series[0].values, 24),
        "Metro traffic": (
            datasets.read(data / "metro_traffic.csv", channels="traffic_volume,temp").series[0].values,
            24,
        ),
        "Victoria": (pl.read_parquet(data / "suite/victoria_load.parquet")["y", "temperature"].to_numpy(), 48),
        "Ammonium": (pl.read_parquet(data / "ammonium.parquet").select("truth").to_numpy(), 144),
    }
    for name, (values, day) in sets.items():
        for gap, hours in HOURS.items():
            truth = values[-_STEPS:]
            is_out = outage_steps(len(truth), hours * day // 24)
            yield Case(name, gap, truth, np.where(is_out[:, None], np.nan, truth), day)


def own_gaps(data: Path) -> Case:
    frame = pl.read_parquet(data / "ammonium.parquet")
    return Case("Ammonium", "its own gaps", frame.select("truth").to_numpy(), frame.select("y").to_numpy(), 144)


def peer_errors(case: Case, minutes: float) -> list[float]:
    answers = [peer(name, shown=case.shown, day=case.day) for name in PEERS[:2]]
    return [case.error(each) for each in (*answers, peer(PEERS[2], shown=case.shown, minutes=minutes))]


def run(bench: Bench) -> None:
    row("", "", "gapcast", *PEERS, "covers", "width", "interval score", "the same two of the readings' own quantiles")
    cases, figures, answers = [*outage_cases(bench.data), own_gaps(bench.data)], [], []
    with running() as http:
        for case in cases:
            answers.append(_ask(http, case))
            figures.append([case.error(answers[-1][0]), *peer_errors(case, bench.minutes), *_band(case, answers[-1])])
            row(case.name, case.gap, *figures[-1])
    table = np.array(figures[:-1]).reshape(-1, len(HOURS), len(figures[0]))
    for gap, own in (*zip(HOURS, table.swapaxes(0, 1), strict=True), ("all", table.reshape(-1, table.shape[2]))):
        errors, bands = np.split(own, [1 + len(PEERS)], axis=1)
        row("mean, geometric for errors", gap, *np.exp(np.log(errors).mean(axis=0)), *bands.mean(axis=0))
    worst = [*(len(HOURS) * np.arange(len(table)) + table[..., 0].argmax(axis=1)), -1]
    _draw([(cases[each], answers[each]) for each in worst])


def _ask(http: httpx.Client, case: Case) -> np.ndarray:
    body = orjson.dumps({"series": [{"values": np.ascontiguousarray(case.shown)}]}, option=orjson.OPT_SERIALIZE_NUMPY)
    response = http.post("/impute", content=body, headers={"content-type": "application/json"}, timeout=300)
    (series,) = response.raise_for_status().json()["series"]
    return np.array([series[field] for field in ("values", "lower", "upper")], float)


def _band(case: Case, answer: np.ndarray) -> list[float]:
    figures = [float(((answer[1] <= case.truth) & (case.truth <= answer[2]))[case.hidden].mean())]
    for lower, upper in (answer[1:], np.nanquantile(case.shown, [0.05, 0.95], axis=0)):
        figures += [case.mean(upper - lower + 0 * case.truth), case.mean(interval_score(case.truth, lower, upper, 0.9))]
    return figures


def _draw(answered: list[tuple[Case, np.ndarray]]) -> None:
    """Around the cell of each that is filled worst."""
    figure = panels([f"{case.name}, {case.gap}" for case, _ in answered]).update_xaxes(matches=None)
    for place, (case, answer) in enumerate(answered, 1):
        misses = np.nan_to_num(np.abs(answer[0] - case.truth) / np.nanstd(case.truth, axis=0))
        step, channel = np.unravel_index(misses.argmax(), misses.shape)
        around = slice(max(step - 12 * case.day, 0), step + 12 * case.day)
        lines = {"lower": answer[1], "upper": answer[2], "truth": case.truth, "filled": answer[0]}
        for (name, line), color in zip(lines.items(), ("silver", "silver", "crimson", "navy"), strict=True):
            style = {"line": {"color": color, "width": 1}, "name": name, "showlegend": place == 1}
            figure.add_scatter(y=line[around, channel], row=place, col=1, **style)
    figure.write_html(HERE / "work/outages.html")
    print(f"The worst cases are drawn in {HERE / 'work/outages.html'}")
