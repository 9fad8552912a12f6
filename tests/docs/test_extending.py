from pathlib import Path

from hmer_pll import evaluate
from tests import pages
from tests.helpers import history, results, weights

NAMES = "reader", "focused", "classifier", "shades"


def test_the_page_trains_resumes_and_evaluates_each_part(run, data_dir, cifar_dir, monkeypatch):
    pages.write_files("extending.md")
    monkeypatch.syspath_prepend(Path.cwd())
    for module, arguments in pages.commands("extending.md"):
        quiet = ["logger=none"] if arguments[0].startswith("experiment=") else []
        outcome = run(module, *quiet, *arguments)
        assert outcome.status == 0, outcome.err
    assert [results(name)["epochs"] for name in NAMES] == [2, 1, 2, 8]
    assert results("shades")["metrics"]["test/accuracy"] > 0.6
    assert "network.decoder.cells.weight" in weights("reader")
    (losses,) = history("focused")
    usual = losses["train/token_loss"] + 5 * losses["train/counting_loss"]
    assert losses["train/loss"] > usual + 0.05 * losses["train/entropy_loss"] > usual
    assert results("classifier")["model"] == "slow_proden"
    scored = [results(folder) for folder in sorted(Path("outputs/evaluate").iterdir())]
    for name, again in zip(NAMES, scored, strict=True):
        assert again["metrics"].items() < results(name)["metrics"].items()
        untrusted = run(evaluate, f"checkpoint={name}/checkpoints/best.ckpt")
        untrusted.assert_refused("my_parts.", "trust=my_parts")
