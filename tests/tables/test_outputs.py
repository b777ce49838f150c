"""The command's input and output, in process."""

import gzip
import os
from concurrent.futures import ThreadPoolExecutor

import polars as pl
import pytest
from typer.testing import CliRunner

from gapcast.cli import app
from gapcast.errors import UnsupportedTypeError

CSV = "date;v\n13.01.2025;1,5\n14.01.2025;\n15.01.2025;1,5\n"


def impute(*arguments):
    command = ["impute", "general", "-", "--passes", "0", *map(str, arguments)]
    return CliRunner().invoke(app, command, input=gzip.compress(CSV.encode()), catch_exceptions=False)


@pytest.mark.parametrize(
    ("name", "reader"),
    [
        ("a.tsv", lambda path: pl.read_csv(path, separator="\t")),
        ("a.csv.gz", lambda path: pl.read_csv(gzip.decompress(path.read_bytes()))),
        ("a.arrow", pl.read_ipc),
        ("a.feather", pl.read_ipc),
        ("a.arrows", pl.read_ipc_stream),
        ("a.jsonl", pl.read_ndjson),
        ("a.xlsx", pl.read_excel),
    ],
)
def test_out_writes_the_format_that_its_extension_names(name, reader, tmp_path):
    impute("--out", tmp_path / name)
    assert reader(tmp_path / name).select("v", "v_observed").rows() == [(1.5, True), (1.5, False), (1.5, True)]


@pytest.mark.parametrize("name", ["a.doc", "a.zip", "a.gz", "a"])
def test_an_unknown_extension_is_refused_before_the_input_is_looked_for(name, tmp_path):
    with pytest.raises(UnsupportedTypeError):
        CliRunner().invoke(app, ["impute", "x", "absent.csv", "--out", str(tmp_path / name)], catch_exceptions=False)


def test_like_input_is_a_flag():
    assert impute("--like-input").stdout == CSV.replace(";\n", ";1,5\n")


def test_out_writes_through_a_link_and_keeps_the_files_permissions(tmp_path):
    (tmp_path / "own.csv").touch(0o600)
    (tmp_path / "link.csv").symlink_to("own.csv")
    impute("--out", tmp_path / "link.csv")
    assert (tmp_path / "link.csv").is_symlink()
    assert ((tmp_path / "own.csv").stat().st_mode & 0o777, pl.read_csv(tmp_path / "own.csv").height) == (0o600, 3)


def test_out_writes_into_a_pipe(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with ThreadPoolExecutor() as pool:
        received = pool.submit((tmp_path / "pipe").read_text)
        impute("--out", tmp_path / "pipe")
    assert (received.result().count("\n"), (tmp_path / "pipe").is_fifo()) == (4, True)
