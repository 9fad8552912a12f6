"""Whole runs on ambiguous transcriptions."""

import json
from dataclasses import replace
from pathlib import Path
from unittest import mock

import pytest

import hmer_pll
from hmer_pll import check, evaluate, report, score, train
from hmer_pll.hmer.data import datamodule
from hmer_pll.hmer.data.look_alikes import LookAlikes
from hmer_pll.hmer.latex.oneof import candidates_of, one_of
from hmer_pll.runtime.report import figure
from tests import pages
from tests.helpers import (
    SHRUNK,
    TINY,
    TINY_AMBIGUOUS,
    assert_same_run,
    drawn,
    history,
    results,
    same_weights,
    table,
    weights,
)
from tests.layouts import rows, save_images
from tests.readers import ending

ACCURACY = "train/disambiguation_accuracy"
OWN = [
    *(text for text in TINY if not text.startswith("data.url")),
    *("data=formula_files", "data.images=images"),
]


def labels_in(path):
    return {name: tokens for name, *tokens in map(str.split, Path(path).read_text().splitlines())}


@pytest.fixture
def own():
    """Formulas in `images`, whose digits are in doubt in `labels.txt`."""
    formulas = [
        replace(f, tokens=tuple(one_of([t, "1", "|"]) if t.isdigit() else t for t in f.tokens))
        for f in drawn(30)
    ]
    save_images(Path("images"), formulas)
    Path("labels.txt").write_text(rows(formulas))
    return formulas


def test_a_run_resolves_every_formula_and_train_reads_the_file(run, data_dir):
    assert run(train, *TINY_AMBIGUOUS, "data.train_tokens=9", "run_dir=r").status == 0
    truth, resolved = labels_in("data/crohme/train_labels.txt"), labels_in("r/resolved_labels.tsv")
    listed = table("r/uncertain_positions.csv")
    confidences = [float(row["confidence"]) for row in listed]
    assert confidences == sorted(confidences) and confidences[0] >= 0.25
    for row in listed:
        name, place = row["image"], int(row["position"]) - 1
        assert row["label"].lstrip("'") == truth[name][place]
        assert row["chosen"].lstrip("'") in row["candidates"][7:-1].split("|")
        row["trained"] = row["split"] == "train" and len(truth[name]) <= 9
        truth[name][place] = row["chosen"].lstrip("'")
    assert resolved == truth
    assert {(row["split"], row["trained"]) for row in listed} == {
        *(("train", True), ("train", False), ("val", False))
    }
    right = [row["chosen"] == row["label"] for row in listed if row["trained"]]
    assert results("r")["metrics"][ACCURACY] == sum(right) / len(right)

    assert run(train, *TINY, "data.labels=r/resolved_labels.tsv", "run_dir=again").status == 0
    assert not Path("again/resolved_labels.tsv").exists()


AS_TINY = "augmentation=handwriting_reduced", "recipe.counting_kernel=1", "data.scale=0.5"


def test_its_checkpoint_serves_as_any_other(run, data_dir):
    assert run(train, *TINY_AMBIGUOUS, *AS_TINY, "run_dir=r").status == 0
    best = "r/checkpoints/best.ckpt"
    assert run(evaluate, f"checkpoint={best}", "run_dir=e").status == 0
    assert results("e")["metrics"].items() < results("r")["metrics"].items()
    assert not [note for note in results("r")["notes"] if note.startswith("test")]
    reader = hmer_pll.load(ending(Path(best), Path("ends.ckpt")))
    assert len(reader(drawn(1)[0].pixels).tokens) == 1
    assert run(train, *TINY, f"init_from={best}", "run_dir=on").status == 0


def test_at_rate_0_it_is_the_plain_run(run, finished, data_dir):
    assert run(train, *TINY_AMBIGUOUS, *AS_TINY, "partial_rate=0", "run_dir=r").status == 0
    assert_same_run("r", finished)
    assert labels_in("r/resolved_labels.tsv") == labels_in("data/crohme/train_labels.txt")


