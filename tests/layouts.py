"""Writing formulas in every layout. Each function returns the settings that read them back."""

import pickle
import shutil

import numpy as np
from PIL import Image

from hmer_pll.core.io.files import write_bytes, write_text
from hmer_pll.hmer.data.files import FormulaFiles
from hmer_pll.hmer.data.formats.layouts.can import write_layout
from hmer_pll.runtime.training.check.findings import fingerprint


def rows(formulas, ending="", separator="\t"):
    return "".join(f"{f.name}{ending}{separator}{' '.join(f.tokens)}\n" for f in formulas)


def save_images(folder, formulas, ending=".png", change=lambda pixels: pixels):
    folder.mkdir(parents=True, exist_ok=True)
    for formula in formulas:
        Image.fromarray(change(formula.pixels)).save(folder / f"{formula.name}{ending}")


def on_white(pixels):
    return np.dstack([255 - pixels] * 3)


def as_photo(pixels):
    """Twice as large, dark on grey, and with wide margins."""
    return 200 - np.pad(pixels.repeat(2, axis=0).repeat(2, axis=1), 120) // 2


def python2_pickle(formulas):
    """As cPickle writes it: names and array contents are byte strings."""

    def text(content):
        return b"T" + len(content).to_bytes(4, "little") + content

    def entry(formula):
        shape = b"".join(b"I%d\n" % side for side in (1, *formula.pixels.shape))
        return (
            text(formula.name.encode())
            + b"cnumpy.core.multiarray\n_reconstruct\n(cnumpy\nndarray\n(I0\ntS'b'\ntR(I1\n("
            + shape
            + b"tcnumpy\ndtype\n(S'u1'\nI0\nI1\ntR(I3\nS'|'\nNNNI-1\nI-1\nI0\ntbI00\n"
            + text(formula.pixels.tobytes())
            + b"tbs"
        )

    return b"(dp0\n" + b"".join(map(entry, formulas)) + b"."


def can(root, train, test):
    write_layout(root, {"train": train, "test_2014": test})
    return {"root": root}


def wap(root, train, test):
    write_bytes(root / "offline-train.pkl", python2_pickle(train))
    save_images(root / "off_image_test", test, "_0.bmp")
    write_text(root / "train_caption.txt", rows(train))
    write_text(root / "test_caption.txt", rows(test))
    tokens = ["<eol>", *sorted({token for formula in train for token in formula.tokens})]
    write_text(root / "dictionary.txt", "".join(f"{t}\t{n}\n" for n, t in enumerate(tokens)))
    return {"root": root}


def abm(root, train, test):
    write_bytes(root / "offline-train.pkl", python2_pickle(train))
    write_bytes(root / "offline-2014-test.pkl", python2_pickle(test))
    write_text(root / "train_caption.txt", rows(train))
    write_text(root / "test-caption-2014.txt", rows(test))
    return {"root": root}


def comer(root, train, test):
    for name, formulas in (("train", train), ("2014", test)):
        save_images(root / "data" / name / "img", formulas, ".bmp")
        write_text(root / "data" / name / "caption.txt", rows(formulas))
    return {"root": root}


def comer_archive(root, train, test):
    comer(root, train, test)
    shutil.make_archive(root / "data", "zip", root, "data")
    shutil.rmtree(root / "data")
    return {"root": root / "data.zip"}


def tamer(root, train, test):
    for name, formulas in (("train", train), ("2014", test)):
        write_bytes(root / name / "images.pkl", pickle.dumps({f.name: f.pixels for f in formulas}))
        write_text(root / name / "caption.txt", rows(formulas, separator=" "))
    return {"root": root}


def hme100k(root, train, test):
    for name, formulas in (("train", train), ("test", test)):
        save_images(root / name / f"{name}_images", formulas, change=on_white)
        write_text(root / name / f"{name}_labels.txt", rows(formulas, ".png"))
    return {"root": root}


def paddleocr(root, train, test):
    for name, formulas in (("training", train), ("evaluation", test)):
        save_images(root / name / "images", formulas, ".tiff")
        write_text(root / name / "labels.txt", rows(formulas, ".tiff"))
    return {"root": root}


def one_folder(root, train, test):
    save_images(root / "公式 (1)", [*train, *test], ".PNG", on_white)
    write_text(root / "a.txt", rows(train, separator="#$"))
    write_text(root / "b.txt", rows(test))
    return {"images": root / "公式 (1)", "labels": root / "a.txt", "test_labels": root / "b.txt"}


def lists(root, train, test):
    """Their names say the opposite of what they list."""
    save_images(root / "scans", train)
    write_text(root / "lists/pickles.list", "".join(f"../scans/{f.name}.png\n" for f in train))
    write_bytes(root / "lists/part", pickle.dumps({f.name: f.pixels for f in test}))
    write_text(root / "lists/images.txt", "part\n")
    write_text(root / "a.txt", rows(train))
    write_text(root / "b.txt", rows(test))
    return {
        **{"images": root / "lists/pickles.list", "labels": root / "a.txt"},
        **{"test_images": root / "lists/images.txt", "test_labels": root / "b.txt"},
    }


LAYOUTS = [can, wap, abm, comer, comer_archive, tamer, hme100k, paddleocr, one_folder, lists]


def load(cls=FormulaFiles, checking=False, **settings):
    data = cls(**{"val_fraction": 0} | settings)
    data.audit.checking = checking
    data.load()
    return data


def fingerprint_of(cls=FormulaFiles, **settings):
    data = load(cls, checking=True, **settings)
    assert data.audit.faults == []
    return fingerprint(data.records())
