"""The model is one that fills every gap with 5, so that whole files can be compared."""

import io
from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import pytest

import gapcast
from gapcast.errors import InputError
from gapcast.inference.answers import Filled, SeriesAnswer
from gapcast.inference.options import Options
from gapcast.tables.media import Format
from gapcast.tables.queries import query_of
from gapcast.tables.writing import write_answer
from tests.tables.reading import read

GENERAL = gapcast.load("general")


def handed_back(content, **options):
    table, sink = read(content, like_input=True, **options), io.BytesIO()
    answers = [
        SeriesAnswer(
            each, member, 0, replace(Filled.blank(each.values, Options()), values=np.nan_to_num(each.values, nan=5))
        )
        for member, each in enumerate(table.dataset.series)
    ]
    write_answer(table, GENERAL.card, query_of(table, "impute", Options()), [answers], sink, Format.CSV)
    return sink.getvalue()


# «Between these marks» is what comes back only, and ‹between these› what is given only.
FILES = {
    "german": "Zähler 4\r\n\r\nDatum;kWh;Ort\r\n13.01.2025;1.200,50;Köln\r\n14.01.2025;«5,00»;Köln\r\n"
    "«15.01.2025;5,00;Köln\r\n»16.01.2025;7,25;Köln\r\nSumme;1.207,75;\r\n",
    "logger": '"TIMESTAMP","RECORD","T"\n"TS","RN","C"\n"2025-01-30 00:00:00",0,1.5\n'
    '"2025-01-30 01:00:00",1,‹"NAN"›«5.0»\n«"2025-01-30 02:00:00",,5.0\n»"2025-01-30 03:00:00",2,‹-9999›«5.0»\n'
    '"2025-01-30 04:00:00",3,2.5',
    "newest first": "Date, Close\n1/15/25 1:00 PM, $7.25\n«1/15/25 12:00 PM, $5.00\n»1/15/25 11:00 AM, $6.50\n"
    "1/15/25 10:00 AM, $6.75\n",
    "parts": "year,month,v\n2024,11,1\n2024,12,2\n«2025,01,5\n»2025,02,3\n",
    "compact": "stn\tdate\tv\n007\t2025013122\t1\n007\t2025013123\t2\n«007\t2025020100\t5\n»007\t2025020101\t3\n",
    "quarters": "q,v\n2024Q3,1\n2024Q4,2\n«2025Q1,5\n»2025Q2,3\n",
    "offsets": "t,v\n2025-01-01T00:00+0530,1\n«2025-01-01T01:00+0530,5\n»"
    "2025-01-01T02:00+0530,3\n2025-01-01T03:00+0530,3\n",
    "remarks": 'step,v,note\n1,1,"two\nlines, ""quoted"""\n# restarted\n2,«5»,=x\n3,3,\n',
    "across": "Land,2010,2011,2012\nAy,1.5,«5.0»,3.5\n\nBee,‹..›«5.0»,6,7\n",
    "aligned": "step   v\n   1 1.5\n   2 ‹NA›«5.0»\n«   3 5.0\n»   4 2.5\n",
    "no header": "12,100\n«5»,110\n17,130\n",
    "by time": "step,id,v\n1,a,1\n1,b,2\n2,b,2\n«2,a,5\n»3,a,1\n3,b,2\n4,a,1\n4,b,2\n",
    "by series": "step,id,v\n1,b,2\n2,b,2\n«3,b,5\n»4,b,2\n1,a,1\n2,a,«5»\n3,a,1\n",
    "long": "step,name,value\n1,a,1.5\n1,b,20\n2,a,«5.0»\n«2,b,5\n»3,a,2.5\n3,b,30\n",
}
OPTIONS = {"by time": {"id": "id"}, "by series": {"id": "id"}, "long": {"variable": "name", "value": "value"}}


def without(text, opening, closing):
    kept = "".join(part.partition(closing)[2] if index else part for index, part in enumerate(text.split(opening)))
    return kept.translate(dict.fromkeys(map(ord, "«»‹›")))


@pytest.mark.parametrize("name", FILES)
def test_only_the_gaps_change(name):
    given, expected = without(FILES[name], "«", "»"), without(FILES[name], "‹", "›")
    assert handed_back(given, **OPTIONS.get(name, {})).decode() == expected


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8-sig", "utf-16"])
def test_the_encoding_is_kept(encoding):
    assert handed_back("Größe,b\n1,2\n,3\n".encode(encoding)) == "Größe,b\n1,2\n5,3\n".encode(encoding)


def test_a_frame_keeps_its_types_and_its_order():
    days = [date(2025, 1, day) for day in (5, 4, 2, 1)]
    frame = pl.DataFrame({"n": pl.Series([50, None, 20, 10], dtype=pl.Int16), "day": days, "site": "a"})
    answer = GENERAL.impute(frame, like_input=True).to_frame()
    assert answer.schema == frame.schema
    assert (answer["day"].dt.day().to_list(), set(answer["site"])) == ([5, 4, 3, 2, 1], {"a"})
    np.testing.assert_allclose(answer["n"], [50, 40, 30, 20, 10], atol=5)
    indexed = frame.to_pandas().set_index("day")
    assert GENERAL.impute(indexed, like_input=True).to_frame().index.equals(pd.Index(answer["day"].to_pandas()))


def test_a_forecast_has_no_input_rows_to_hand_back():
    with pytest.raises(InputError, match="only an imputation"):
        GENERAL.forecast(pl.DataFrame({"v": [1, 2]}), like_input=True)
