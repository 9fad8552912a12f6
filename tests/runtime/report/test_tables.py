"""From runs to a paper's table."""

import json
import re
import shutil
import subprocess
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image
from scipy import stats

from hmer_pll import evaluate, predict, report, score, train
from hmer_pll.runtime.report.groups import Group
from hmer_pll.runtime.report.paired import uncertainty
from tests.helpers import EXAMPLE, EXAMPLE_TOKENS, TINY_PAPI, drawn, results, table


@pytest.fixture
def scans():
    Path("scans").mkdir()
    formulas = drawn(5, seed=3)
    for formula in formulas:
        Image.fromarray(~formula.pixels).save(f"scans/{formula.name}.png")
    shutil.copy(EXAMPLE, "scans/photo.jpg")
    rows = [f"{formula.name}\t{' '.join(formula.tokens)}" for formula in formulas]
    Path("labels.txt").write_text("\n".join([*rows, f"photo\t{EXAMPLE_TOKENS}"]))
    return "data.test_images=scans", "data.test_labels=labels.txt"


def test_a_beam_scores_what_predict_prints(run, scans):
    outcome = run(evaluate, "checkpoint=bundled", "beam=5", *scans, "run_dir=e")
    assert outcome.status == 0, outcome.err
    Path("read.tsv").write_text(run(predict, "--beam", "5", "scans").out)
    files = "--labels", "labels.txt", "--predictions", "read.tsv"
    scores = json.loads(run(score, *files, "--against", "e/predictions/test.tsv", "--json").out)
    assert (scores["difference"], scores["p_value"], scores["missing"]) == (0, 1, 0)
    assert 0 < scores["exprate"] < 1
    assert {f"test/{k}": v for k, v in scores.items()}.items() > results("e")["metrics"].items()
    assert scores["exprate_interval"] == results("e")["intervals"]["test/exprate"]
    assert [row["tokens"] for row in table("e/errors/test_by_length.csv")] == [
        row["tokens"] for row in scores["by_length"]
    ]


def test_an_ensemble_of_two_designs_follows_the_member_that_is_sure(run, scans, finished):
    outcome = run(evaluate, f"checkpoint=[{finished},bundled]", *scans, "beam=2", "run_dir=e")
    assert outcome.status == 0, outcome.err
    assert results("e")["metrics"]["test/exprate"] > 0.4
    assert results("e")["notices"]


def test_two_seeds_of_two_methods_become_a_table(run, cifar_dir):
    sweep = "model=cc,proden", "seed=0,1", "trainer.max_epochs=1", "hydra.sweep.dir=s"
    assert run(train, "-m", *TINY_PAPI, *sweep).status == 0
    for config in Path("s").glob("*/config.yaml"):
        config.write_text(config.read_text().replace(": papi_cifar10_small", r": '[a_b] 5% & \x'"))
    assert run(report, "s").status == 0
    first, second = table("s/report/results.csv")
    runs = {model: sorted(Path("s").glob(f"model-{model}*")) for model in ("cc", "proden")}
    cc, proden = (
        np.sum([[int(row["right"]) for row in table(r / "errors/test.csv")] for r in own], axis=0)
        for own in runs.values()
    )
    expected = (
        stats.binomtest((proden > cc).sum(), (proden != cc).sum()).pvalue
        if (proden != cc).any()
        else 1
    )
    assert (first["test/p_value"], float(second["test/p_value"])) == ("", pytest.approx(expected))
    assert float(first["test/accuracy_mean"]) == pytest.approx(cc.mean() / 2)
    # Two convolutions of 3 × 3, and a linear layer: two operations for each product.
    assert float(first["flops_per_image"]) == 2 * (16 * 16 * 9 * 3 * 4 + 8 * 8 * 9 * 4 * 8 + 8 * 10)

    together = f"checkpoint=[{runs['cc'][0]},{runs['cc'][0]}]"
    assert run(evaluate, together, "run_dir=e").status == 0
    assert table("e/errors/test.csv") == table(runs["cc"][0] / "errors/test.csv")
    run(evaluate, together, "beam=3").assert_refused("no effect on a classifier")

    assert r"{[}a\_b{]} 5\% \& \textbackslash{}x & cc" in Path("s/report/results.tex").read_text()
    if shutil.which("pdflatex") and not subprocess.run(["kpsewhich", "booktabs.sty"]).returncode:
        page = r"\documentclass{article}\usepackage{booktabs}\begin{document}"
        page += r"\input{s/report/results}\end{document}"
        done = subprocess.run(["pdflatex", "-halt-on-error", page], capture_output=True, text=True)
        assert done.returncode == 0, done.stdout


def test_datasets_whose_samples_only_share_their_names_are_not_paired():
    def group(label, right):
        rows = [{"name": str(n), "label": label, "right": right} for n in range(9)]
        return Group([SimpleNamespace(outcomes={"test": rows})])

    found = uncertainty([group("cat", 1), group("owl", 0), group("owl", 1), group("cat", 1)])
    assert [row.get("test/difference") for row in found] == [None, None, 1, 0]


def test_a_report_of_evaluations_has_the_fields_columns(run, scans, finished):
    for name, checkpoint in {"own": finished, "bundled": "bundled"}.items():
        assert run(evaluate, f"checkpoint={checkpoint}", "beam=2", *scans, f"run_dir=e/{name}").out
    outcome = run(report, "e")
    assert outcome.status == 0, outcome.err
    titles, _, own, bundled = (re.split(r" *\| *", row) for row in outcome.out.splitlines()[:4])
    assert own[1:3] == ["can_crohme_small", "can"]
    for metric in ("test/exprate", "test/exprate_le1", "test/exprate_le2"):
        assert (
            bundled[titles.index(metric)] == f"{100 * results('e/bundled')['metrics'][metric]:.2f}"
        )
