"""Runs every `gapcast`, `awk` and `curl` command of the manual, page by page, on generated files of the same shape."""

import re
import shlex
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import polars as pl
import pytest

from tests import generated
from tests.serving import running

ROOT = Path(__file__).parents[2]
pytestmark = pytest.mark.system


def commands(page):
    blocks = "".join(re.findall(r"```sh\n(.*?)```", page.read_text(), re.DOTALL)).replace("\\\n", "")
    return re.findall(r"^(?:gapcast|awk|curl) (?:[^'\n]|'[^']*')*", blocks, re.MULTILINE)


def write_files(folder):
    air = pl.concat(generated.weather(500, seed).with_columns(station=pl.lit(f"s{seed}")) for seed in (1, 2))
    air.write_parquet(folder / "beijing_air.parquet")
    air.rename({"station": "sensor"}).write_csv(folder / "readings.csv")
    parks = generated.shops(28).rename({"shop": "SystemCodeNumber", "sales": "Occupancy"})
    parks.write_csv(folder / "parking.csv")
    sales = generated.sales().drop("expected")
    is_planned = pl.col("week") > pl.col("week").max().dt.offset_by("-8w")
    sales.filter(~is_planned).write_csv(folder / "sales.csv")
    sales.filter(is_planned).drop("units").write_csv(folder / "plan.csv")
    meter = generated.weather(400).select("time", kwh=pl.col("load").fill_null(500).cum_sum(), meter=pl.lit("m1"))
    meter.filter(pl.int_range(400) // 30 != 5).write_csv(folder / "meters.csv")
    stays = generated.walks(80).select(
        stay="walk", minute=60 * pl.col("step"), HR="x", GCS="y", died=pl.col("pace") == "fast"
    )
    stays.unpivot(["HR", "GCS"], index=["stay", "minute"]).write_parquet(folder / "icu_records.parquet")
    stays.unique("stay", maintain_order=True).select("stay", "died", Age=70).write_csv(folder / "icu_stays.csv")


@pytest.mark.parametrize(
    "page",
    [each for each in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))] if commands(each)],
    ids=lambda page: page.name,
)
def test_each_command_of_a_page_succeeds(page, shipped, tmp_path, monkeypatch):
    write_files(tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=":")
    with ExitStack() as servers:
        http = shipped
        for command in commands(page):
            if command.startswith("gapcast serve"):
                http = servers.enter_context(running(*shlex.split(command, comments=True)[2:]))
                continue
            command = re.sub(r"^gapcast train", "gapcast train --minutes 0.03", command)
            command = command.replace("curl localhost", "curl --fail-with-body localhost").replace(
                "curl '", "curl -f '"
            )
            done = subprocess.run(
                command.replace("localhost:8000", http.base_url.netloc.decode()), shell=True, capture_output=True
            )
            assert done.returncode == 0, (command, done.stdout[-500:], done.stderr[-500:])
