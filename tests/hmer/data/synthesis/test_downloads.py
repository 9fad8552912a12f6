import io
import json
import zipfile
from pathlib import Path

import pytest

from hmer_pll.core.errors import DownloadError, InputError
from hmer_pll.core.io.download import git_blob_sha1
from hmer_pll.hmer.data.synthesis.datamodule import Synthesis
from hmer_pll.hmer.data.synthesis.shapes import downloads
from hmer_pll.hmer.data.synthesis.shapes.downloads import SOURCES, formulas_of_papers, stored_source
from hmer_pll.hmer.data.synthesis.shapes.glyphs import read_collection
from tests import strokes

CROHME = {
    f"CROHME_labeled_2016/{name}.inkml": strokes.inkml()
    for name in ("TrainINKML/HAMEX/a", "TrainINKML/b", "TestINKMLGT/c", "TestEM2014GT/d")
}


def archive(files, compression=zipfile.ZIP_DEFLATED):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", compression) as opened:
        for path, text in files.items():
            opened.writestr(f"repository-commit/{path}", text)
    return content.getvalue()


@pytest.fixture
def served(server, monkeypatch):
    """The file that stands for GitHub's, whose checksum is that of another compression."""
    source = SOURCES["crohme"]
    checksum = source.digest(archive(CROHME, zipfile.ZIP_STORED))
    url = f"{server.url}/strokes.zip"
    monkeypatch.setitem(SOURCES, "crohme", source._replace(url=url, checksum=checksum))
    return server.folder / "strokes.zip"


def test_synthesis_downloads_the_strokes_once_and_keeps_no_test_set_of_them(served, data_dir):
    served.write_bytes(archive(CROHME))
    for _ in range(2):
        data = Synthesis(sources=["crohme"])
        data.load()
        assert data.sizes == {"train": 2, "val": 1, "test_2014": 7}
        served.unlink(missing_ok=True)
    assert sorted(path.name for path in data_dir.rglob("*.inkml")) == [f"{n}.inkml" for n in "abc"]


@pytest.mark.parametrize(
    "content", [archive(CROHME)[:-50], archive(dict.fromkeys(CROHME, ""))], ids=["cut", "changed"]
)
def test_a_damaged_download_is_not_kept(served, content):
    served.write_bytes(content)
    with pytest.raises(DownloadError, match=r"checksum(.|\n)*crohme\.zip"):
        stored_source("crohme", Path("data"))
    assert not Path("data").exists()


def test_another_archive_in_its_place_is_named():
    Path("crohme.zip").write_bytes(archive({"other.txt": ""}))
    with pytest.raises(InputError, match=r"crohme\.zip is cut off, or is not"):
        stored_source("crohme", Path())


def test_the_formulas_of_papers_are_stored_without_those_that_are_scored(server, monkeypatch):
    files = {"small.txt": b"a\n28\n", "val.txt": "".join(f"{n}\n" for n in range(30)).encode()}
    for name, content in files.items():
        (server.folder / name).write_bytes(content)
    checksums = {f"{server.url}/{name}": git_blob_sha1(content) for name, content in files.items()}
    monkeypatch.setattr(downloads, "FORMULA_FILES", checksums)
    rows = formulas_of_papers(Path("data")).read_text().split()
    assert rows == ["a", *map(str, range(1, 28)), "29"]


def test_only_the_regular_math_fonts_are_stored():
    names = "A/A-Math.woff", "A/A-Math.woff2", "A/AMath-Bold.woff", "A/text.woff"
    Path("fonts.zip").write_bytes(archive(dict.fromkeys(names, "")))
    assert [path.name for path in stored_source("fonts", Path()).iterdir()] == ["A-Math.woff"]


def test_unipens_components_become_strokes_with_y_down():
    pen = ".PEN_DOWN\n0 0\n0 10\n.PEN_UP\n3 3\n.PEN_DOWN\n0 0 7\n5 0 8\n.PEN_DOWN\n1 1\n2 2\n"
    segments = '.SEGMENT CHARACTER 0-2 ? "L"\n.SEGMENT CHARACTER 3 ? "@"\n'
    files = {"include/a/pen.dat": pen, "data/1b/a/one.dat": f".INCLUDE a/pen.dat\n{segments}"}
    Path("unipen.zip").write_bytes(archive(files))
    ((token, (glyph,)),) = read_collection(stored_source("unipen", Path())).items()
    assert token == "L"
    assert [s.tolist() for s in glyph.strokes] == [[[0, 127], [0, 0]], [[0, 127], [64, 127]]]


def test_detexifys_samples_of_mathematics_are_kept():
    sample = json.dumps({"strokes": [[{"x": 0, "y": 0}, {"x": 0.5, "y": 1}]]})
    found = {"samples": {"path": "samples/a.jsonl"}}
    listed = [{"command": r"\mu", "mode": "math"}, {"command": r"\pi", "mode": "text"}]
    files = {"symbols.json": json.dumps({"symbols": [symbol | found for symbol in listed]})}
    files = {
        f"packages/data/source/{k}": v for k, v in (files | {"samples/a.jsonl": sample}).items()
    }
    Path("detexify.zip").write_bytes(archive(files))
    assert read_collection(stored_source("detexify", Path())).keys() == {r"\mu"}
