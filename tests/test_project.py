import pkgutil
import re
import subprocess
import sys

import pytest

from hmer_pll import (
    calibrate,
    check,
    convert,
    evaluate,
    export,
    predict,
    report,
    review,
    score,
    serve,
    train,
)
from hmer_pll.runtime.cli.config import run_with_hydra
from tests import pages
from tests.helpers import ROOT

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_imports_point_down():
    check = "import sys, importlinter.cli as c; sys.exit(c.lint_imports(no_cache=True))"
    done = subprocess.run([sys.executable, "-c", check], cwd=ROOT, capture_output=True)
    assert done.returncode == 0, done.stdout.decode()


@pytest.mark.parametrize(
    "module",
    [train, evaluate, check, predict, score, report, export, convert, serve, calibrate, review],
)
def test_help_has_an_example(module, capsys):
    with pytest.raises(SystemExit) as stop:
        module.main(["--help"])
    assert stop.value.code == 0
    assert f"example: python -m {module.__name__} " in capsys.readouterr().out


def each_value(argument):
    key, _, values = argument.partition("=")
    if "," not in values or re.search(r"[\[({]", values):
        return [argument]
    return [f"{key}={value}" for value in values.split(",")]


def test_the_docs_train_commands_compose():
    found = [c for page in PAGES for c in pages.commands(page) if page.name != "extending.md"]
    commands = [
        [
            text
            for text in arguments
            if not text.startswith(
                ("hydra/", "hydra.launcher", "hydra.sweeper", "optimizer.lr=tag")
            )
        ]
        for module, arguments in found
        if module is train and any(text.startswith("experiment=") for text in arguments)
    ]
    configs = []
    for arguments in commands:
        # Each of a sweep's values once, and not their product.
        swept = [each_value(text) for text in arguments if text not in ("-m", "--multirun")]
        for job in range(max(map(len, swept))):
            run_with_hydra(configs.append, "train", [own[job % len(own)] for own in swept])
    assert len(configs) >= len(commands) > 3


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_docs_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            slugs = [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]
            assert anchor in slugs, file


def test_the_readme_lists_every_page():
    table = (ROOT / "README.md").read_text("utf-8").partition("## Docs")[2]
    listed = re.findall(r"\]\(docs/(\w+\.md)\)", table)
    assert sorted(listed) == sorted(page.name for page in (ROOT / "docs").glob("*.md"))


def test_every_public_name_is_there():
    table = (ROOT / "docs/api.md").read_text("utf-8").partition("### Loading data")[0]
    rows = re.findall(r"^\| `(\S+)` \| (.*?) \|", table, re.MULTILINE)
    names = [(module, name) for module, cell in rows for name in re.findall(r"`(\w+)`", cell)]
    assert len(names) > 30
    assert all(
        callable(pkgutil.resolve_name(f"hmer_pll.{module}:{name}")) for module, name in names
    )
