import csv
import io
import json
import pickle
from contextlib import suppress
from datetime import date
from pathlib import Path

import openpyxl
import pytest

from hmer_pll.core.data.datamodule import Mode
from hmer_pll.core.errors import InputError
from hmer_pll.hmer.data.files import FormulaFiles
from hmer_pll.hmer.data.formats.labels import LabelReader
from tests.helpers import drawn
from tests.layouts import fingerprint_of, load, rows, save_images
from tests.mutations import mutations


def table(pairs, header=("image", "label"), above="", **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows([header, *pairs])
    return above + text.getvalue()


def plain(pairs, separator="\t"):
    return "".join(f"{name}{separator}{text}\n" for name, text in pairs)


FORMS = {
    "spaces": lambda pairs: plain(pairs, " "),
    "#$": lambda pairs: plain(pairs, "#$"),
    "Notepad": lambda pairs: "\ufeff" + plain(pairs).replace("\n", "  \r\n\r\n").rstrip(),
    "two files joined": lambda pairs: "".join("\ufeff" + plain(p) for p in (pairs[:9], pairs[9:])),
    "Excel's text": lambda pairs: plain((n, f'"{t}"' if "," in t else t) for n, t in pairs),
    "spaces and a header": lambda pairs: "name latex\n" + plain(pairs, " "),
    "CSV": table,
    "TSV": lambda pairs: table(pairs, ("file", "tokens"), delimiter="\t"),
    "all quoted": lambda pairs: table(pairs, quoting=csv.QUOTE_ALL),
    "German Excel": lambda pairs: table(
        [*pairs, ("", "")],
        ("File Name", "LaTeX"),
        "\ufeffKlasse 3, Herbst;\r\n;\r\n",
        delimiter=";",
    ),
    "sep=": lambda pairs: table(pairs, above="sep=;\n", delimiter=";"),
    "empty columns": lambda pairs: table([(*p, "", "") for p in pairs], ("IMAGE", "Label", "", "")),
    "pandas": lambda pairs: table(
        [(n, text, "a\nremark", name) for n, (name, text) in enumerate(pairs)],
        ("", "label", "notes", "image_path"),
    ),
    "typed by hand": lambda pairs: (
        "image, label\n" + plain(((n, f'"{t}" ') for n, t in pairs), ", ")
    ),
    "JSON Lines": lambda pairs: "\n".join(json.dumps({"image": n, "label": t}) for n, t in pairs),
    "JSON Lines of lists": lambda pairs: "\n".join(
        json.dumps({"name": f"C:\\scans\\{n}.png", "tokens": t.split()}) for n, t in pairs
    ),
    "no header": lambda pairs: table(pairs[1:], pairs[0]),
    "no header, and semicolons": lambda pairs: table(pairs[1:], pairs[0], delimiter=";"),
    "equation": lambda pairs: table(pairs, ("file", "equation")),
    "a count of tokens": lambda pairs: table(
        [(n, t, len(t.split())) for n, t in pairs], ("image", "latex", "tokens")
    ),
    "Python's lists": lambda pairs: table([(n, t.split()) for n, t in pairs]),
    "marked as text": lambda pairs: table([(n, f"'{t}") for n, t in pairs]),
    "one JSON object": lambda pairs: json.dumps(dict(pairs), indent=2),
    "one JSON list": lambda pairs: json.dumps([{"file": n, "latex": t} for n, t in pairs]),
}


@pytest.fixture(scope="module")
def scans(crohme_200, tmp_path_factory):
    folder = tmp_path_factory.mktemp("scans")
    save_images(folder, crohme_200)
    (folder / "clean.txt").write_text(rows(crohme_200))
    return folder, fingerprint_of(images=folder, labels=folder / "clean.txt")


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_clean_files_fingerprint(form, crohme_200, scans):
    pairs = [(formula.name, " ".join(formula.tokens)) for formula in crohme_200]
    Path("labels").write_bytes(FORMS[form](pairs).encode())
    assert fingerprint_of(images=scans[0], labels="labels") == scans[1]


def read(text, **settings):
    Path("labels").write_bytes(text.encode())
    reader = LabelReader([], **settings)
    labels = {row.name: " ".join(row.tokens) for row in reader.read(Path("labels"))}
    return labels, [f"{fault.line}: {fault.message}" for fault in reader.faults]


@pytest.mark.parametrize("form", FORMS)
def test_every_form_keeps_commas_and_semicolons(form):
    pairs = [(f"v1.{n}", text) for n, text in enumerate(["f ( x , y ) ,", "a ; b", "| 米 |"] * 4)]
    labels, faults = read(FORMS[form](pairs))
    assert (list(labels.values()), faults) == ([text for _, text in pairs], [])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("image,label\na,f ( x , y )", "2: more cells than the header"),
        ("image,label\na,1 , 2 ,", "2: more cells than the header"),
        ("image,label\na,1 ,", "2: more cells than the header"),
        ("image,label\na,#NAME?", "2: a spreadsheet took a cell for a formula"),
        ('image,label\na,"x" y', "2: a cell is quoted wrongly"),
        ("image,label\n,x", "2: the name is missing"),
        ("a.png,x\nimage,label", "1: this row stands above the header"),
        ('{"image": "a", "label": "\\frac12"}', "1: not a row of JSON Lines: its label has a"),
        ('{"image": "a", "label": null}', "1: not a row of JSON Lines: its label is not text"),
        ('{"image": "a", "writer": "x"}', "1: not a row of JSON Lines: it needs an object"),
        ("a\tx^{2", "1: a has a { that is never closed"),
        ("a\tNaN", "1: a has NaN, the mark of a missing value"),
        ("a\t'x+1'", "1: a is in apostrophes"),
        ("a\t\\pi\\\\frac12", "1: a has \\\\frac beside single backslashes"),
        ("image,label\na,2-Jan", "2: a spreadsheet made a cell a date"),
    ],
)
def test_a_doubtful_row_is_a_fault(text, cause):
    labels, [fault] = read(text)
    assert labels == {}
    assert fault.startswith(cause)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('image,label\na,"x\nb,y\nc,z"', "line 2: a quote opens, and the cell runs on to line 4"),
        ("image,latex,formula\na,x,y", "the columns latex and formula"),
        ('[\n{"image": "a", "label": "\\sqrt"}]', "line 2, is not sound JSON"),
        ("image,label\n", "has no rows"),
        ("image,writer\na.png,Ann", "has the columns image, writer"),
        ("Bild\tlabel\na.png\tx", "has the columns Bild, label"),
        ("image,tokens\na,12\nb,12", "only numbers in its column tokens"),
        ("s0.png 100\ns1.png 101\ns2.png 102", "index into a list.*data.label_format=latex"),
        ('image,label\na,"[4, 17, 2]"\nb,"[4, 9]"', "the ids of tokens"),
    ],
)
def test_a_doubtful_file_is_refused(text, cause):
    with pytest.raises(InputError, match=cause):
        read(text)


