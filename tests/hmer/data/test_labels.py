import csv
import io
import json
from contextlib import suppress
from pathlib import Path

import pytest

from hmer_pll.core.errors import InputError
from hmer_pll.hmer.data.formats.labels import LabelReader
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
        ('{"image": "a", "answer": "x"}', "1: not a row of JSON Lines: it needs an object"),
        ("a\tx^{2", "1: a has a { that is never closed"),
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
        ('[{"image": "a", "label": "x"}]', "one JSON list"),
    ],
)
def test_a_doubtful_file_is_refused(text, cause):
    with pytest.raises(InputError, match=cause):
        read(text)


def test_a_csv_with_no_header_is_told_so(scans, crohme_200):
    Path("labels.csv").write_text(rows(crohme_200[:2], separator=","))
    with pytest.raises(InputError, match="a CSV needs a header"):
        load(images=scans[0], labels="labels.csv")


def test_names_with_spaces_and_a_hash_in_latex():
    assert read("my scan 1.JPG x + 1\nb y") == ({"my scan 1.JPG": "x + 1", "b": "y"}, [])
    assert read("a\t$n\\#$") == ({"a": "n \\#"}, [])


def test_tokens_or_latex_is_decided_for_the_whole_file():
    tokens = "a\t\\sum \\limits _ { i } sin\nb\tx ^ 2\n"
    assert read(tokens)[0] == {"a": "\\sum \\limits _ { i } sin", "b": "x ^ 2"}
    assert read(tokens, label_format="latex")[0] == {"a": "\\sum _ { i } s i n", "b": "x ^ { 2 }"}
    assert read("a\t\\frac12\nb\tx ^ 2")[0] == {"a": "\\frac { 1 } { 2 }", "b": "x ^ { 2 }"}
    assert read("a\t12\nb\t345")[0] == {"a": "1 2", "b": "3 4 5"}
    assert read("a\t12\nb\t3", known=frozenset({"12"}))[0] == {"a": "12", "b": "3"}
    assert read("a\tx^2", label_format="tokens")[0] == {"a": "x^2"}
    [fault] = read(tokens + "c\ty^2")[1]
    assert "3: c is typed LaTeX, and most rows are in tokens" in fault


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


def test_a_file_of_tokens_whose_brackets_have_sizes():
    system = r"\begin{matrix} x \\ y \end{matrix}"
    lines = ["a\tx ^ { 2 }", "b\t\\frac { 1 } { 2 }", f"c\t\\left\\{{ {system} \\right."]
    Path("labels.txt").write_text("\n".join(lines))
    faults = []
    read = [" ".join(label.tokens) for label in LabelReader(faults).read(Path("labels.txt"))]
    assert (read, faults) == (["x ^ { 2 }", r"\frac { 1 } { 2 }", rf"\{{ {system}"], [])
