"""The file of `predict --out`, with the hidden database beside it from which it resumes.

Each run writes the file from its start, taking from the database what still holds. So a run that
was stopped any number of times ends with the file of one that was not. The database also has a copy
of what was written, which tells our own file from one that a person made or corrected.
"""

import json
import logging
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from hmer_pll.core.errors import InputError, WriteError
from hmer_pll.core.io.files import shortened
from hmer_pll.runtime.cli.signals import Terminated
from hmer_pll.runtime.inference.bulk.formats import Format
from hmer_pll.runtime.inference.bulk.records import Record

log = logging.getLogger("hmer_pll")

# The lock keeps a second run out, and goes with the process. A commit waits for no disk.
_SETUP = """
    PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;
    CREATE TABLE IF NOT EXISTS records (name TEXT PRIMARY KEY, record TEXT);
    CREATE TABLE IF NOT EXISTS written (piece BLOB);
"""


@dataclass
class OutFile:
    database: sqlite3.Connection
    stream: BinaryIO

    def earlier(self, name: str) -> Record | None:
        row = self.database.execute("SELECT record FROM records WHERE name = ?", [name]).fetchone()
        return row and Record(*json.loads(row[0]))._replace(kept=True)

    def add(self, text: str, records: Sequence[Record] = ()) -> None:
        new = [(one.name, json.dumps(one)) for one in records if not (one.kept or one.error)]
        with self.database:  # first, so that the file never has what the copy lacks
            self.database.executemany("REPLACE INTO records VALUES (?, ?)", new)
            self.database.execute("INSERT INTO written VALUES (?)", [text.encode()])
        self.stream.write(text.encode())
        self.stream.flush()

    def is_ours(self) -> bool:
        """Whether the file is what was written, or the first part of that."""
        self.stream.seek(0)
        pieces = self.database.execute("SELECT piece FROM written ORDER BY rowid")
        same = all(piece.startswith(self.stream.read(len(piece))) for (piece,) in pieces)
        return same and not self.stream.read(1)


@contextmanager
def writing_out(path: Path, form: Format) -> Iterator[OutFile]:
    progress = path.with_name(f".{shortened(path.name, 200)}.progress")
    remedy = "Give --out another name, or delete the file."
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.exists() and path.stat().st_size and not progress.exists():
            raise InputError(f"{path} exists, and --out did not write it. {remedy}")
        with path.open("a+b") as stream, closing(sqlite3.connect(progress, timeout=0)) as database:
            database.executescript(_SETUP)
            if not (out := OutFile(database, stream)).is_ours():
                raise InputError(f"{path} was changed after --out wrote it. {remedy}")
            stream.seek(0)
            stream.truncate()
            database.execute("DELETE FROM written")
            out.add(form.head)
            try:
                yield out
            except (KeyboardInterrupt, Terminated):
                log.warning("Stopped. The same command goes on with %s.", path)
                raise
            finally:
                ((size,),) = database.execute("SELECT total(length(piece)) FROM written")
                if size == stream.tell():  # so a document that was stopped compiles too
                    out.add(form.foot)
    except sqlite3.Error as error:
        raise WriteError(
            f"Cannot use {progress}: {error}. If no other predict is writing {path.name} and the "
            "disk has room, delete both files."
        ) from error
    except OSError as error:
        raise WriteError(f"Cannot write {path}: {error.strerror}.") from error