def test_names_with_spaces_and_a_hash_in_latex():
    assert read("my scan 1.JPG x + 1\nb y") == ({"my scan 1.JPG": "x + 1", "b": "y"}, [])
    assert read("a\t$n\\#$") == ({"a": "n \\#"}, [])


ROWS = {
    r"\sum \limits _ { i } \vert x \vert": r"\sum \limits _ { i } \vert x \vert",
    r"T ^ { a } _ { b } f ^ { ' }": r"T ^ { a } _ { b } f ^ { ' }",
    r"\sum\limits^a_b\vert x": r"\sum _ { b } ^ { a } | x",
    "x ^ 2": "x ^ { 2 }",
    "x ^ 2 _ i": "x _ { i } ^ { 2 }",
    r"a \le b": r"a \leq b",
    "12": "1 2",
    r"\left\{ \begin{matrix} x \\ y \end{matrix} \right.": (
        r"\{ \begin{matrix} x \\ y \end{matrix}"
    ),
    r"\left( x \right)": "( x )",
    r"\begin {matrix} x \end {matrix}": r"\begin{matrix} x \end{matrix}",
    "（ x ＋ 1 ） ＝ 2": "( x + 1 ) = 2",  # noqa: RUF001
    r"\\frac{1}{2}": r"\frac { 1 } { 2 }",
    r"x=1\\y=2": r"x = 1 \\ y = 2",
    "['x', '^', '2']": "x ^ { 2 }",
    "'=1+1": "= 1 + 1",
    "<sos> x <eos>": "x",
    r"( \{ 2 } )": r"( \{ 2 } )",
}


