"""What is believed right now: the index, with what hand edits and waiting events will make of it.

Wrap-ups and hooks keep the forecast current, so a reader nearly always needs just a look at some file times.
"""

from ..home import Home
from .forecast_file import Forecast, read_forecast
from .index import Index

__all__ = ["Forecast", "forecast"]


def forecast(
    home: Home, index: Index | None, *, keep: bool = False, unjudged_will_do: bool = False
) -> Forecast:
    """`index` is the home's; without one, the forecast holds every entry.

    `keep` stores a new forecast for later readers. It is for callers that write to the home anyway.
    `unjudged_will_do` is for one that only looks for similar statements, and has no time to load the judge.
    """
    if kept := read_forecast(home, index.note("ledger") if index else ""):
        return kept
    if not keep:
        from .forecast_inputs import unjudged

        if plain := unjudged(home, index, only_if_idle=not unjudged_will_do):
            return plain
    from .forecasting import make_forecast

    return make_forecast(home, index, keep=keep)
