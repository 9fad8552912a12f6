import json
import shutil
from pathlib import Path

import pytest
import torch

import hmer_pll
from hmer_pll import convert, evaluate, score, train
from hmer_pll.core.checkpoint import load_checkpoint, save_checkpoint
from hmer_pll.core.io.images import ImageFile
from hmer_pll.hmer.data.batch import network_input
from hmer_pll.hmer.data.formats.layouts.can import write_layout
from hmer_pll.hmer.models.decoder import CoverageDecoder
from hmer_pll.hmer.module import FormulaModule
from hmer_pll.hmer.preprocessing.geometry import resized
from tests import layouts
from tests.helpers import STORED, TINY, drawn, official_weights, results, write_official_vocabulary


@pytest.fixture
def best(finished):
    return f"checkpoint={finished / 'checkpoints' / 'best.ckpt'}"


def figures_on_test(folder):
    return {k: v for k, v in results(folder)["metrics"].items() if k.startswith("test")}


@pytest.mark.parametrize("batch_size", [1, 8])
def test_it_gives_the_runs_figures_in_any_batches(run, finished, best, batch_size):
    outcome = run(evaluate, best, f"data.batch_size={batch_size}", "run_dir=e")
    assert outcome.status == 0, outcome.err
    assert "exprate" in outcome.out
    assert results("e")["metrics"] == pytest.approx(figures_on_test(finished), rel=1e-12)
    tsv = "predictions/test_2014.tsv"
    assert Path("e", tsv).read_bytes() == (finished / tsv).read_bytes()


def test_score_agrees_with_the_run(run, finished, data_dir):
    labels, predictions = (
        data_dir / "crohme/14_test_labels.txt",
        finished / "predictions/test_2014.tsv",
    )
    scores = json.loads(run(score, "--labels", labels, "--predictions", predictions, "--json").out)
    assert scores.pop("missing") == 0
    scores = {name: value for name, value in scores.items() if not isinstance(value, list)}
    assert {f"test_2014/{k}": v for k, v in scores.items()}.items() < figures_on_test(
        finished
    ).items()


def test_other_test_sets_with_no_training_set_beside_them(run, best):
    write_layout(Path("other/crohme"), {"train": drawn(1), "test_2016": drawn(5, 4)})
    for path in Path("other/crohme").glob("train_*"):
        path.unlink()
    assert run(evaluate, best, "data_dir=other", "run_dir=e").status == 0
    assert results("e")["metrics"]["test_2016/count"] == 5


def test_a_checkpoint_from_another_machine_uses_the_data_here(run, finished, data_dir):
    checkpoint = load_checkpoint(finished / "checkpoints" / "best.ckpt")
    checkpoint["data"]["args"]["data_dir"] = str(Path("elsewhere").absolute())
    save_checkpoint(checkpoint, Path("theirs.ckpt"))
    assert run(evaluate, "checkpoint=theirs.ckpt").status == 0
    assert not Path("elsewhere").exists()


def write_photos(count):
    formulas = drawn(count, 7)
    layouts.save_images(Path("photos"), formulas, change=layouts.as_photo)
    Path("labels.txt").write_text(layouts.rows(formulas))
    return "data.test_images=photos", "data.test_labels=labels.txt", "run_dir=e"


def test_new_images_reach_the_network_as_those_of_predict_do(run, finished, best, monkeypatch):
    seen, read = {}, FormulaModule.read

    def spy(self, batch):
        seen.update(zip(batch.names, batch.unpadded(), strict=True))
        return read(self, batch)

    monkeypatch.setattr(FormulaModule, "read", spy)
    assert run(evaluate, best, *write_photos(3)).status == 0
    predictor = hmer_pll.load(finished)
    assert len(seen) == 3
    for name, image in seen.items():
        prepared = predictor.model_input(ImageFile(f"photos/{name}.png"), name)
        assert torch.equal(image, network_input(resized(prepared, predictor.reader.scale), ink=1))


def test_all_new_images_are_scored_whatever_the_run_left_out(run, data_dir):
    short = "data.scored_tokens=9", "trainer.max_epochs=1", "run_dir=r"
    assert run(train, *TINY, *short).status == 0
    assert max(len(formula.tokens) for formula in drawn(8, 7)) > 10
    for folder in (Path("r"), STORED / "can"):  # the second is of a dataset that takes no files
        outcome = run(evaluate, f"checkpoint={folder / 'checkpoints/best.ckpt'}", *write_photos(8))
        assert outcome.status == 0, outcome.err
        assert results("e")["metrics"]["test/count"] == 8
        shutil.rmtree("e")


def test_a_demos_classifier_scores_all_new_images(run, class_folders):
    best = f"checkpoint={STORED / 'papi/checkpoints/best.ckpt'}"  # it has data.test_size=10
    assert (
        run(evaluate, best, f"data.test_images={class_folders / 'test'}", "run_dir=e").status == 0
    )
    assert results("e")["metrics"]["test/count"] == 33


class OwnDecoder(CoverageDecoder):
    pass


def test_a_users_own_class_opens_only_with_trust(run, data_dir):
    own = f"network.decoder._target_={__name__}.OwnDecoder"
    assert run(train, *TINY, own, "run_dir=r").status == 0
    for module, argument in ((evaluate, "checkpoint=r/checkpoints/best.ckpt"), (train, "resume=r")):
        run(module, argument).assert_refused("OwnDecoder", "trust=tests")
        assert run(module, argument, "trust=tests").status == 0


def test_refusals(run, finished, best):
    run(evaluate).assert_refused("checkpoint=")
    run(evaluate, "checkpoint=none.ckpt").assert_refused("Cannot read none.ckpt")
    run(evaluate, best, "data.bach_size=2").assert_refused("Did you mean batch_size?")
    run(evaluate, best, f"run_dir={finished}").assert_refused("never overwrites")
    run(evaluate, best, "trainer.limit_test_batches=0").assert_refused("limit_test_batches")


def test_official_weights_are_converted_and_evaluated(run, data_dir):
    torch.save({"model": official_weights(), "optimizer": {}}, "can.pth")
    run(evaluate, "checkpoint=can.pth").assert_refused("hmer_pll.convert")
    wrong, right = data_dir / "crohme/words_dict.txt", write_official_vocabulary(Path("words.txt"))
    files = "--official", "can.pth", "--out", "can.ckpt", "--vocabulary"
    run(convert, *files, wrong).assert_refused("111 tokens")
    assert run(convert, *files, right).status == 0
    run(convert, *files, right).assert_refused("exists already")
    shutil.move("can.ckpt", "can.pth")
    run(convert, *files, right).assert_refused("not a checkpoint of the official CAN")

    write_layout(Path("one/crohme"), {"train": drawn(1), "test_2014": drawn(1)})
    assert run(evaluate, "checkpoint=can.pth", "data_dir=one", "run_dir=e").status == 0
    assert results("e")["metrics"]["test_2014/count"] == 1


def test_only_an_inexact_score_is_in_the_trainers_precision(run, finished, best):
    errors = {}
    for exact in ("true", "false"):
        settings = f"exact={exact}", "trainer.precision=bf16-mixed", f"run_dir=exact_{exact}"
        assert run(evaluate, best, *settings).status == 0
        errors[exact] = results(f"exact_{exact}")["metrics"]["test_2014/count_mae"]
    expected = pytest.approx(figures_on_test(finished)["test_2014/count_mae"], rel=1e-12)
    assert errors["true"] == expected != errors["false"]
    assert "Scored in bf16-mixed." in results("exact_false")["notes"]
    run(evaluate, best, "exact=maybe").assert_refused("exact")
