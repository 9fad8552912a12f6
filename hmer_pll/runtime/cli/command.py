"""What every command shares: messages on standard error, and the exit statuses."""

import argparse
import errno
import io
import logging
import os
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, TextIO

from hmer_pll.core.errors import InputError, RunError
from hmer_pll.runtime.cli.process_settings import tune_environment
from hmer_pll.runtime.cli.signals import Terminated, stopping_on_signals

log = logging.getLogger("hmer_pll")


# Beside ours, those of Lightning's messages that a user has asked for with a setting.
_LOGGERS = ("hmer_pll", "lightning.pytorch.profilers", "lightning.pytorch.callbacks")
_OUTPUT_FAULTS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


@contextmanager
def messages() -> Iterator[None]:
    """Send our log to standard error, once, however these contexts are nested."""
    with ExitStack() as stack:
        for name in _LOGGERS:
            stack.enter_context(printed(name, sys.stderr))
        stack.enter_context(warnings.catch_warnings())
        if not sys.warnoptions:
            warnings.showwarning = _show_warning
        yield


@contextmanager
def printed(name: str, stream: TextIO) -> Iterator[None]:
    """Send the messages of the logger that has this name to the stream."""
    logger = logging.getLogger(name)
    outer, logger.handlers = logger.handlers, [logging.StreamHandler(stream)]
    logger.setLevel(logging.INFO)
    logger.propagate = False
    try:
        yield
    finally:
        logger.handlers = outer


def _show_warning(message: Any, category: type[Warning], filename: str, *_: Any, **__: Any) -> None:
    """Show what a user can act on: their own code's warnings and Lightning's, and no others."""
    folders = Path(filename).parts
    library = {"site-packages", "dist-packages"} & set(folders)
    if issubclass(category, UserWarning) and (not library or "lightning" in folders):
        log.warning("Warning: %s", message)


def parser(name: str, description: str, example: str) -> argparse.ArgumentParser:
    program = f"python -m hmer_pll.{name}"
    return argparse.ArgumentParser(
        program,
        description=description,
        epilog=f"example: {program} {example}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )


def path(typed: str) -> Path:
    """A typed path with its ~ expanded, which a shell leaves in `key=~/x` and in quotes."""
    return Path(os.path.expanduser(typed))  # noqa: PTH111 (Path's own raises on a name like ~old)


def positive(typed: str) -> int:
    if not typed.isdecimal() or not int(typed):
        raise argparse.ArgumentTypeError(f"{typed} is not a whole number above 0")
    return int(typed)


def add_path(
    parser: argparse.ArgumentParser, name: str, metavar: str, meaning: str, **more: Any
) -> None:
    parser.add_argument(name, type=path, metavar=metavar, help=meaning, **more)


def add_checkpoint(parser: argparse.ArgumentParser) -> None:
    meaning = "or a run's folder, or an export (default: the bundled formula reader)"
    add_path(parser, "--checkpoint", "FILE", meaning)
    meaning = "one whose classes the checkpoint needs; importing it runs its code"
    parser.add_argument("--trust", action="append", metavar="PACKAGE", help=meaning)


def add_label_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--encoding", default="utf-8", help="of text files (default: utf-8)")
    parser.add_argument(
        "--label-format",
        choices=("auto", "tokens", "latex"),
        default="auto",
        help="tokens changes nothing, and latex normalises the spellings of captions too",
    )


@contextmanager
def needing_extra(extra: str) -> Iterator[None]:
    """Name the extra to install where an import fails that only one command needs."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise InputError(
            f"This command needs {error.name}, which comes with the extra {extra}. In the "
            f'project\'s folder: python -m pip install ".[{extra}]"'
        ) from error


def run(main: Callable[[Sequence[str]], object], arguments: Sequence[str]) -> int:
    """Run a command and return its exit status. Only a fault of ours shows a traceback."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # Windows gives a file or a pipe its code page
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    tune_environment()
    try:
        with messages(), stopping_on_signals():
            main(arguments)
        sys.stdout.flush()
    except (InputError, RunError) as error:
        print(f"Error: {error}", file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    except OSError as error:
        # Our own files have their own messages, so one with no name is standard output.
        if error.filename or error.errno not in (errno.EPIPE, *_OUTPUT_FAULTS):
            raise
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if error.errno == errno.EPIPE:  # as in `predict scans | head`
            return 1
        print(f"Error: Cannot write the output: {error.strerror}.", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    except Terminated:
        return 143
    except SystemExit as stop:
        if isinstance(stop.__context__, KeyboardInterrupt):  # Lightning answers Ctrl-C with exit(1)
            return 130
        raise
    return 0
