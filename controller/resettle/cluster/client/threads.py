"""Background work that never holds up the end of the process, as a ThreadPoolExecutor's would."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from queue import Empty, SimpleQueue
from typing import TypeVar

T = TypeVar("T")

_IDLE_SECONDS = 2.0
_waiting: SimpleQueue[Callable[[], None]] = SimpleQueue()
_idle_threads = threading.Semaphore(0)


def in_background(work: Callable[[], T]) -> Future[T]:
    future: Future[T] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    # To start a thread is to wait until it runs, which takes milliseconds on a busy machine.
    if not _idle_threads.acquire(blocking=False):
        threading.Thread(target=_work, name="cluster", daemon=True).start()
    _waiting.put(run)
    return future


def _work() -> None:
    while True:
        try:
            _waiting.get(timeout=_IDLE_SECONDS)()
            _idle_threads.release()
        except Empty:
            # If every idle thread has been counted on, work for this one is on its way.
            if _idle_threads.acquire(blocking=False):
                return
