"""Tables from text, as a general model reads them."""

import numpy as np

from gapcast.tables.formats import read_sheet
from gapcast.tables.media import Format
from gapcast.tables.options import TableOptions
from gapcast.tables.roles import Trained
from gapcast.tables.table import read_table


def read(content, labels=None, **given):
    options = TableOptions(**given)

    def sheet(text):
        content = text if isinstance(text, bytes) else text.encode()
        return read_sheet(content, Format.of_content(content), options=options)

    return read_table(sheet(content), options, Trained(), labels=labels and sheet(labels), own_steps=True)


def lines(*rows):
    return "".join(f"{row}\n" for row in rows)


def column(table, channel=0, series=0):
    """With None in its gaps."""
    return [None if np.isnan(each) else each for each in table.dataset.series[series].values[:, channel].tolist()]


def stamps(table, series=0):
    series = table.dataset.series[series]
    return [str(each).removesuffix(":00").removesuffix("T00:00") for each in series.spelled(np.arange(len(series)))]
