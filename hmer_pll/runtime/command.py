"""What every command shares: messages on standard error, and the exit statuses."""

import argparse
import logging
import os
import signal
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NoReturn

from hmer_pll.core.errors import InputError, RunError

log = logging.getLogger("hmer_pll")


class Terminated(BaseException):
    """SIGTERM arrived. Left to Lightning, the process would exit with 0."""


def _terminate(*_: object) -> NoReturn:
    raise Terminated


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


def run(main: Callable[[Sequence[str]], None], arguments: Sequence[str]) -> int:
    """Run a command and return its exit status. Only a fault of ours shows a traceback."""
    handler = logging.StreamHandler(sys.stderr)
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    log.propagate = False
    on_sigterm = signal.signal(signal.SIGTERM, _terminate)
    try:
        main(arguments)
    except (InputError, RunError) as error:
        log.error("Error: %s", error)
        return 2 if isinstance(error, InputError) else 1
    except KeyboardInterrupt:
        return 130
    except Terminated:
        return 143
    except SystemExit as stop:
        if isinstance(stop.__context__, KeyboardInterrupt):  # Lightning answers Ctrl-C with exit(1)
            return 130
        raise
    finally:
        signal.signal(signal.SIGTERM, on_sigterm)
        log.removeHandler(handler)
    return 0