def test_the_true_tokens_reach_no_loss_and_no_choice_of_checkpoint(run, data_dir, monkeypatch):
    """The second run has the first one's split and sets, and another truth within the sets."""
    settings = *TINY_AMBIGUOUS, "trainer.max_epochs=3"
    draw, with_sets = LookAlikes.draw, {}

    def recorded(*arguments):
        formulas = draw(*arguments)
        with_sets[formulas[0].name] = formulas
        return formulas

    monkeypatch.setattr(LookAlikes, "draw", recorded)
    assert run(train, *settings, "run_dir=first").status == 0

    sets = {f.name: f.tokens for formulas in with_sets.values() for f in formulas}
    path = Path("data/crohme/train_labels.txt")
    lies = [
        f"{name}\t{' '.join(max(candidates_of(p), key=t.__ne__) for p, t in pairs)}\n"
        for name, tokens in labels_in(path).items()
        for pairs in [zip(sets[name], tokens, strict=True)]
    ]
    path.write_text("".join(lies))

    def same_split(formulas, *_):
        parts = ({f.name for f in part} for part in with_sets.values())
        return [[f for f in formulas if f.name in names] for names in parts]

    def same_sets(_, formulas, *__):
        return [replace(formula, tokens=sets[formula.name]) for formula in formulas]

    monkeypatch.setattr(datamodule, "split_by_transcription", same_split)
    monkeypatch.setattr(LookAlikes, "draw", same_sets)
    assert run(train, *settings, "run_dir=second").status == 0

    told = dict.fromkeys((ACCURACY, "train_seconds", "peak_memory_mb"))
    assert [row | told for row in history("first")] == [row | told for row in history("second")]
    assert same_weights(weights("first"), weights("second"))
    for name in ("checkpoints/best.ckpt", "resolved_labels.tsv"):  # with the calibration
        assert Path("first", name).read_bytes() == Path("second", name).read_bytes()
    assert results("first")["metrics"][ACCURACY] != results("second")["metrics"][ACCURACY]


def test_the_split_is_the_same_at_every_rate_and_seed_and_the_sweep_is_reported(run, data_dir):
    sweep = "-m", "model=can,can_guess", "partial_rate=0.5,1", "trainer.max_epochs=1"
    assert run(train, *TINY_AMBIGUOUS, *sweep, "hydra.sweep.dir=s").status == 0
    assert run(train, *TINY_AMBIGUOUS, "seed=1", "partial_rate=1", "run_dir=r").status == 0
    at_1 = [*Path("s").glob("*partial_rate-1/*.csv"), *Path("r").glob("*.csv")]
    held_out = [
        {row["image"] for row in table(path) if row["split"] == "val"}
        for path in at_1
        if path.name == "uncertain_positions.csv"
    ]
    assert len(held_out) == 3 and held_out[0] == held_out[1] == held_out[2]
    with mock.patch.object(figure, "as_png", wraps=figure.as_png) as saved:
        assert ACCURACY in run(report, "s").out
    panels = [axes.get_title() for axes in saved.call_args.args[0].axes if axes.get_visible()]
    metrics = ACCURACY, "val/exprate", "test_2014/exprate"
    assert panels == [ACCURACY, "val/exprate", *(f"{name}, best checkpoint" for name in metrics)]
    assert [(row["model"], row["partial_rate"]) for row in table("s/report/results.csv")] == [
        (model, rate) for model in ("can", "can_guess") for rate in ("0.5", "1")
    ]


@pytest.mark.parametrize("model", ["can", "dwap"])
def test_a_users_own_sets(run, own, model):
    Path("train.txt").write_text(rows(own[:24]))
    # No training label has a q or a Q.
    Path("val.txt").write_text(
        rows(own[24:29]) + f"{own[29].name}\t\\oneof{{q|Q}} w \\oneof{{q|1}}"
    )
    settings = "data.labels=train.txt", "data.val_labels=val.txt", f"model={model}"
    outcome = run(train, *OWN, *settings, "run_dir=r")
    assert outcome.status == 0, outcome.err
    assert ACCURACY not in results("r")["metrics"]
    assert "val: 1 expressions count as misread, because the vocabulary lacks Q q w." in outcome.out
    resolved, val = labels_in("r/resolved_labels.tsv"), labels_in("r/resolved_val_labels.tsv")
    assert val.pop(own[29].name) == ["Q", "w", "1"]
    assert (len(resolved), len(val)) == (24, 5)
    for formula in own[:29]:
        pairs = zip((resolved | val)[formula.name], formula.tokens, strict=True)
        assert all(token in candidates_of(position) for token, position in pairs)