def test_a_row_is_read_the_same_whatever_the_other_rows_are():
    for text, tokens in ROWS.items():
        assert read(f"a\t{text}") == ({"a": tokens}, [])
    labels, faults = read(plain(enumerate(ROWS)))
    assert (list(labels.values()), faults) == (list(ROWS.values()), [])


def test_the_format_and_the_vocabulary_overrule():
    assert read("a\tx ^ 2 sin", label_format="tokens")[0] == {"a": "x ^ 2 sin"}
    assert read("a\t\\vert x", label_format="latex")[0] == {"a": "| x"}
    assert read("a 100\nb 101", label_format="latex")[0] == {"a": "1 0 0", "b": "1 0 1"}
    assert read("a 12\nb 345")[0] == {"a": "1 2", "b": "3 4 5"}
    known = frozenset({"12", r"\le", "|"})
    assert read("a\t12 \\le \\vert", known=known)[0] == {"a": r"12 \le |"}


def test_a_title_above_rows_with_no_header_is_no_label():
    labels, [fault] = read("Labels of class 3\na1\tx\na2\ty")
    assert labels == {"a1": "x", "a2": "y"}
    assert fault.startswith("1: this looks like a title")


def test_a_file_called_photo_is_no_header():
    assert read("photo\tab\nscan\tx") == ({"photo": "a b", "scan": "x"}, [])


def test_a_name_that_one_json_object_has_twice():
    assert read('{\n"a": "x",\n\n"a": "y"}') == ({"a": "x"}, ["4: a is on line 2 too"])


def test_a_workbook():
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    sheet = book.create_sheet()
    cells = ['f("x", y)', 12, "=1+1", date(2020, 1, 2), 0.5]
    for row in [["Autumn"], [], [None, "Image", "LaTeX"], *([None, *r] for r in enumerate(cells))]:
        sheet.append(row)
    sheet["C8"].number_format = "0%"
    book.save("labels.xlsx")
    reader = LabelReader([])
    labels = {row.name: " ".join(row.tokens) for row in reader.read(Path("labels.xlsx"))}
    assert labels == {"0": 'f ( " x " , y )', "1": "1 2"}
    assert [(fault.line, fault.message[:18]) for fault in reader.faults] == [
        (6, "a spreadsheet took"),
        (7, "a spreadsheet made"),
        (8, "a spreadsheet made"),
    ]
    book.copy_worksheet(sheet)
    book.save("labels.xlsx")
    with pytest.raises(InputError, match="has the worksheets"):
        reader.read(Path("labels.xlsx"))


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("labels.pkl", pickle.dumps({"a": "x"}), "is a Python pickle"),
        ("labels.txt", "a\tx".encode("utf-16"), "data.encoding=utf-16\\."),
        ("labels.txt", "a\tx".encode("utf-16-le"), "data.encoding=utf-16-le"),
        ("labels.xls", b"\xd0\xcf\x11\xe0", "the old format"),
        ("labels.xlsx", b"a\tx", "not an Excel workbook"),
    ],
)
def test_a_file_that_is_no_utf8_text_is_told_what_it_is(name, content, cause):
    Path(name).write_bytes(content)
    with pytest.raises(InputError, match=cause):
        LabelReader([]).read(Path(name))


def test_published_captions_stay_but_for_the_sizes_of_brackets(real_data):
    files = [*real_data.glob("photos/*.txt"), *real_data.glob("crohme*/*labels.txt")]
    changed = []
    for path in files:
        reader = LabelReader([])
        text = path.read_text("utf-8").replace(r"\left\{", r"\{").replace(r"\right.", "")
        for label, row in zip(reader.read(path), text.splitlines(), strict=True):
            changed += [label.name] * (list(label.tokens) != row.split()[1:])
        assert reader.faults == []
    assert len(files) == 8
    # Two lack the braces of an argument, and one has \left[.
    assert changed == ["m16863.jpg", "m24147.jpg", "m5776.jpg"]


