import csv
import io
from contextlib import suppress
from pathlib import Path

import numpy as np
import openpyxl
import pytest
import torch
from PIL import Image
from scipy.io import loadmat

from hmer_pll.core.errors import InputError
from hmer_pll.pll.data import files
from hmer_pll.pll.data.candidates import Uniform
from hmer_pll.pll.data.files import ImageFiles
from hmer_pll.pll.data.formats.answers import read_answers
from hmer_pll.pll.data.formats.label_rules import CURRENT, RULES
from hmer_pll.pll.data.images import FilePixels
from tests.layouts import fingerprint_of, load
from tests.mutations import mutations

CLASSES = ["cat", "polar bear", "猫"]
SETS = {"a": [0], "b.v2": [0, 1], "sub/c d": [1, 2], "图": [0, 1, 2]}
ROWS = [(f"{name}.png", "|".join(CLASSES[at] for at in chosen)) for name, chosen in SETS.items()]
OWN = {"images": "images", "candidates": "sets.csv"}


def table(rows, header=("image", "candidates"), above="", **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows([header, *rows])
    return above + text.getvalue()


def flags(yes, no):
    return [
        (name, *(yes if at in chosen else no for at in range(3))) for name, chosen in SETS.items()
    ]


ANSWERS = [(name, f"w{at}", CLASSES[at]) for at in range(3) for name in SETS if at in SETS[name]]
FORMS = {
    "Excel": table(
        [(*row, "") for row in [ROWS[0], ("", ""), *ROWS[1:]]],
        ("Image", " CANDIDATES", ""),
        "\ufeffImage; second round;\r\n;;\r\n",
        delimiter=";",
    ),
    "tabs": table(ROWS[::-1], ("file_name", "candidates"), delimiter="\t"),
    "by hand": "image, candidates\n"
    + "\n\n".join(f"{n[:-4]}, {c.replace('|', ' | ')}|, " for n, c in ROWS),
    "Windows paths": table([("D:\\images\\" + n.replace("/", "\\"), c) for n, c in ROWS]),
    "0/1": table(flags(1, 0), ("image", *CLASSES), "Candidates\n"),
    "decimal commas": table(flags("1,00E+00", "0,0"), ("image", *CLASSES), delimiter=";"),
    "spaces that do not break": table(ROWS).replace(" ", "\xa0"),
    "TRUE/FALSE": table(flags("TRUE", "FALSE"), ("image", *CLASSES), delimiter=";"),
    "crosses": table([(*row, "blurred") for row in flags("x", "")], ("image", *CLASSES, "remark")),
    "answers": table([*ANSWERS, ANSWERS[0]], ("image", "labeller", "answer")),
    "answers as candidates": table(ANSWERS, ("image", "labeller", "candidates")),
    "Python's lists": table([(n, c.split("|")) for n, c in ROWS]),
    "lists with no quotes": table([(n, f"[{c.replace('|', ', ')}]") for n, c in ROWS]),
    "ticks": table(flags("✔\ufe0f", "NA"), ("image", *CLASSES)),
    "a column a labeller": table(
        [(n, *[*c.split("|"), "NA", ""][:3]) for n, c in ROWS],
        ("image", "annotator_1", "annotator_2", "Annotator 3"),
    ),
    "Crowd-Kit": table(ANSWERS, ("task", "worker", "label")),
    "a crowd's, with its own ids and times": table(
        [(n, *row, 1.5 * n, n % 2) for n, row in enumerate(ANSWERS)],
        ("id", "item_id", "annotator_id", "label", "seconds", "accepted"),
    ),
    "Toloka": table(
        [(f"https://example.org/{name}.png", *rest) for name, *rest in ANSWERS],
        ("INPUT:image", "ASSIGNMENT:worker_id", "OUTPUT:result"),
        delimiter="\t",
    ),
    "Mechanical Turk": table(
        [(30, *row) for row in ANSWERS],
        ("WorkTimeInSeconds", "Input.image_url", "WorkerId", "Answer.category.label"),
    ),
    "Label Studio": table([(7, *row) for row in ANSWERS], ("id", "image", "annotator", "choice")),
    "answers as labels": table(ANSWERS, ("image", "labeller", "label")),
}


@pytest.fixture(autouse=True)
def images(in_own_folder):
    Path("images/sub").mkdir(parents=True)
    for shade, name in enumerate(SETS):
        Image.new("RGB", (20 + 30 * shade, 50), (shade, 9, 200)).save(f"images/{name}.png")
    write(table(ROWS))


def write(text):
    Path("sets.csv").write_bytes(text.encode())


def test_the_clean_file():
    data = load(ImageFiles, **OWN, size=8)
    found = data.sets["train"]
    assert data.spec["classes"] == CLASSES
    assert found.names == list(SETS)
    assert [row.nonzero()[:, 0].tolist() for row in found.candidates] == list(SETS.values())
    assert found.pixels.shape == (4, 8, 8, 3)
    assert found.pixels[3].flatten(0, 1).unique(dim=0).tolist() == [[3, 9, 200]]


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_clean_files_fingerprint(form):
    clean = fingerprint_of(ImageFiles, **OWN)
    write(FORMS[form])
    assert fingerprint_of(ImageFiles, **OWN) == clean
    write(table([(ROWS[0][0], "猫"), *ROWS[1:]]))
    assert fingerprint_of(ImageFiles, **OWN) != clean


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (table([("a", ""), *ROWS[1:]]), "line 2: a.png has an empty candidate set"),
        (table([("a", 0, 0, 0), *flags(1, 0)[1:]], ("image", *CLASSES)), "an empty candidate set"),
        (table([("a", 2, 0, 0), *flags(1, 0)[1:]], ("image", *CLASSES)), "cat is neither 0 nor 1"),
        (table([*ROWS, ("ghost", "cat")]), "line 6: there is no image ghost"),
        (table([("a", "Cat"), *ROWS[1:]]), "line 2: Cat and cat differ in letter case"),
        (table([("a", "cat 猫"), *ROWS[1:]]), "looks like several classes"),
        (table(ROWS).replace("|", ";"), "line 3: cat;polar bear looks like several classes"),
        (table(ROWS).replace("|", ","), "line 3: more cells than the header"),
        ("image,candidates\na,cat dog\n图,fox", "line 2: cat dog may be one class or several"),
        ("image,candidates\na,cat/dog\n图,dog|fox", "line 2: cat/dog may be one class or several"),
        ("image,candidates,label\na,cat dog,cat\n图,x|y,x", "line 2: cat dog may be one class"),
        ("image,candidates\na,[0 1 1]\n图,0|1", "line 2: .* may have a 0 or 1 for each class"),
        ("image,candidates\na,NA\n图,0|1", "line 2: a.png has an empty candidate set"),
        ("image,candidates\na,01|02\n图,1", "line 3: 1 and 01 differ"),
        ("image,candidates,label\na,cat|dog,Cat\n图,dog,dog", "line 2: Cat and cat differ"),
        ("image,candidates,label\na,cat|dog,0\n图,dog,1", "No true label .* its classes"),
        ("image,ann,bob,label\na,1,0,1\n图,1,1,1", "If those are labellers"),
        ("image,cat,dog,fox\na,1,1,\n图,,1,?", "line 3: its column fox is neither 0 nor 1"),
        ("image,cat,dog,fox\na,1,1,\n图,,1,seen", "line 3: its column fox is neither 0 nor 1"),
        ("image,cat,dog,fox\na,✓,✗,\n图,,✓,✓", "line 2: beside ticks, its cross for dog"),
        (table(ROWS[1:], ROWS[0]), "has no header"),
        (table([]), "The train split has no rows"),
        (table([(*r, "") for r in ROWS], ("image", "classes", "x")), "Name one of them candidates"),
        (table([(*r, "later") for r in ROWS], ("image", "candidates", "split")), "split is later"),
        ("image,candidates,split\na,cat,train\na,猫,test", "line 3: a has another split on line 2"),
        ("image,label\na,cat\n图,猫", "Set partial_rate"),
        ("image,candidates\na,cat\n图,cat", "The only class is cat"),
    ],
)
def test_nothing_is_misread_in_silence(text, cause):
    write(text)
    with pytest.raises(InputError, match=cause):
        load(ImageFiles, **OWN)