def test_a_resume_refuses_other_sets(run, own):
    assert run(train, *OWN, "data.labels=labels.txt", "run_dir=r").status == 0
    text = Path("labels.txt").read_text()
    Path("labels.txt").write_text(text.replace(r"|\vert}", "|x}", 3))
    outcome = run(train, "resume=r", "trainer.max_epochs=3")
    outcome.assert_refused("has changed", "init_from")

    Path("labels.txt").write_text(rows(drawn(30)))
    assert run(train, *OWN, "data.labels=labels.txt", "run_dir=exact").status == 0
    Path("labels.txt").write_text(rows(drawn(30)).replace("\t1", "\t\\oneof{1|7}"))
    run(train, "resume=exact").assert_refused("the label of f0_", "differs")


def test_the_page_runs(run):
    pages.write_files("ambiguous.md")
    save_images(Path("scans"), [replace(f, name=f"page{n}") for n, f in enumerate(drawn(4), 1)])
    short = "logger=none", "trainer=cpu", "trainer.max_epochs=1", "model.max_tokens=3"
    for module, arguments in list(pages.commands("ambiguous.md"))[:2]:
        outcome = run(module, *arguments, *short, "data.height=32")
        assert outcome.status == 0, outcome.err
    found = {row["candidates"] for row in table("doubts/uncertain_positions.csv")}
    assert found == {r"\oneof{\times|x}", r"\oneof{1|\vert}", r"\oneof{2|z}", r"\oneof{C|c}"}


def test_check_counts_candidates_and_positions(run, own):
    found = json.loads(run(check, *OWN, "data.labels=labels.txt", "json=true").out)
    assert found["sets"]["train"]["label_length"]["most"] == max(len(f.tokens) for f in own)
    counts = found["frequencies"]["train"]
    assert counts["|"] == counts["1"] == Path("labels.txt").read_text().count("oneof")


def test_score_counts_a_reading_within_the_candidates_as_right(run):
    Path("labels").write_text("a\t\\oneof{x|X} 1\nb\t\\oneof{x|X} 1\nc\t\\oneof{x|X} 1\n")
    Path("read").write_text("a\tx 1\nb\t2 x 1\nc\ty 1\n")
    scores = json.loads(run(score, "--labels", "labels", "--predictions", "read", "--json").out)
    assert (scores["exprate"], scores["exprate_le1"], scores["wer"]) == (1 / 3, 1, 2 / 6)


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        (["candidate_sets=look_alikes", "partial_rate=0.5"], "has one already"),
        (["candidate_sets=look_alikes", "partial_rate=2"], "less than or equal to 1"),
        (["candidate_sets=look_alikes"], "partial_rate"),
        (["candidate_sets=look_alikes", "partial_rate=1", "candidate_sets.groups=[x]"], "two or"),
        (["candidate_sets=uniform"], "is for partial labels"),
        (["partial_rate=0.5"], "has no effect"),
        (["model.target_momentum=[2,0]"], "less than or equal to 1"),
    ],
)
def test_refusals(run, own, settings, words):
    run(train, *OWN, "data.labels=labels.txt", *settings).assert_refused(words)


@pytest.mark.parametrize(("token", "words"), [("q", "vocabulary lacks: q"), ("eos", "only the")])
def test_a_candidate_that_the_model_cannot_write(run, own, token, words):
    Path("words.txt").write_text("x\n")
    Path("one.txt").write_text(f"{own[0].name}\tx\n{own[1].name}\t\\oneof{{x|{token}}}\n")
    outcome = run(train, *OWN, "data.labels=one.txt", "data.vocabulary=words.txt")
    outcome.assert_refused("one.txt, line 2", words)


def test_the_demo_falls_back_on_drawn_formulas(run):
    small = "fallback_data.train_size=30", "fallback_data.test_size=4", "trainer.max_epochs=1"
    outcome = run(train, "experiment=can_demo_ambiguous", *SHRUNK, *small, "run_dir=r")
    assert "synthetic" in outcome.out
    assert len(labels_in("r/resolved_labels.tsv")) == 30
