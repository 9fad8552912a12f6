import io
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from hmer_pll.core.errors import DownloadError, InputError
from hmer_pll.core.io.download import git_blob_sha1
from hmer_pll.hmer.data.crohme import Crohme
from tests.helpers import drawn

SETS = {"train": drawn(12), "2014": drawn(3, 1), "2016": drawn(4, 2), "2019": drawn(5, 3)}
ROOT = Path("data/crohme")


def comer_archive():
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for folder, formulas in SETS.items():
            rows = [f"{f.name}\t\\limits {' '.join(f.tokens)}\n" for f in formulas]
            archive.writestr(f"data/{folder}/caption.txt", "".join(rows))
            for formula in [*formulas, *drawn(2, 9)]:  # two images have no caption
                with archive.open(f"data/{folder}/img/{formula.name}.bmp", "w") as stream:
                    Image.fromarray(formula.pixels).save(stream, "BMP")
        archive.writestr("../../escaped.txt", "")
    return content.getvalue()


def load(**settings):
    data = Crohme(val_fraction=0, **settings)
    data.load()
    return data


def put_in_place(content):
    ROOT.mkdir(parents=True)
    (ROOT / "data.zip").write_bytes(content)


def test_the_checksum_is_gits():
    assert git_blob_sha1(b"hello\n") == "ce013625030ba8dba906f756967f9e9ca394464a"


def test_a_download_is_stored_in_cans_layout_and_not_repeated(server, tmp_path):
    archive = comer_archive()
    (server.folder / "data.zip").write_bytes(archive)
    data = load(url=f"{server.url}/data.zip", checksum=git_blob_sha1(archive))
    assert data.sizes == {"train": 12, "test_2014": 3, "test_2016": 4, "test_2019": 5}
    for found, written in zip(data.sets["test_2016"], SETS["2016"], strict=True):
        assert (found.name, found.tokens) == (written.name, written.tokens)
        assert np.array_equal(found.pixels, written.pixels)
    assert {"words_dict.txt", "train_images.pkl", "19_test_labels.txt"} < {
        path.name for path in ROOT.iterdir()
    }
    assert not list(tmp_path.rglob("escaped.txt"))
    (ROOT / "data.zip").unlink()
    assert load(url=f"{server.url}/gone.zip").sizes == data.sizes


def test_a_changed_download_is_not_kept(server):
    (server.folder / "data.zip").write_bytes(comer_archive())
    with pytest.raises(DownloadError, match="checksum"):
        load(url=f"{server.url}/data.zip")
    assert not ROOT.exists()


def test_an_archive_that_the_user_put_in_place_needs_no_checksum(server):
    put_in_place(comer_archive())
    assert load(url=f"{server.url}/gone.zip").sizes["train"] == 12


def test_merged_duplicates_are_not_stored(monkeypatch):
    first = SETS["train"][0]
    twin = replace(first, name="twin", tokens=(*first.tokens[:-1], "q"))
    monkeypatch.setitem(SETS, "train", [first, twin])
    put_in_place(comer_archive())
    merged, stored = (load(duplicates=how).sets["train"] for how in ("candidates", "refuse"))
    assert merged[0].tokens == merged[1].tokens
    assert [formula.tokens for formula in stored] == [first.tokens, twin.tokens]


def test_a_cut_off_archive():
    put_in_place(comer_archive()[:-200])
    with pytest.raises(InputError, match=r"data\.zip is cut off"):
        load()


@pytest.mark.parametrize("setting", ["max_archive_bytes", "max_file_pixels"])
def test_limits(setting):
    put_in_place(comer_archive())
    with pytest.raises(InputError, match=f"data.{setting}=100"):
        load(**{setting: 100})
    assert [path.name for path in ROOT.iterdir()] == ["data.zip"]


def test_an_interrupted_storing_is_completed():
    put_in_place(comer_archive())
    sizes = load().sizes
    for name in (
        "words_dict.txt",
        "16_test_labels.txt",
        "19_test_labels.txt",
        "19_test_images.pkl",
    ):
        (ROOT / name).unlink()
    assert load().sizes == sizes