def read(images, faults, known=(), rules=CURRENT, listed=()):
    sheet = read_answers(path := Path("sets.csv"), "utf-8", faults)
    return RULES[rules].from_sheet(path, sheet, images, "train", faults, known, listed)[0]


def answers_in(text, **settings):
    write(text)
    faults = []
    answers = read(["0.png", "1.png"], faults, **settings)
    assert faults == []
    return [("|".join(sorted(answer.candidates)), answer.label) for answer in answers]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("image,cat,dog,fox\n0.png,1,1,\n1.png,,1,✔", [("cat|dog", ""), ("dog|fox", "")]),
        (",image,note,rest\n0,0.png,1,0\n1,1.png,0,1", [("note", ""), ("rest", "")]),
        ("image,cat,dog,label\n0,1,1,cat\n1,0,1,dog", [("cat|dog", "cat"), ("dog", "dog")]),
        ("task,worker,label,truth\n0,a,x,x\n0,b,y,x\n1,a,y,y", [("x|y", "x"), ("y", "y")]),
        ("image,worker,x,y,label\n0,a,1,0,x\n0,b,0,1,x\n1,a,0,1,y", [("x|y", "x"), ("y", "y")]),
        ("image,candidates\n0,[0 1]\n1,[1. 2.]", [("0|1", ""), ("1|2", "")]),
        ("image,candidates\n0,hot dog|\n1,dog|fox", [("hot dog", ""), ("dog|fox", "")]),
        ("image,answer,label\n0,cat,NA\n0,NA,NA\n1,dog,dog", [("cat", ""), ("dog", "dog")]),
        ("image,candidates,label\n0,0|1,1.0\n1,0.0,", [("0|1", "1"), ("0", "")]),
        ("image,annotator_1,annotator_2\n0,0,1\n1,0,0", [("0|1", ""), ("0", "")]),
        ("image,rater1,rater2\n0,0E+00,1.000e+01\n1,0,0", [("0|10", ""), ("0", "")]),
        ("image,label_1,label_2\n0,0,1\n1,1,0", [("label_2", ""), ("label_1", "")]),
        ("image,label_1,label_2\n0,a,b\n1,a,", [("a|b", ""), ("a", "")]),
        ("image,candidates,label\n0,'=1+1|b,'=1+1\n1,[,", [("=1+1|b", "=1+1"), ("[", "")]),
    ],
)
def test_sheets_as_people_keep_them(text, expected):
    assert answers_in(text) == expected


