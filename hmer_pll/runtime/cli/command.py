"""What every command shares: messages on standard error, and the exit statuses."""

import _thread
import argparse
import io
import logging
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from hmer_pll.core.errors import InputError, RunError
from hmer_pll.runtime.cli.process_settings import tune_environment

log = logging.getLogger("hmer_pll")


class Terminated(BaseException):
    """SIGTERM arrived. Left to Lightning, the process would exit with 0."""


_STOPS: dict[int, type[BaseException]] = {
    signal.SIGINT: KeyboardInterrupt,
    signal.SIGTERM: Terminated,
}
_received: list[int] = []


@contextmanager
def failing_as_stopped() -> Iterator[None]:
    """A failure after a signal is its echo: a loader was half built, or its worker got it too."""
    try:
        yield
    except Exception as error:
        if _received:
            raise _STOPS[_received[0]] from error
        raise


@contextmanager
def stopping_on_signals() -> Iterator[None]:
    """SIGTERM raises `Terminated`, once only: a second must not cut the cleaning up short."""
    owner = os.getpid()

    def stop(number: int, _: object) -> None:
        if os.getpid() != owner:  # a loader's worker inherits this, and its loader ends it
            if number == signal.SIGTERM:
                os._exit(0)
        elif number == signal.SIGINT or not _received:
            _received.append(number)
            raise _STOPS[number]

    def report(lost: "sys.UnraisableHookArgs") -> None:
        """A loader that a signal left half built fails in its `__del__`, which is no news."""
        if not (lost.exc_type is AttributeError and "DataLoaderIter" in repr(lost.object)):
            outer(lost)

    def try_again(lost: "sys.UnraisableHookArgs") -> None:
        """Python drops what a signal raises inside a `__del__`, such as a loader's."""
        if lost.exc_type not in _STOPS.values() or not _received:
            return report(lost)
        threading.Timer(0.05, _thread.interrupt_main, [_received.pop()]).start()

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


@contextmanager
def messages() -> Iterator[None]:
    """Our log goes to standard error, once, however these are nested."""
    outer = log.handlers
    log.handlers = [logging.StreamHandler(sys.stderr)]
    log.setLevel(logging.INFO)
    log.propagate = False
    try:
        yield
    finally:
        log.handlers = outer


def parser(name: str, description: str, example: str) -> argparse.ArgumentParser:
    program = f"python -m hmer_pll.{name}"
    return argparse.ArgumentParser(
        program,
        description=description,
        epilog=f"example: {program} {example}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )


def path(typed: str) -> Path:
    """A shell leaves the ~ in `key=~/x` and in quotes."""
    return Path(os.path.expanduser(typed))  # noqa: PTH111 (Path's own raises on a name like ~old)


def positive(typed: str) -> int:
    if not typed.isdecimal() or not int(typed):
        raise argparse.ArgumentTypeError(f"{typed} is not a whole number above 0")
    return int(typed)


def add_checkpoint(parser: argparse.ArgumentParser) -> None:
    meaning = "or a run's folder (default: the bundled formula reader)"
    parser.add_argument("--checkpoint", type=path, metavar="FILE", help=meaning)
    meaning = "one whose classes the checkpoint needs; importing it runs its code"
    parser.add_argument("--trust", action="append", metavar="PACKAGE", help=meaning)


@contextmanager
def needing_extra(extra: str) -> Iterator[None]:
    """Around the imports of what only one command needs."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise InputError(
            f"This command needs {error.name}, which comes with the extra {extra}. In the "
            f'project\'s folder: python -m pip install ".[{extra}]"'
        ) from error


def run(main: Callable[[Sequence[str]], None], arguments: Sequence[str]) -> int:
    """Run a command and return its exit status. Only a fault of ours shows a traceback."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # a pipe on Windows has no Chinese tokens
        sys.stdout.reconfigure(errors="backslashreplace")
    tune_environment()
    try:
        with messages(), stopping_on_signals():
            main(arguments)
    except (InputError, RunError) as error:
        print(f"Error: {error}", file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    except BrokenPipeError:  # as in `predict scans | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except KeyboardInterrupt:
        return 130
    except Terminated:
        return 143
    except SystemExit as stop:
        if isinstance(stop.__context__, KeyboardInterrupt):  # Lightning answers Ctrl-C with exit(1)
            return 130
        raise
    return 0
