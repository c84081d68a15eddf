"""An overall timeout for network calls whose client has only a per-read timeout, or none."""

from collections.abc import Callable
from typing import TypeVar

Result = TypeVar("Result")


def within(seconds: float, call: Callable[[], Result]) -> Result:
    """Return the result of `call`. After `seconds`, abandon its thread and raise `TimeoutError`."""
    from concurrent.futures import Future
    from threading import Thread

    answer: Future[Result] = Future()

    def run() -> None:
        try:
            answer.set_result(call())
        except Exception as error:
            answer.set_exception(error)

    Thread(target=run, daemon=True).start()
    return answer.result(seconds)
