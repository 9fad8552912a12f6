"""The pen strokes that synthesis writes with, downloaded where they are not in place.

Each source is GitHub's archive of one commit. GitHub does not promise an archive's bytes, so the
checksum is of the files that are read. docs/reader.md gives the authors and the licences.
"""

import hashlib
import io
import json
import logging
import re
import zipfile
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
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


def store_crohme(files: Files, out: Path) -> None:
    for name in ("train", "2013"):
        (out / name).mkdir(parents=True)
    for path, content in files.items():
        split = "train" if "/TrainINKML/" in path else "2013"
        (out / split / PurePosixPath(path).name).write_bytes(content)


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


class StrokeSource(NamedTuple):
    stored_as: str  # within `data_dir`
    url: str
    wanted: str  # a pattern for the paths of the files that are read
    checksum: str
    store: Callable[[Files, Path], None]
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


SOURCES = {
    "crohme": StrokeSource(
        "crohme-inkml",
        "https://github.com/vndee/offline-crohme/archive/"
        "0e09cbdbe7e549ee3b7fcb9ef8548906bcf6947d.zip",
        r"CROHME_labeled_2016/(TrainINKML|TestINKMLGT)/.*\.inkml",
        "b49381ca3f20ba99571c1c5d7f130398ad955982a6c00f713d950ce0936e8072",
        store_crohme,
        "CC BY-NC-SA: no commercial use",
    ),
    "unipen": StrokeSource(
        "symbols/unipen.jsonl",
        "https://github.com/GreenCappuccino/train_r01_v07/archive/"
        "552a4d440bc94bb34710650c0826be7deb986f7c.zip",
        r"(data/1[a-d]|include)/.*\.dat",
        "6b2cf4377474101591754b97fa7481c75ea95946d88157997c8e9d05726871e1",
        store_unipen,
        "CC BY 4.0",
    ),
    "detexify": StrokeSource(
        "symbols/detexify.jsonl",
        "https://github.com/kirel/detexify-next/archive/"
        "6831c8178c34dae2a996736a41bee111d1a41a2d.zip",
        r"packages/data/source/(symbols\.json|samples/.*\.jsonl)",
        "eaa2a8f4ea4b4ccdf26581d108e6b33df4637560a89e037cabbafb6eedc6b84e",
        store_detexify,
        "ODbL",
    ),
}


def strokes_of(name: str, data_dir: Path) -> Path:
    """Where a source's strokes are. If they are not there yet, they are downloaded first."""
    source = SOURCES[name]
    stored, archive = data_dir / source.stored_as, data_dir / f"{name}-strokes.zip"
    if stored.exists():
        return stored
    if not archive.exists():
        log.info("Downloading the strokes of %s. Their licence is %s.", name, source.licence)
        download(source.url, archive, source.checksum, source.digest, stored)
    if not (files := source.files(archive.read_bytes())):
        raise InputError(f"{archive} is cut off, or is not {source.url}. Delete it.")
    stored.parent.mkdir(exist_ok=True)
    with TemporaryDirectory(prefix=".", dir=data_dir) as scratch:
        source.store(files, whole := Path(scratch, "whole"))
        whole.rename(stored)
    return stored
