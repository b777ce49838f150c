"""What the names of columns suggest, and the words that stand in cells. A name alone never decides a role."""

import re
import unicodedata
from functools import lru_cache

MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
MISSING_WORDS = ["na", "n/a", "#n/a", "nan", "null", "<na>", "..", "...", "--", "---", "***", "****", "*****"]
UNIT = (
    r"[°º]\s?[cfk]?|deg\w*|celsius|fahrenheit|percent|[%‰$€£¥₹]|usd|eur|gbp|chf|zł|kr|kč|₽|pp[mb]|[hkm]?pa|m?bar|psi|db|lux"
    r"|[kmg]?wh?|[kmµμ]?[vag]|[kcmµμ]?m[23²³]?|m?[ls]|k?hz|[cfkh]|min|mph|ft|in|lbs?|rpm|bpm|cfs|mmhg|\S{1,5}/\S{1,6}"
)

DAY_PARTS = ("date", "year", "quarter", "month", "week", "day of year", "day")
CLOCK_PARTS = ("hour", "minute", "second")
PARTS = (*DAY_PARTS, *CLOCK_PARTS, "clock")
"""What a time column may hold."""

_ENTITY = "station|stations|stn|site|sensor|device|logger|meter|store|shop|location|series|gauge|patient|subject"
_MEANINGS = {
    "year": "(fiscal |calendar |iso )?(year|yr)|years|yy|yyyy|fy|jahr|jaar|ano|anno|annee",
    "quarter": "quarter|qtr|quartal|trimestre",
    "month": "month( name| number)?|mon|mo|mnth|mm|monat|maand|mes|mese|mois",
    "week": "(iso |calendar )?week( number| of year)?|wk|woche|semaine|semana",
    "day of year": "doy|day of year|dayofyear|julian day|[jy]day",
    "day": "day( of month)?|dd|dy|tag|dag|dia|jour|giorno",
    "hour": "hour( ending| of day)?|hr|hh|h|hhmm|stunde|uur|hora|heure",
    "minute": "minute|min|mi|mn",
    "second": "second|sec|ss",
    "birth": "dob|born|birth ?(day|date|year)|(date|year) of birth|(year|date) born",
    "date": r"(?!.*\bto date).*\b(date|datum|fecha|datetime|yyyymm(dd(hh(mm)?)?)?)\b.*|yearmonth|year month|ds",
    "time": r"(\w+ )?(timestamp|epoch)( \w+)?|((elapsed|local|unix|utc|event|obs) ?)?time( ?(stamp|step|utc|m?s|sec))?"
    r"|ts|unix|utc|zeit\w*|uhrzeit|tijd|step|(created|updated|recorded|measured) at",
    "perhaps time": "t|period|time period|elapsed|seconds|frame",
    "calendar": "weekday|day of week|dayofweek|dow|decimal year|minutes in year",
    "row number": r"#|record|rec no|recno|rownames?|row( ?(id|no|num|number))?|unnamed \d+|index level \d+|level 0",
    "perhaps row number": "index|idx|no|nr|num|number|n°|seq|sequence|sample|obs|line|s no|sr no",
    "entity": f"id|({_ENTITY})( ?(id|code|name|no|nr|num|number))?",
    "perhaps epoch": r"dt|created|updated|(.* )?(time|ts|stamp|unix|utc|at)( .*)?",
    "code": r".* (id|code|cd)|code|zip|zipcode|postcode|plz|fips|sku|serial( no| number)?|wban|wmo|usaf",
}
_MEANING = re.compile("|".join(f"(?P<{name.replace(' ', '_')}>{words})" for name, words in _MEANINGS.items()))


def meaning(name: str) -> str | None:
    """A key of `_MEANINGS`, whatever the name's letter case, accents, punctuation and remarks in brackets."""
    return _meaning(name[:100])


@lru_cache(maxsize=4096)
def _meaning(name: str) -> str | None:
    bare = unicodedata.normalize("NFKD", re.sub(r"(?<=\S)\s*[(\[].*", "", name))
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", "".join(each for each in bare if not unicodedata.combining(each)))
    match = _MEANING.fullmatch(" ".join(re.findall(r"[a-z0-9°]+|[^\W_]+", spaced.lower())) or bare)
    return match.lastgroup.replace("_", " ") if match and match.lastgroup else None
