import pickle

import numpy as np
import pytest

from hmer_pll.core.errors import InputError
from hmer_pll.hmer.data.crohme import Crohme
from tests.helpers import drawn


def load(**settings):
    data = Crohme(val_fraction=0, url="file:///no-such-file.zip", **settings)
    data.load()
    return data


def contents(formulas):
    return [(formula.tokens, formula.pixels.tobytes()) for formula in formulas]


FORMS = {
    "byte-order mark and CRLF": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "old Mac line ends": lambda text: text.replace("\n", "\r"),
    "empty rows and trailing blanks": lambda text: "\n" + text.replace("\n", " \t\n\t\n\n"),
    "no last newline": str.rstrip,
    "spaces": lambda text: text.replace("\t", " "),
    "spaces and a trailing tab": lambda text: text.replace("\t", " ").replace("\n", "\t\n"),
    "two tabs": lambda text: text.replace("\t", "\t\t"),
    "#$": lambda text: text.replace("\t", "#$"),
    "extensions": lambda text: text.replace("\t", ".JPG\t"),
    "folders": lambda text: text.replace("f0_", "scans\\公式 (1)\\f0_"),
    "another order": lambda text: "\n".join(text.splitlines()[::-1]),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_label_file_as_people_save_it(data_dir, form):
    path = data_dir / "crohme" / "train_labels.txt"
    path.write_bytes(FORMS[form](path.read_text()).encode())
    assert contents(load().sets["train"]) == contents(drawn(41))


def test_another_encoding_is_named_and_then_read(data_dir):
    (data_dir / "crohme" / "words_dict.txt").unlink()
    path = data_dir / "crohme" / "train_labels.txt"
    path.write_text(path.read_text().replace("\n", " 米\n"), "gbk")
    with pytest.raises(InputError, match=r"train_labels.txt is not UTF-8.*data.encoding=gbk"):
        load()
    assert "米" in load(encoding="gbk").spec["vocabulary"]


def test_all_faults_are_listed_and_can_be_skipped(data_dir):
    path = data_dir / "crohme" / "train_labels.txt"
    rows = path.read_text().splitlines()
    rows[:4] = ["f0_000\t", "f0_001\t\\zeta", "f0_002\t1 eos", "f0_003\t1\twriter 7"]
    path.write_text("\n".join([*rows, "ghost\t1", "f0_010\t2", "f0_011.png\t2"]))
    with pytest.raises(InputError) as refusal:
        load()
    assert str(refusal.value).replace(
        f"{path.relative_to(data_dir.parent)}, ", ""
    ).splitlines() == [
        "line 1: f0_000 has no transcription",
        "line 2: f0_001 has tokens that the vocabulary lacks: \\zeta",
        "line 3: f0_002 has the token eos, which only the model may use",
        "line 4: more than two columns; put spaces between the tokens, or add a header",
        "line 42: train_images.pkl has no image ghost",
        "line 43: f0_010 is on line 11 too; data.duplicates=candidates merges such rows",
        "line 44: f0_011.png names the same image as line 12; "
        "data.duplicates=candidates merges such rows",
        "Correct these rows, or leave them out: data.skip_invalid=true.",
    ]
    data = load(skip_invalid=True)
    assert (data.sizes["train"], len(data.audit.faults)) == (37, 7)


@pytest.mark.parametrize(("setting", "value"), [("max_tokens", 12), ("max_pixels", 15_000)])
def test_limits_are_named(data_dir, setting, value):
    with pytest.raises(InputError, match=f"data.{setting}={value}"):
        load(**{setting: value})


def test_an_unlabelled_image_and_an_unknown_test_token_are_reported(data_dir):
    path = data_dir / "crohme" / "14_test_labels.txt"
    path.write_text("f1_000\t\\zeta 1\nf1_001\t1\n")
    data = load()
    assert data.sizes["test_2014"] == 2
    assert "no label, left out: 5" in data.audit.notes[0]
    assert "lacks \\zeta" in data.audit.notes[1]


def test_a_list_of_pickles(data_dir):
    root = data_dir / "crohme"
    (root / "train_images.pkl").unlink()
    for name, part in (("a.pkl", drawn(41)[:9]), ("b é.pkl", drawn(41)[9:])):
        (root / name).write_bytes(pickle.dumps({f.name: f.pixels[None] for f in part}))
    (root / "train_images.list").write_text("a.pkl\nb é.pkl\n", "utf-8")
    assert contents(load().sets["train"]) == contents(drawn(41))


@pytest.mark.parametrize(
    "content", [[1], {"a": [[0]]}, {"a": np.zeros((4, 4))}, {"a": np.zeros((4, 4, 3), np.uint8)}]
)
def test_a_pickle_of_something_else(data_dir, content):
    (data_dir / "crohme" / "train_images.pkl").write_bytes(pickle.dumps(content))
    with pytest.raises(InputError, match="uint8 arrays of shape"):
        load()


def test_half_a_set_is_not_skipped(data_dir):
    (data_dir / "crohme" / "14_test_labels.txt").unlink()
    with pytest.raises(InputError, match=r"Cannot read .*14_test_labels\.txt"):
        load()


def test_a_data_dir_one_level_too_deep_is_explained(data_dir):
    with pytest.raises(InputError, match=r"Set data\.root="):
        load(data_dir=data_dir / "crohme")
    assert load(root=data_dir / "crohme").sizes["train"] == 41


@pytest.mark.parametrize(
    ("text", "cause"),
    [("x\neos\nsos", "must begin with"), ("eos\nsos\nx\nx", "line 4"), ("eos\nsos\nx y", "line 3")],
)
def test_a_wrong_dictionary(data_dir, text, cause):
    (data_dir / "crohme" / "words_dict.txt").write_text(text)
    with pytest.raises(InputError, match=cause):
        load()
