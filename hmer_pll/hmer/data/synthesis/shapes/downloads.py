"""The strokes, fonts and formulas of synthesis, downloaded where they are not in place.

Most sources are GitHub's archive of one commit. GitHub does not promise an archive's bytes, so the
checksum is of the files that are read. `downloads.toml` lists them.
"""

import hashlib
import io
import json
import logging
import re
import tomllib
import zipfile
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import chain
from pathlib import Path, PurePosixPath
from random import Random
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np

from hmer_pll.core.errors import InputError
from hmer_pll.core.io.download import download, git_blob_sha1
from hmer_pll.core.io.files import write_text

log = logging.getLogger(__name__)

Files = Mapping[str, bytes]  # by their paths in the repository
Strokes = list[list[list[float]]]
Sample = tuple[str, Strokes]

_SEGMENT = re.compile(r'^\.SEGMENT +CHARACTER +(\d+)(?:-(\d+))? +\S+ +"(.)"', re.MULTILINE)
_COMPONENT = re.compile(r"^\.PEN_(DOWN|UP)\s*?\n((?:[ \t]*-?\d.*\n)+)", re.MULTILINE)
_UNIPEN_NAMES = {"%": r"\%", "*": r"\ast", "~": r"\sim", "{": r"\{", "}": r"\}"}
_UNIPEN_SIGNS = set("!()+-/:;<=>?[]|") | _UNIPEN_NAMES.keys()
_MOST_A_DIGIT, _MOST_A_SYMBOL = 1200, 500
_TABLES = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
FORMULA_FILES: dict[str, str] = _TABLES["formulas"]
_SCORED = 28  # every so many of the last file's formulas are the validation pictures


def store_crohme(files: Files, out: Path) -> None:
    for name in ("train", "2013"):
        (out / name).mkdir(parents=True)
    for path, content in files.items():
        split = "train" if "/TrainINKML/" in path else "2013"
        (out / split / PurePosixPath(path).name).write_bytes(content)


def store_as_they_are(files: Files, out: Path) -> None:
    out.mkdir()
    for path, content in files.items():
        (out / PurePosixPath(path).name).write_bytes(content)


def store_unipen(files: Files, out: Path) -> None:
    """Store UNIPEN's categories 1a to 1d: single digits, letters and signs."""
    paths = sorted(path for path in files if path.startswith("data/"))
    _store_symbols((sample for path in paths for sample in _characters(path, files)), out)


def _characters(path: str, files: Files) -> Iterator[Sample]:
    """The characters that are whole components, which are strokes or the moves between them."""
    text = files[path].decode("latin-1")
    with suppress(KeyError):
        included = re.findall(r"^\.INCLUDE +(\S+\.dat)", text, re.MULTILINE)
        pen = "".join(files[f"include/{name}"].decode("latin-1") for name in included)
        components = _COMPONENT.findall(pen)
        for first, last, name in _SEGMENT.findall(text):
            parts = components[int(first) : int(last or first) + 1]
            rows = [points.splitlines() for state, points in parts if state == "DOWN"]
            strokes = [[[float(x), -float(y)] for x, y, *_ in map(str.split, r)] for r in rows]
            if strokes and (name.isalnum() or name in _UNIPEN_SIGNS):
                yield _UNIPEN_NAMES.get(name, name), strokes


def store_detexify(files: Files, out: Path) -> None:
    source = "packages/data/source"
    samples = (
        (
            symbol["command"],
            [[[p["x"], p["y"]] for p in s] for s in json.loads(row)["strokes"] if s],
        )
        for symbol in json.loads(files[f"{source}/symbols.json"])["symbols"]
        if "samples" in symbol and symbol["mode"] != "text"
        for row in files[f"{source}/{symbol['samples']['path']}"].splitlines()
    )
    _store_symbols((sample for sample in samples if sample[1]), out)


def _store_symbols(samples: Iterable[Sample], out: Path) -> None:
    """Store some of each symbol, with the longer side at 127."""
    by_token: dict[str, list[Strokes]] = defaultdict(list)
    for token, strokes in samples:
        by_token[token].append(strokes)
    rows = []
    for token, written in sorted(by_token.items()):
        most = _MOST_A_DIGIT if token.isdigit() else _MOST_A_SYMBOL
        for strokes in Random(0).sample(written, min(most, len(written))):
            points = np.concatenate(strokes)
            corner, scale = points.min(axis=0), 127 / max(np.ptp(points, axis=0).max(), 1e-9)
            scaled = [((s - corner) * scale).round().astype(int).tolist() for s in strokes]
            rows.append(json.dumps({"token": token, "strokes": scaled}, separators=(",", ":")))
    write_text(out, "\n".join(rows) + "\n")


class Archive(NamedTuple):
    stored_as: str
    url: str
    wanted: str
    checksum: str
    licence: str

    def files(self, archive: bytes) -> Files:
        """The wanted files of an archive, or none if it is damaged."""
        with suppress(zipfile.BadZipFile), zipfile.ZipFile(io.BytesIO(archive)) as opened:
            paths = {name.partition("/")[2]: name for name in sorted(opened.namelist())}
            return {
                p: opened.read(name) for p, name in paths.items() if re.fullmatch(self.wanted, p)
            }
        return {}

    def digest(self, archive: bytes) -> str:
        rows = (f"{path} {git_blob_sha1(file)}\n" for path, file in self.files(archive).items())
        return hashlib.sha256("".join(rows).encode()).hexdigest()


SOURCES = {name: Archive(**table) for name, table in _TABLES["archives"].items()}
_STORES = {"crohme": store_crohme, "unipen": store_unipen, "detexify": store_detexify}


def stored_source(name: str, data_dir: Path) -> Path:
    """Where a source is. If it is not there yet, it is downloaded first."""
    source = SOURCES[name]
    stored, archive = data_dir / source.stored_as, data_dir / f"{name}.zip"
    if stored.exists():
        return stored
    if not archive.exists():
        log.info("Downloading %s. Its licence is %s.", name, source.licence)
        download(source.url, archive, source.checksum, source.digest, stored)
    if not (files := source.files(archive.read_bytes())):
        raise InputError(f"{archive} is cut off, or is not {source.url}. Delete it.")
    stored.parent.mkdir(exist_ok=True)
    with TemporaryDirectory(prefix=".", dir=data_dir) as scratch:
        _STORES.get(name, store_as_they_are)(files, whole := Path(scratch, "whole"))
        whole.rename(stored)
    return stored


def formulas_of_papers(data_dir: Path) -> Path:
    """Where the typed formulas are. If they are not there yet, they are downloaded first."""
    if not (stored := data_dir / "typeset" / "formulas.txt").exists():
        files = []
        for url, checksum in FORMULA_FILES.items():
            if not (path := stored.with_name(PurePosixPath(url).name)).exists():
                download(url, path, checksum, git_blob_sha1, stored.parent)
            files.append(path.read_text("utf-8").splitlines())
        scored = set(files[-1][::_SCORED])
        write_text(stored, "".join(f"{row}\n" for row in chain(*files) if row not in scored))
    return stored
