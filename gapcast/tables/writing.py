"""Writing a table's answer, in the usual columns or as the input was."""

from collections.abc import Iterable, Sequence
from itertools import chain
from typing import IO

from gapcast.bundle.card import Card
from gapcast.inference.answers import SeriesAnswer
from gapcast.inference.query import Query
from gapcast.tables.answers import AnswerTable
from gapcast.tables.formats import write_frames
from gapcast.tables.like_input import LikeInput
from gapcast.tables.media import Format
from gapcast.tables.table import Table


def write_answer(
    table: Table, card: Card, query: Query, pieces: Iterable[Sequence[SeriesAnswer]], sink: IO[bytes], format: Format
) -> None:
    answers = AnswerTable(table, card, query)
    if table.given:
        LikeInput(table, answers.imputed_rows(list(chain.from_iterable(pieces)))).write(sink, format)
    else:
        write_frames(answers.frames(pieces, answers.layout), sink, format)