def test_a_models_classes_stay_classes_however_they_look():
    text, known = "image,candidates\n0,NA|1.0\n1,cat dog", ["NA", "1.0", "cat dog"]
    assert answers_in(text, known=known) == [("1.0|NA", ""), ("cat dog", "")]
    text = "image,cat,dog,fox,label\n0,1,1,,NA\n1,,1,✔,dog"
    assert answers_in(text, rules="verbatim") == [("cat|dog", "NA"), ("dog", "dog")]


def marked_sheet(titles, marks):
    write(table([(n, *row) for n, row in enumerate(np.asarray(marks, int))], ("image", *titles)))
    return [f"{n}.png" for n in range(len(marks))]


def drawn_sets(rows, classes, rate, seed=0):
    rng = np.random.default_rng(seed)
    return np.eye(classes, dtype=bool)[np.arange(rows) % classes] | (
        rng.random((rows, classes)) < rate
    )


@pytest.mark.parametrize(
    ("title", "place", "share", "rows"),
    [
        ("verified", 3, 0.5, 6),
        ("Is Blurry", 1, 0.3, 6),
        ("geprüft", 3, 1.0, 20),
        ("outdoors", 0, 0.5, 90),
        ("second_look", 3, 0.95, 60),
    ],
)
def test_a_column_that_may_be_a_remark_is_named_until_the_classes_are_listed(
    title, place, share, rows
):
    classes, sets = ["cat", "dog", "fox"], drawn_sets(rows, 3, 0.2)
    remark = np.random.default_rng(1).random(rows) < share
    titles = [*classes[:place], title, *classes[place:]]
    names = marked_sheet(titles, np.insert(sets, place, remark, axis=1))
    with pytest.raises(InputError, match=rf"column {title}, .*data.classes=\[cat,dog,fox\]"):
        read(names, [])
    found = {answer.image: set(answer.candidates) for answer in read(names, [], listed=classes)}
    assert [found[name] for name in names] == [set(np.array(classes)[row]) for row in sets]
    for settled in ({"listed": titles}, {"known": titles, "rules": "cleaned"}):
        assert any(title in answer.candidates for answer in read(names, [], **settled))


@pytest.mark.parametrize("people", [["ann", "bob"], ["ann", "bob", "eve"]])
def test_columns_that_may_be_labellers_are_named_until_the_classes_are_listed(people):
    marks = [(1, 1, 1), (0, 0, 0), (1, 0, 1), (1, 1, 1)]
    write(
        table(
            [(n, *m[: len(people)]) for n, m in zip(SETS, marks, strict=True)], ("image", *people)
        )
    )
    with pytest.raises(InputError, match=r"ann, bob.* classes or labellers.*data.classes=\[0,1\]"):
        load(ImageFiles, **OWN, skip_invalid=True)
    data = load(ImageFiles, **OWN, classes=[0, 1])
    assert data.spec["classes"] == ["0", "1"]
    assert data.sets["train"].named.tolist() == [[0, 1], [1, 0], [1, 1], [0, 1]]


