"""Dates from text. The spelling is inferred for a whole column, and refused where it could be read two ways."""

from dataclasses import replace

import polars as pl

from gapcast.errors import InputError, quote
from gapcast.series.stamps import DAY, Stamps, parse_iso
from gapcast.tables.sheet import Sheet

CLOCK = r"\d{1,2}[:.]\d{2}(?:[:.]\d{2}(?:[.,]\d+)?)?"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_DATE = (
    r"(?:\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}|\d{4}[-/]\d{1,2}|\d{1,2}/\d{4}|\d{8}|\d{4}-?q[1-4]|\d{4}-w\d\d"
    rf"|(?:\d{{1,4}}[-/. ]+)?{_MONTH}[-/., ]+(?:\d{{1,2}}[-/, ]+)?\d{{2,4}})"
)
_OFFSET = r"(?:z|utc|gmt)|(?:utc|gmt)?(?P<sign>[+-])(?P<hours>\d{2}):?(?P<minutes>\d{2})?"
_STAMP = (
    rf"(?i)^{_WEEKDAY}(?P<date>{_DATE})(?:[t, ]+(?P<hour>\d{{1,2}})(?:[:.]?(?P<minute>\d{{2}})"
    rf"(?:[:.]?(?P<second>\d{{2}}(?:[.,]\d+)?))?)? ?(?P<half>[ap]m)? ?(?P<offset>{_OFFSET})?)?$"
)
_ISO_OFFSET = (
    pl.when(pl.col("offset").is_null())
    .then(pl.lit(""))
    .otherwise(pl.concat_str("sign", "hours", pl.col("minutes").fill_null("00")).fill_null("Z"))
)
_ISO = ("%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M:%S")
_PLAIN = ("%Y %m %d", "%d %B %Y", "%B %d %Y", "%d %B %y", "%Y %B %d", "%Y %m", "%m %Y", "%B %Y", "%Y%m%d")
_ORDERS = {"day": ("%d %m %Y", "%d %m %y"), "month": ("%m %d %Y", "%m %d %y"), "year": ("%y %m %d",)}


def looks_like_dates(text: pl.Series) -> bool:
    """Loosely, so that a spelling that cannot be read is refused rather than taken for plain text."""
    sample = text.drop_nulls().head(200)
    dates = sample.str.contains(rf"(?i)^{_WEEKDAY}{_DATE}(?:$|[t, ]+\d)") & ~sample.str.contains(r"^\d+$")
    return 2 * dates.sum() > len(sample)


def read_dates(sheet: Sheet, text: pl.Series, format: str | None, notes: list[str]) -> Stamps:
    for whole in [format] if format else _ISO:
        if (stamps := _with_format(sheet, text.head(1), whole)) and (stamps := _with_format(sheet, text, whole)):
            return stamps
    parts = text.str.extract_groups(_STAMP).struct.unnest()
    if format:
        days = _strptime(parts["date"], format).dt.epoch("d")
        wanted = f"a stamp in the format {quote(format)}"
        wrong = days.is_null() if days.count() else _strptime(text, format).is_null()
    else:
        days = _infer_days(sheet, text, parts["date"], notes)
        wanted, wrong = "a date, or a --time-format for it", days.is_null()

    sheet.refuse(text, wrong, lambda cell: f"expected {wanted}, found {cell}", "bad_timestamp")
    clocks = _read_clocks(sheet, text, _iso_clocks(parts))
    is_midnight_after = (parts["hour"] == "24").fill_null(False) & parts["half"].is_null()
    problem = "expected a time of day, found {}"
    sheet.refuse(text, is_midnight_after & pl.Series(clocks.ticks > 0), problem.format, "bad_timestamp")
    midnights = (days.cast(pl.Int64) + is_midnight_after.cast(pl.Int64)) * DAY
    return replace(clocks, ticks=midnights.to_numpy() + clocks.ticks)


