import shutil
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image, TiffImagePlugin

import hmer_pll
from hmer_pll.core.errors import FileError, InputError
from hmer_pll.core.io.files import write_text
from hmer_pll.core.io.images import ImageFile
from hmer_pll.core.io.png import save_figures
from hmer_pll.pll.data.candidates import Uniform
from hmer_pll.pll.data.files import ImageFiles
from hmer_pll.runtime.inference.inputs import find_inputs
from tests.layouts import load

SHADES = {"a": 40, "scan": 80, "scan#2": 120, "scan#3": 160}


def page(shade):
    image = Image.new("L", (64, 48), shade)
    image.paste(255, (0, 0, 16, 16))
    return image


def shade_of(source):
    return source.read("L").getpixel((50, 40))


@pytest.fixture(autouse=True)
def folder(in_own_folder):
    Path("in/x").mkdir(parents=True)
    page(40).save("in/x/a.jfif", "JPEG")
    page(80).save("in/x/scan.tif", save_all=True, append_images=[page(120), page(160)])
    page(0).save("in/x/b.pdf")
    for name in ("notes.txt", "Thumbs.db", ".DS_Store"):
        Path("in/x", name).touch()


def test_predict_gets_every_page_and_hears_of_every_other_file(caplog):
    page(0).save("in/x/c.gif")
    sources = find_inputs([Path("in/x")], ImageFile)
    with pytest.raises(FileError, match=r"c\.gif is not a PNG"):
        sources.pop("in/x/c.gif").read("L")
    assert shade_of(sources.pop("b")) == 0
    assert {name: shade_of(source) for name, source in sources.items()} == SHADES
    assert caplog.messages[0].endswith("skipped: notes.txt.")
    alone = find_inputs([Path("in/x/scan.tif")], ImageFile)
    assert {"a": 40} | {name: shade_of(source) for name, source in alone.items()} == SHADES


def test_a_folder_with_nothing_to_read_is_named_and_ends_the_call_only_if_all_are_so(caplog):
    Path("absent").mkdir()
    Path("absent/excuse.docx").touch()
    assert list(find_inputs([Path("absent"), Path("in/x/a.jfif")], ImageFile)) == ["a"]
    assert "absent has no PNG" in caplog.text
    with pytest.raises(InputError, match=r"absent has no PNG.*excuse\.docx"):
        find_inputs([Path("absent")], ImageFile)


def test_where_an_image_has_one_answer_no_page_is_lost():
    reader = hmer_pll.load()
    for given in ("in/x/scan.tif", shutil.copy("in/x/scan.tif", "renamed.jpg")):
        with pytest.raises(FileError, match="has several pages"):
            reader(given)
    pages = find_inputs([Path("in/x/scan.tif")], reader.open)
    assert list(map(shade_of, pages.values())) == [80, 120, 160]
    page(70).save("one.tif", compression="tiff_lzw")
    assert shade_of(reader.open("one.tif")) == 70


def test_formulas_name_their_pages():
    write_text(Path("labels.txt"), "a.jfif\tw\nscan.tif\tx\nscan#2\ty\nscan#3.tif\tz")
    data = load(images="in/x", labels="labels.txt")
    assert [shade_of(f.image.source) for f in data.sets["train"]] == list(SHADES.values())
    assert data.audit.notes[0].endswith("skipped: b.pdf, notes.txt.")


def test_a_classifier_gets_every_page_but_a_run_with_verbatim_rules_goes_on_with_its_own():
    Path("in/y").mkdir()
    page(200).save("in/y/c.png")
    settings = {"images": "in", "candidate_sets": Uniform(0), "val_fraction": 0}
    data = load(ImageFiles, **settings)
    assert data.sets["train"].pixels[:, -1, -1, 0].tolist() == [*SHADES.values(), 200]
    assert data.audit.notes[0].endswith("skipped: x/b.pdf, x/notes.txt.")
    earlier = data.spec | {"label_rules": "verbatim"}
    for spec, size in ((data.spec, 5), (earlier, 2)):
        (resumed := ImageFiles(**settings)).load(spec)
        assert resumed.sizes == {"train": size}


def test_a_tiffs_preview_is_no_page():
    with Path("a.tif").open("w+b") as file, TiffImagePlugin.AppendingTiffWriter(file) as pages:
        for shade, tags in ((10, {}), (20, {254: 1}), (30, {})):
            page(shade).save(pages, "TIFF", tiffinfo=tags)
            pages.newFrame()
    sources = find_inputs([Path("a.tif")], ImageFile)
    assert {name: shade_of(source) for name, source in sources.items()} == {"a": 10, "a#2": 30}


def test_a_phones_heic_is_read_upright_or_the_extra_is_named(monkeypatch):
    pillow_heif = pytest.importorskip("pillow_heif")
    pillow_heif.register_heif_opener()
    exif = Image.Exif()
    exif[0x0112] = 6
    turned = page(90).transpose(Image.Transpose.ROTATE_90).convert("RGB")
    turned.save("in/x/photo.HEIC", exif=exif.tobytes(), quality=90)
    photo = find_inputs([Path("in/x")], ImageFile)["photo"]
    assert photo.probe() == ((48, 64), False)
    assert np.abs(np.asarray(photo.read("L"), int) - np.asarray(page(90))).mean() < 3
    monkeypatch.setitem(sys.modules, "pillow_heif", None)
    with pytest.raises(FileError, match=r"hmer_pll\[heic\]"):
        photo.read("L")


def test_the_longest_names_get_their_plots():
    figure = SimpleNamespace(savefig=lambda stream, **_: stream.write(b"drawn"))
    for name in ("a" * 250, "a" * 249 + "b", "式" * 83, f"{'%' * 250}/c"):
        save_figures({"attention": figure}, Path("plots"), name)
    assert [path.read_bytes() for path in Path("plots").rglob("*.png")] == [b"drawn"] * 4
