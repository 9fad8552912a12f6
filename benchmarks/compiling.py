"""Compile every label of typeset/ and photos/ with LaTeX: as it is, and normalised and printed."""

import argparse
import re
import subprocess
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from hmer_pll.hmer.latex.normal_form.captions import from_either
from hmer_pll.hmer.latex.rendering.printing import to_latex
from hmer_pll.hmer.latex.tree import TokenLimits

FILES = ["typeset/formulas", "typeset/val", "typeset/test"]
FILES += ["photos/train", "photos/val", "photos/test"]
_HEAD = r"\documentclass{article}\usepackage{amsmath,amssymb}\begin{document}"
_A_RUN = 400


def compiles(formulas: Sequence[str]) -> list[bool]:
    """Whether each compiles. A run stops at its first error, and the next begins after that."""
    found: list[bool] = []
    while chunk := formulas[len(found) :][:_A_RUN]:
        lines = [rf"\setbox0\vbox{{\[{formula} \]}}\typeout{{compiled}}" for formula in chunk]
        with TemporaryDirectory() as scratch:
            Path(scratch, "a.tex").write_text(
                "\n".join([_HEAD, *lines, r"\end{document}"]), "utf-8"
            )
            flags = ["-no-shell-escape", "-halt-on-error", "-interaction=nonstopmode"]
            run = subprocess.run(["latex", *flags, "a.tex"], cwd=scratch, capture_output=True)
        count = len(re.findall(rb"^compiled\r?$", run.stdout, re.MULTILINE))
        found += [at < count for at in range(min(count + 1, len(chunk)))]
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data-dir", type=Path, default=Path("data"))
    parser.add_argument("files", nargs="*", default=FILES)
    options = parser.parse_args()
    for name in options.files:
        rows = (options.data_dir / f"{name}.txt").read_text("utf-8").splitlines()
        labels = [row.rpartition("\t")[2] for row in rows]
        printed = [to_latex(from_either(label, TokenLimits()).tokens) for label in labels]
        failed = [at for at, sound in enumerate(compiles(printed)) if not sound]
        originals = compiles([labels[at] for at in failed])
        broken = [at for at, sound in zip(failed, originals, strict=True) if sound]
        print(f"{name}: {len(labels)} labels; {len(failed)} do not compile when printed,", end=" ")
        print(f"and of those {len(broken)} did as they were.")
        for at in broken:
            print(f"  {labels[at]}\n  {printed[at]}\n")


if __name__ == "__main__":
    main()
