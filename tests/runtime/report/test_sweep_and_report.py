import json
import shutil
import statistics
from pathlib import Path

import pytest
from PIL import Image

from hmer_pll import report, train
from hmer_pll.core.tables.writing import write_csv
from hmer_pll.pll.methods.cc import ClassifierConsistent
from hmer_pll.runtime.cli.jobs import job_name
from tests.helpers import TINY_PAPI, results, table


def sweep(run, *settings, folder="sweep"):
    return run(train, "-m", *TINY_PAPI, *settings, f"hydra.sweep.dir={folder}")


def reported(run, *folders):
    outcome = run(report, *folders)
    assert outcome.status == 0, outcome.err
    assert outcome.out == Path(folders[0], "report/results.md").read_text("utf-8")
    rows = table(Path(folders[0], "report/results.csv"))
    columns = list(rows[0])
    return rows, columns[: columns.index("seeds")], outcome


def test_rates_and_seeds(run, cifar_dir):
    assert sweep(run, "partial_rate=0.7,0.1", "seed=0,1", folder="sweep é (1)").status == 0
    rows, settings, outcome = reported(run, "sweep é (1)")
    assert settings == ["experiment", "model", "partial_rate"]
    for row, rate in zip(rows, (0.1, 0.7), strict=True):
        assert (row["partial_rate"], row["seeds"]) == (str(rate), "2")
        assert float(row["train/mean_candidates_mean"]) == pytest.approx(1 + 9 * rate, abs=0.25)
        runs = [results(f"sweep é (1)/partial_rate-{rate}_seed-{seed}") for seed in (0, 1)]
        values = [stored["metrics"]["train/disambiguation_accuracy"] for stored in runs]
        mean, deviation = statistics.mean(values), statistics.stdev(values)
        assert deviation > 0
        assert float(row["train/disambiguation_accuracy_mean"]) == pytest.approx(mean)
        assert float(row["train/disambiguation_accuracy_std"]) == pytest.approx(deviation)
        assert f"{100 * mean:.2f} ± {100 * deviation:.2f}" in outcome.out
    with Image.open("sweep é (1)/report/curves.png") as picture:
        assert picture.height > 700  # a second row, against the rate


def test_methods_and_an_ablation_are_never_averaged(run, cifar_dir):
    assert sweep(run, "model=papi,lws,cc").status == 0
    rows, settings, _ = reported(run, "sweep")
    assert [row["model"] for row in rows] == ["cc", "lws", "papi"]
    assert settings == ["experiment", "model", "partial_rate"]

    assert run(train, *TINY_PAPI, "model.mixup=null", "seed=1", "run_dir=ablation").status == 0
    assert run(train, *TINY_PAPI, "model.mixup=8", "seed=2", "run_dir=seed").status == 0
    rows, settings, _ = reported(run, "sweep", "ablation", "seed", "sweep")
    assert settings[3:] == ["model.mixup"]
    papi = [(row["model.mixup"], row["seeds"]) for row in rows if row["model"] == "papi"]
    assert papi == [("8.0", "2"), ("null", "1")]


def test_a_failing_job_stops_no_other(run, cifar_dir, monkeypatch):
    outcome = sweep(run, "partial_rate=2,0.3")
    assert outcome.status == 2
    assert "1 of 2 jobs failed" in outcome.err
    assert results("sweep/partial_rate-0.3")["partial_rate"] == 0.3

    monkeypatch.setattr(ClassifierConsistent, "losses", lambda *_: 1 / 0)
    outcome = sweep(run, "model=cc,proden")
    assert outcome.status == 1
    assert "ZeroDivisionError" in outcome.err
    rows, _, outcome = reported(run, "sweep")
    assert [row["model"] for row in rows] == ["papi", "proden"]
    assert f"has not finished: {Path('sweep/model-cc')}" in outcome.err


def test_formula_runs_and_a_repeated_seed(run, finished):
    for name in ("a", "b"):
        shutil.copytree(finished, f"runs/{name}")
    (row,), settings, outcome = reported(run, "runs")
    assert (settings, row["seeds"], row["test_2014/wer_std"]) == (["experiment", "model"], "1", "")
    assert float(row["test_2014/wer_mean"]) == results(finished)["metrics"]["test_2014/wer"]
    assert "test_2014/exprate" in outcome.out
    assert "repeats" in outcome.err


def test_what_report_refuses(run, finished):
    run(report, "nowhere").assert_refused("not a folder")
    run(report, ".").assert_refused("no training run")
    shutil.copytree(finished, "r")
    Path("r/results.json").write_text(json.dumps(results("r"))[:50])
    run(report, "r").assert_refused("cannot be read", "resume=r")


def test_a_jobs_name():
    swept = ["seed=range(3)", "+a.b=[1,2],[3]", "c=x", "d='u:v','w/y'"]
    own = ["seed=2", "+a.b=[1,2]", "c=x", "d='w/y'"]
    assert job_name(swept, own) == "seed-2_a.b-1-2_d-w-y"


def test_text_is_never_a_formula_in_a_spreadsheet():
    write_csv(Path("t.csv"), [{"name": "=1+1", "value": -1.5}])
    assert table("t.csv") == [{"name": "'=1+1", "value": "-1.5"}]