@pytest.mark.parametrize("rate", [0, 0.1, 0.3, 0.5, 0.7])
def test_a_column_for_each_class_needs_no_list(rate):
    for rows, classes in [(12, 3), (40, 4), (300, 3), (300, 10)]:
        names = marked_sheet("abcdefghij"[:classes], drawn_sets(rows, classes, rate))
        assert len(read(names, [])) == rows


@pytest.mark.parametrize("name", ["lost", "msrc-v2", "bird-song"])
def test_nor_do_real_sets_whose_classes_occur_in_company(real_data, name):
    sets = loadmat(real_data / f"partial-labels/{name}.mat")["partial_target"].T.toarray()
    names = marked_sheet([f"kind {n}" for n in range(sets.shape[1])], sets)
    assert len(read(names, [])) == len(sets)


def test_a_class_that_is_not_listed_is_named():
    with pytest.raises(InputError, match=r"line 5: 猫 is not among data\.classes"):
        load(ImageFiles, **OWN, classes=CLASSES[:2])


def test_a_run_keeps_the_columns_that_it_began_with():
    text = "image,worker,label,truth\n0,a,x,x\n0,b,y,x\n1,a,y,y"
    assert answers_in(text, rules="cleaned") == [("x|y", ""), ("y", "")]


def test_a_workbook():
    book = openpyxl.Workbook()
    for row in [("image", *CLASSES), *flags(True, None)]:
        book.active.append(row)
    book.save("sets.xlsx")
    from_workbook = fingerprint_of(ImageFiles, images="images", candidates="sets.xlsx")
    assert from_workbook == fingerprint_of(ImageFiles, **OWN)


def test_splits_and_labels_that_some_rows_have():
    rows = ["a,cat|猫,dog,", "b.v2,cat,,Train", "sub/c d,猫,猫,validation", "图,,cat,test"]
    write("\n".join(["image,candidates,label,split", *rows]))
    data = load(ImageFiles, **OWN, val_fraction=0.5)
    assert data.spec["classes"] == ["cat", "猫"]  # a true label has no say
    assert {name: found.labels.tolist() for name, found in data.sets.items()} == {
        "train": [-2, -1],
        "val": [1],
        "test": [0],
    }
    assert "1 labels are not among their image's candidates" in " ".join(data.audit.notes)


def test_a_folder_a_class():
    for index, name in enumerate(["train/x/1", "train/y/1", "train/y/more/2", "test/x/1"]):
        Path("sorted", name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("L", (9, 9), index).save(f"sorted/{name}.JPG")
    data = load(ImageFiles, images="sorted", candidate_sets=Uniform(1))
    assert data.sets["train"].labels.tolist() == [0, 1, 1]
    assert data.sets["train"].candidates.all()
    apart = {"images": "sorted/train", "test_images": "sorted/test", "candidate_sets": Uniform(0)}
    assert load(ImageFiles, **apart).sizes == data.sizes == {"train": 3, "test": 1}
    with pytest.raises(InputError, match="partial_rate has no effect"):
        load(ImageFiles, **OWN, candidate_sets=Uniform(0.5))


def test_a_large_set_stays_on_disk_and_gives_the_same_batches(monkeypatch):
    Path("images/a.png").write_bytes(Path("images/a.png").read_bytes()[:70])
    kept = load(ImageFiles, **OWN, skip_invalid=True)
    monkeypatch.setattr(files, "_BYTES_KEPT", 0)
    on_disk = load(ImageFiles, **OWN, skip_invalid=True)
    assert isinstance(on_disk.sets["train"].pixels, FilePixels)
    assert on_disk.audit.faults == kept.audit.faults != []
    [first], [second] = kept.training_loader(0), on_disk.training_loader(0)
    assert torch.equal(first.pixels, second.pixels)


def test_mutated_files_give_answers_or_an_input_error():
    pieces = [*'\t\n\r ,;"|\0/\\', "image", "label", "split", "test", "1"]
    names, answered = [name for name, _ in ROWS], 0
    for text in mutations(list(FORMS.values()), pieces, 1500):
        write(text)
        with suppress(InputError):
            answered += bool(read(names, []))
    assert answered > 500
