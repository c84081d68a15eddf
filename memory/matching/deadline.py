"""A limit on the whole of a network call, where its client limits only each read, or nothing."""

from collections.abc import Callable
from typing import TypeVar

Result = TypeVar("Result")


def within(seconds: float, call: Callable[[], Result]) -> Result:
    """The call's result. After `seconds` it is abandoned, with a `TimeoutError`."""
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