def _iso_clocks(parts: pl.DataFrame) -> pl.Series:
    """The time of day and the offset, spelled as ISO 8601 spells them."""
    hour, half = pl.col("hour").cast(pl.Int64).fill_null(0), pl.col("half").str.to_lowercase()
    hour = pl.when(half.is_not_null()).then(hour % 12 + 12 * (half == "pm")).otherwise(hour.replace(24, 0))
    minute, second = (pl.col(name).fill_null("00") for name in ("minute", "second"))
    second = second.str.replace("^60([.,]0+)?$", "59.999999")  # a leap second
    return parts.select(
        pl.format("{}:{}:{}{}", hour.cast(pl.String).str.zfill(2), minute, second, _ISO_OFFSET)
    ).to_series()


def _read_clocks(sheet: Sheet, text: pl.Series, clocks: pl.Series) -> Stamps:
    """Each distinct one is read once, by the parser that reads a JSON request's stamps."""
    distinct = clocks.unique(maintain_order=True)

    def refuse(index: int, expected: str) -> InputError:
        row = int((clocks == distinct[index]).arg_true()[0])
        return sheet.error(text, row, lambda cell: f"expected {expected}, found {cell}", "bad_timestamp")

    stamps = parse_iso(("1970-01-01T" + distinct).to_list(), "a time of day", refuse)
    return stamps[clocks.replace_strict(distinct, range(len(distinct)), return_dtype=pl.UInt32).to_numpy()]


def _strptime(text: pl.Series, format: str) -> pl.Series:
    try:
        moments = text.str.to_datetime(format, time_unit="us", strict=False)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise InputError(f"--time-format {quote(format)}: {str(error).splitlines()[0][:200]}") from None
    return moments.set((moments.dt.year() < 1000).fill_null(False), None)  # %Y would take 24 for the year 24


def _with_format(sheet: Sheet, text: pl.Series, format: str) -> Stamps | None:
    moments = _strptime(text, format)
    if moments.has_nulls():
        return None
    if getattr(moments.dtype, "time_zone", None) is None:
        return Stamps(moments.dt.epoch("us").to_numpy(), dated=True)
    found = text.str.extract_groups(f"(?i)(?P<offset>{_OFFSET})$").struct.unnest()
    midnights = _read_clocks(sheet, text, found.select("00:00" + _ISO_OFFSET).to_series())
    return replace(midnights, ticks=moments.dt.epoch("us").to_numpy() - midnights.instants)


def _infer_days(sheet: Sheet, text: pl.Series, dates: pl.Series, notes: list[str]) -> pl.Series:
    """Tries each order of day, month and year on the distinct dates; null where the best leaves one unread."""
    distinct = dates.drop_nulls().unique()
    spaced = distinct.str.replace_all(r"[-/., ]+", " ")
    readings = {
        order: pl.select(pl.coalesce(_strptime(spaced, form) for form in (*_PLAIN, *forms))).to_series().dt.epoch("d")
        for order, forms in _ORDERS.items()
        if order != "year" or distinct.str.contains("-", literal=True).all()
    }
    fewest = min(days.null_count() for days in readings.values())
    best, *rivals = (days for days in readings.values() if days.null_count() == fewest)
    for rival in rivals if fewest == 0 else []:
        unclear = distinct.filter(best != rival)
        if unclear.str.contains(".", literal=True).all():
            if len(unclear):
                notes.append(f"dates with dots, such as {quote(unclear.min())}, were read day first")
            continue
        example = str(unclear[0])
        mark, year = "/" if "/" in example else "-", "%Y" if example[-4:].isdigit() else "%y"
        options = f"--time-format %d{mark}%m{mark}{year} or %m{mark}%d{mark}{year}"
        problem = "day and month cannot be told apart in {}; give " + options
        sheet.refuse(text, dates.is_in(unclear.to_list()), problem.format, "ambiguous_date")
    return dates.replace_strict(distinct, best, default=None, return_dtype=pl.Int64)