def test_a_checkpoint_has_its_labels_read_as_they_were_in_training():
    save_images(Path("scans"), formulas := drawn(2))
    names = [formula.name for formula in formulas]
    settings = {"images": "scans", "labels": "labels", "test_labels": "labels"}

    def scored(spec, new_files=False):
        data = FormulaFiles(**settings)
        data.new_files = new_files
        data.load(spec, Mode.EVALUATION)
        return [" ".join(formula.tokens) for formula in data.sets["test"]]

    for texts, first, today in (
        (["x ^ 2", "a \\le b"], ["x ^ 2", "a \\le b"], ["x ^ { 2 }", "a \\leq b"]),
        (["πr²", "f'"], ["π r ²", "f '"], ["\\pi r ^ { 2 }", "f ^ { \\prime }"]),
    ):
        Path("labels").write_bytes(plain(zip(names, texts, strict=True)).encode())
        assert scored(load(images="scans", labels="labels").spec) == today
        per_file = {"vocabulary": ["eos", "sos", *first[0].split()], "label_rules": "per_file"}
        assert scored(per_file) == first
        # Of files that are named to `evaluate`, only the rows that it can write are read so.
        assert scored(per_file, new_files=True) == [first[0], today[1]]


def test_a_run_from_another_model_resumes_on_the_tokens_that_it_began_with():
    save_images(Path("scans"), formulas := drawn(1))
    Path("labels").write_text(f"{formulas[0].name}\t\\vert a \\le b \\ge c")
    begun, resumed = (FormulaFiles(images="scans", labels="labels", val_fraction=0) for _ in "ab")
    begun.load({"vocabulary": ["eos", "sos", r"\le"], "ink": 1}, Mode.WARM_START)
    resumed.load(begun.spec)
    for data in (begun, resumed):
        assert " ".join(data.sets["train"][0].tokens) == r"\vert a \le b \geq c"


def test_mutated_files_give_rows_or_an_input_error():
    pairs = [("a.png", "\\frac { 1 } { x , y }"), ("b c", "$x^2_i$"), ("公式", "1 ; 2")]
    pieces = [
        *'\t\n\r ,;"{}[]\\\0|:',
        "#$",
        "image",
        "label",
        "split",
        "\ufeff",
        "\\ud800",
        "1e999",
    ]
    read_some = 0
    for text in mutations([form(pairs) for form in FORMS.values()], pieces, 1500):
        with suppress(InputError):
            labels, _ = read(text)
            read_some += bool("".join([*labels, *labels.values()]).encode())
    assert read_some > 700


@pytest.mark.parametrize(
    ("given", "dictionary", "tokens"),
    [
        (None, None, r"\mathbf { v } \quad \bar { x } {} ^ { 2 }"),
        ([r"\overline"], None, r"\mathbf { v } \quad \overline { x } {} ^ { 2 }"),
        (None, r"v x 2 ^ { } \overline", r"v \overline { x } ^ { 2 }"),
    ],
)
def test_a_label_loses_only_what_a_dictionary_lacks_and_resumes_so(given, dictionary, tokens):
    save_images(Path("scans"), formulas := drawn(1))
    Path("labels").write_text(formulas[0].name + "\t" + r"\mathbf{v}\quad\bar x{}^2")
    Path("words").write_text("\n".join((dictionary or "").split()))
    settings = {"images": "scans", "labels": "labels", "vocabulary": dictionary and "words"}
    begun, resumed = (FormulaFiles(**settings, val_fraction=0) for _ in "ab")
    begun.load(*([{"vocabulary": ["eos", "sos", *given]}, Mode.WARM_START] if given else []))
    resumed.load(begun.spec)
    for data in (begun, resumed):
        assert " ".join(data.sets["train"][0].tokens) == tokens


def test_a_run_that_began_without_styles_resumes_without_them():
    save_images(Path("scans"), formulas := drawn(1))
    Path("labels").write_text(formulas[0].name + "\t" + r"\mathbf{v}\quad\mathcal{AB}{}^2\tag{1}")
    tokens = r"v \mathcal { A B } ^ { 2 } \tag 1"
    vocabulary = ["eos", "sos", *set(tokens.split()), r"\mathbf"]
    data = FormulaFiles(images="scans", labels="labels", val_fraction=0)
    data.load({"vocabulary": vocabulary, "label_rules": "per_row"})
    assert " ".join(data.sets["train"][0].tokens) == tokens
