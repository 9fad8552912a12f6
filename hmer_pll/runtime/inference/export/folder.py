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
from hmer_pll.core.io.files import is_free, write_folder
from hmer_pll.core.method import Method
from hmer_pll.core.parts import Trust
from hmer_pll.hmer.module import FormulaModule
from hmer_pll.hmer.pointer_module import PointerModule
from hmer_pll.pll.module import PartialLabelMethod
from hmer_pll.runtime.inference.export.graphs import (
    Graphs,
    classifier_graphs,
    formula_graphs,
    pointer_graphs,
)
from hmer_pll.weights import BUNDLED

FORMAT_VERSION = 1
_PACKAGE = "formula_reader"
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
    files["README.md"] = own.with_suffix(".md").read_bytes()
    files |= _with_package(own) if isinstance(method, PointerModule) else {script: _standalone(own)}
    notices = notices_of(stored)
    if checkpoint == BUNDLED:  # its notice is a file, which gives its terms in full
        notices = [BUNDLED.with_name("NOTICE.md").read_text("utf-8")]
    if notices:
        files["NOTICE.md"] = "\n".join(f"{notice.strip()}\n" for notice in notices).encode()
    model = {"format_version": FORMAT_VERSION, **facts}
    files["model.json"] = json.dumps(model, indent=2, ensure_ascii=False).encode()
    write_folder(out, files)


def _standalone(script: Path) -> bytes:
    """With a copy of each module of ours that it needs, where that is first imported."""
    copied: set[str] = set()

    def source(found: re.Match[str]) -> str:
        if found[1] in copied:
            return ""
        copied.add(found[1])
        return _OWN_IMPORT.sub(source, inspect.getsource(import_module(found[1]))) + "\n\n"

    return _OWN_IMPORT.sub(source, script.read_text("utf-8")).encode()


def _with_package(script: Path) -> dict[str, bytes]:
    """As `read.py`, beside a package with the modules of ours that it needs, and they in turn."""
    files, waiting = {f"{_PACKAGE}/__init__.py": b""}, {"read.py": script.read_text("utf-8")}
    while waiting:
        name, text = waiting.popitem()
        for module in set(_OWN_IMPORT.findall(text)):
            copy = "_".join(module.split(".")[-2:])
            text = text.replace(f"from {module} import", f"from {_PACKAGE}.{copy} import")
            if (path := f"{_PACKAGE}/{copy}.py") not in files:
                waiting[path] = inspect.getsource(import_module(module))
        files[name] = text.encode()
    return files


def _convert(
    method: Method, calibration: dict[str, Any] | None
) -> tuple[str, Graphs, dict[str, Any]]:
    facts: dict[str, Any]
    if isinstance(method, PointerModule):
        facts = {"max_tokens": method.max_tokens, "arguments": method.syntax.arguments}
        return "read_pointer.py", pointer_graphs(method.network), facts | dict(method.spec)
    if isinstance(method, FormulaModule):
        look = method.predictor(calibration).look
        facts = {"height": None, "max_tokens": method.max_tokens, "look": look, **method.spec}
        return "read.py", formula_graphs(method.network), facts
    if isinstance(method, PartialLabelMethod):
        graphs = classifier_graphs(method, method.predictor(calibration).temperature)
        facts = {"size": method.spec["size"], "classes": method.spec["classes"]}
        return "classify.py", graphs, facts
    raise InputError(f"{type(method).__name__} neither reads formulas nor classifies images.")
