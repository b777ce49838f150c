"""Writing new stamps and numbers as a column writes its own, by learning from its cells."""

import re

import numpy as np
import polars as pl

from gapcast.series.arrays import Floats
from gapcast.series.stamps import Stamps, spell_stamps

_SAMPLE = 200
# Each part's spellings. Where the cells do not tell two apart, the earlier is taken.
_DATE_PARTS = [["%Y", "%y"], ["%m", "%-m", "%B", "%b"], ["%d", "%-d"], ["%A", "%a"], ["%q"]]
_WEEK_PARTS = [["%G"], ["%V", "%-V"]]
_CLOCK_PARTS = [["%M"], ["%S"], ["%p", "%P"], ["%.6f", "%.3f", "%.f"], ["offset", "offset digits", "offset zero"]]
_NUMBER = re.compile(
    r"[-+(]?(?P<before>[^\d.,+-]*)[-+]?(?P<digits>[\d.,' \u00a0\u202f]*\d)"
    r"(?P<exponent>[eE][-+]?\d+)?(?P<after>[^\d)]*)\)?"
)


def respell_stamps(cells: pl.Series, stamps: Stamps, new: Stamps) -> pl.Series | None:
    """`cells` spell `stamps`, or a part of them. None if they do not keep to one spelling."""
    rows = np.unique(np.linspace(0, len(cells) - 1, _SAMPLE).astype(int))
    texts = cells.gather(rows).cast(pl.String).str.strip_chars().to_list()
    first, sample = texts[0].lower(), stamps[rows]
    hours = ["%I", "%-I"] if re.search("[ap]m", first) else ["%H", "%-H"]
    dates = _WEEK_PARTS if re.search(r"\d[- ]?w\d", first) else _DATE_PARTS
    is_clock = re.match(r"\d{1,2}(:| ?[ap]m)", first)
    parts = [*([] if is_clock else dates), hours, *_CLOCK_PARTS]
    written = {directive: _written(directive, sample).to_list() for part in parts for directive in part}

    pieces: list[pl.Series | str] = []
    while any(texts):
        fitting = [
            (directive, part)
            for part in parts
            for directive in part
            if any(written[directive]) and all(map(_begins, texts, written[directive]))
        ]
        if fitting:
            directive, part = max(fitting, key=lambda each: sum(map(len, written[each[0]])))
            parts.remove(part)
            is_upper = texts[0][: len(written[directive][0])].isupper()
            pieces.append(_written(directive, new).str.to_uppercase() if is_upper else _written(directive, new))
            texts = [text[len(each) :] for text, each in zip(texts, written[directive], strict=True)]
        elif len({text[:1] for text in texts}) == 1:
            pieces.append(texts[0][0])
            texts = [text[1:] for text in texts]
        else:
            return None
    if all(isinstance(each, str) for each in pieces):
        return None
    return pl.select(pl.concat_str(map(pl.lit, pieces))).to_series()


def respell_numbers(cells: pl.Series, decimal: str, values: Floats) -> list[str]:
    """With the column's decimals, thousands, and currency sign or unit."""
    texts = cells.drop_nulls()
    found = [_NUMBER.fullmatch(text.strip()) for text in texts.gather_every(len(texts) // _SAMPLE + 1).to_list()]
    matches = [each for each in found if each]
    if not matches or any(each["exponent"] for each in matches):
        return [repr(value).replace(".", decimal) for value in values.tolist()]
    decimals = max(len(each["digits"].partition(decimal)[2]) for each in matches)
    thousands = next((mark for each in matches for mark in re.findall(r"\D", each["digits"]) if mark != decimal), "")
    marks = str.maketrans({",": thousands, ".": decimal})
    before, after = matches[0].group("before", "after")
    spelled = []
    for value in values.round(decimals).tolist():
        sign = "-" if value < 0 else ""
        digits = f"{abs(value):,.{decimals}f}".translate(marks)
        spelled.append(f"{sign}{before}{digits}{after}")
    return spelled


def _begins(text: str, start: str) -> bool:
    return text[: len(start)].lower() == start.lower()


def _written(directive: str, stamps: Stamps) -> pl.Series:
    if not directive.startswith("offset"):
        return pl.Series(stamps.ticks).cast(pl.Datetime("us")).dt.to_string(directive)
    offsets = pl.Series(spell_stamps(stamps), dtype=pl.String).str.extract(r"(Z|[+-]\d\d:\d\d)$").fill_null("")
    if directive != "offset":
        offsets = offsets.str.replace("Z", "+00:00")
    return offsets.str.replace(":", "") if directive == "offset digits" else offsets
