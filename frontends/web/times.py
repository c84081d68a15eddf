"""Times as a person says them, in this machine's time zone."""

from datetime import UTC, date, datetime, time

from ...memory import clock
from ...memory.clock import Time
from ...memory.errors import InputError
from ...memory.wording import count


def day(when: Time) -> str:
    local = _local(when)
    return f"{local.day} {local:%b %Y}"


def last_day(until: Time) -> str:
    """An end date is a day in UTC, and reads the same in every time zone."""
    end = clock.to_datetime(until)
    return f"{end.day} {end:%b %Y}"


def moment(when: Time) -> str:
    return f"{day(when)}, {_local(when):%H:%M}"


def ago(when: Time) -> str:
    """`just now`, `3 hours ago`, `yesterday`, or `on 2 Nov 2026` for what is old or still to come."""
    local = _local(when)
    minutes, days = (datetime.now(UTC) - local).total_seconds() / 60, (date.today() - local.date()).days
    if minutes < -1 or days > 13:
        return f"on {day(when)}"
    if minutes < 60:
        return f"{count(int(minutes), 'minute')} ago" if minutes >= 1 else "just now"
    if days == 0 or minutes < 12 * 60:
        return f"{count(int(minutes / 60), 'hour')} ago"
    return "yesterday" if days == 1 else f"{days} days ago"


def end_of(chosen: str) -> Time:
    """The last moment of the day that a date field names."""
    try:
        return clock.from_datetime(datetime.combine(date.fromisoformat(chosen), time.max).astimezone())
    except (ValueError, OverflowError, OSError):
        raise InputError(f'"{chosen}" is not a date', "write it as 2026-11-02") from None


def time_of_day(chosen: str) -> str:
    try:
        return f"{time.fromisoformat(chosen):%H:%M}"
    except ValueError:
        raise InputError(f'"{chosen}" is not a time of day', "write it as 03:00") from None


def _local(when: Time) -> datetime:
    moment = clock.to_datetime(when)
    return moment.astimezone() if 1 < moment.year < 9999 else moment
