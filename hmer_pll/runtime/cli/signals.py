"""Turning Ctrl-C and SIGTERM into exceptions, at a moment when that does no harm."""

import _thread
import multiprocessing
import os
import signal
import sys
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType


class Terminated(BaseException):
    """SIGTERM arrived. Left to Lightning, the process would exit with 0."""


_STOPS: dict[int, type[BaseException]] = {
    signal.SIGINT: KeyboardInterrupt,
    signal.SIGTERM: Terminated,
}
_received: list[int] = []


@contextmanager
def failing_as_stopped() -> Iterator[None]:
    """Take a failure after a signal for its echo: a loader half built, or its worker stopped."""
    try:
        yield
    except Exception as error:
        if _received:
            raise _STOPS[_received[0]] from error
        raise


def _again_soon(number: int) -> None:
    if sys.platform == "win32":
        threading.Timer(0.05, _thread.interrupt_main, [number]).start()
    else:  # this one also ends a wait
        threading.Timer(0.05, signal.pthread_kill, [threading.get_ident(), number]).start()


def _is_delicate(frame: FrameType | None) -> bool:
    """Whether `multiprocessing` is building or tearing down. Left half done, it fails later."""
    return any(
        caller.f_globals.get("__name__", "").startswith("multiprocessing.")
        and caller.f_code.co_name in ("start", "__init__", "__call__")
        for caller, _ in traceback.walk_stack(frame)
    )


@contextmanager
def stopping_on_signals() -> Iterator[None]:
    """Raise `Terminated` on SIGTERM, once only: a second must not cut the cleaning up short."""
    owner = os.getpid()

    def stop(number: int, frame: FrameType | None) -> None:
        if os.getpid() != owner:  # a loader's worker inherits this, and its loader ends it
            if number == signal.SIGTERM:
                os._exit(0)
        elif _is_delicate(frame):
            _again_soon(number)
        elif number == signal.SIGINT or not _received:
            _received.append(number)
            raise _STOPS[number]

    def report(lost: "sys.UnraisableHookArgs") -> None:
        """Report a lost error, but not one of a half-built loader's `__del__`, which is no news."""
        if not (lost.exc_type is AttributeError and "DataLoaderIter" in repr(lost.object)):
            outer(lost)

    def try_again(lost: "sys.UnraisableHookArgs") -> None:
        """Send a signal again if Python dropped what it raised in a `__del__`, as in a loader's."""
        if lost.exc_type not in _STOPS.values() or not _received:
            return report(lost)
        _again_soon(_received.pop())

    previous = {signal.SIGTERM: signal.signal(signal.SIGTERM, stop)}
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:  # a background job ignores it
        previous[signal.SIGINT] = signal.signal(signal.SIGINT, stop)
    outer, sys.unraisablehook = sys.unraisablehook, try_again
    try:
        with failing_as_stopped():
            yield
    finally:
        _received.clear()
        for number, handler in previous.items():
            signal.signal(number, handler)
        stopping = sys.exc_info()[0] in (Terminated, KeyboardInterrupt, SystemExit)
        sys.unraisablehook = report if stopping else outer


def follow_the_parent() -> None:
    """Leave Ctrl-C to the command's own process, and exit when that does, however it ends."""

    def wait() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=wait, daemon=True).start()
