"""Times as fixed-width UTC strings, so that comparing the strings compares the times."""

import re
from datetime import UTC, datetime, timedelta

from .errors import InputError

Time = str
"""`2026-11-02T09:30:00.000000Z`"""

_YEAR_FIRST = r"^(\d{4})[-/.](\d{1,2})[-/.](\d{1,2})(?!\d)"
_YEAR_LAST = r"^(\d{1,2})[-/.] ?(\d{1,2})[-/.] ?(\d{4})(?!\d)"
_ZONE_NAME = r"(?i)\s*(?:UTC|GMT|Z)$"
_OFFSET = r"\s*(?:UTC|GMT)?\s*([+-]\d{2}:?\d{2})$"
_DAY_FORMATS = ("%Y-%m-%d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d-%b-%Y", "%a %d %b %Y")
_HOUR_FORMATS = ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")


def now() -> Time:
    return from_datetime(datetime.now(UTC))


def from_datetime(moment: datetime) -> Time:
    if moment.tzinfo is not None:
        moment = moment.astimezone(UTC).replace(tzinfo=None)
    return moment.isoformat(timespec="microseconds") + "Z"


def from_epoch(seconds: float) -> Time:
    return from_datetime(datetime.fromtimestamp(seconds, UTC))


def to_epoch(time: Time) -> float:
    return to_datetime(time).timestamp()


def to_datetime(time: Time) -> datetime:
    return datetime.fromisoformat(time)


def shift(time: Time, **span: float) -> Time:
    """The time moved by `timedelta` arguments: `shift(time, days=-30)`."""
    return from_datetime(to_datetime(time) + timedelta(**span))


def to_second(time: Time) -> str:
    """`2026-11-02T09:30:00Z`, the form used in output and by OACP."""
    return time[:19] + "Z"


def to_day(time: Time) -> str:
    return time[:10]


def parse(text: str, *, end_of_day: bool = False) -> Time:
    """Read ISO 8601 or another unambiguous spelling. A time without an offset is UTC.

    A bare date is the start of that day, or with `end_of_day` its last moment.
    """
    spelled = re.sub(_YEAR_FIRST, lambda date: f"{date[1]}-{date[2]:0>2}-{date[3]:0>2}", text.strip())
    spelled = re.sub(_YEAR_LAST, _year_first, spelled)
    spelled = re.sub(_OFFSET, r"\1", re.sub(_ZONE_NAME, "", spelled)) if ":" in spelled else spelled
    try:
        time = from_datetime(_read(spelled))
    except (ValueError, OverflowError):
        cause = "can be read in two ways" if re.match(_YEAR_LAST, spelled) else "is not a date or time"
        raise InputError(f'"{text}" {cause}', "write it as 2026-11-02 or 2026-11-02T09:30:00Z") from None
    is_bare_date = ":" not in spelled and time.endswith("T00:00:00.000000Z")
    return to_day(time) + "T23:59:59.999999Z" if end_of_day and is_bare_date else time


def _year_first(date: re.Match[str]) -> str:
    """`15.03.2027` or `03/15/2027` with its year first; unchanged if either number could be the day."""
    month, day = sorted((int(date[1]), int(date[2])))
    return f"{date[3]}-{month:02}-{day:02}" if day > 12 or day == month else date[0]


def _read(spelled: str) -> datetime:
    try:
        return datetime.fromisoformat(spelled)
    except ValueError:
        spelled = spelled.replace(",", "")
    for day in _DAY_FORMATS:
        for hour in _HOUR_FORMATS:
            for zone in ("", "%z"):
                try:
                    return datetime.strptime(spelled, day + hour + zone)
                except ValueError:
                    continue
    raise ValueError(spelled)
