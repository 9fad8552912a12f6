"""An export's folder: the graphs, `model.json`, a script that runs them, and its README."""

import inspect
import json
import re
from importlib import import_module
from pathlib import Path
from typing import Any

import torch

from hmer_pll.core.checkpoint import load_checkpoint, notices_of, restore_method
from hmer_pll.core.errors import InputError, RunError
from hmer_pll.core.files import is_free, write_folder
from hmer_pll.core.method import Method
from hmer_pll.core.parts import Trust
from hmer_pll.hmer.module import FormulaModule
from hmer_pll.pll.module import PartialLabelMethod
from hmer_pll.runtime.export.graphs import Graphs, classifier_graphs, formula_graphs
from hmer_pll.weights import BUNDLED

FORMAT_VERSION = 1
_OWN_IMPORT = re.compile(r"^from (hmer_pll\S+) import .*\n", re.MULTILINE)


def export(checkpoint: Path, out: Path, trust: Trust = None) -> None:
    if not is_free(out):
        raise InputError(f"{out} exists and is not an empty folder. Give --out a new name.")
    stored = load_checkpoint(checkpoint)
    method = restore_method(stored, checkpoint, trust)
    try:
        script, graphs, facts = _convert(method, stored.get("calibration"))
    except torch.onnx.OnnxExporterError as error:
        cause = str(error.__cause__ or error).strip().partition("\n")[0]
        raise RunError(f"PyTorch cannot write this network as ONNX: {cause}") from error

    own = Path(__file__).with_name(script)
    files = {f"{name}.onnx": graph for name, graph in graphs.items()}
    files |= {script: _standalone(own), "README.md": own.with_suffix(".md").read_bytes()}
    notices = notices_of(stored)
    if checkpoint == BUNDLED:  # its notice is a file, which gives its terms in full
        notices = [BUNDLED.with_name("NOTICE.md").read_text("utf-8")]
    if notices:
        files["NOTICE.md"] = "\n".join(f"{notice.strip()}\n" for notice in notices).encode()
    model = {"format_version": FORMAT_VERSION, **facts}
    files["model.json"] = json.dumps(model, indent=2, ensure_ascii=False).encode()
    write_folder(out, files)


def _standalone(script: Path) -> bytes:
    """With a copy of each module of ours that it imports, in the import's place."""
    text = _OWN_IMPORT.sub(
        lambda found: f"{inspect.getsource(import_module(found[1]))}\n\n", script.read_text("utf-8")
    )
    return text.encode()


def _convert(
    method: Method, calibration: dict[str, Any] | None
) -> tuple[str, Graphs, dict[str, Any]]:
    if isinstance(method, FormulaModule):
        look = method.predictor(calibration).look
        facts = {"height": None, "max_tokens": method.max_tokens, "look": look, **method.spec}
        return "read.py", formula_graphs(method.network), facts
    if isinstance(method, PartialLabelMethod):
        graphs = classifier_graphs(method, method.predictor(calibration).temperature)
        facts = {"size": method.spec["size"], "classes": method.spec["classes"]}
        return "classify.py", graphs, facts
    raise InputError(f"{type(method).__name__} neither reads formulas nor classifies images.")
