"""An export's folder: the graphs, `model.json`, a script with the code that it runs, a README."""

import json
from pathlib import Path

from hmer_pll.core.checkpoint import load_checkpoint, notices_of
from hmer_pll.core.errors import InputError
from hmer_pll.core.export import Traceable
from hmer_pll.core.io.files import is_free, write_folder
from hmer_pll.core.parts import Trust
from hmer_pll.runtime.inference.export.bundling import bundle
from hmer_pll.runtime.inference.export.tracing import trace
from hmer_pll.runtime.inference.loading import restore_predictor
from hmer_pll.runtime.inference.onnx.folder import FORMAT_VERSION, MODEL
from hmer_pll.weights import BUNDLED

_HERE = Path(__file__).parent
# By the model's kind: the name of its script, and that of its README here.
_SCRIPTS = {"pointer": "read", "can": "read", "classifier": "classify"}


def export(checkpoint: Path, out: Path, trust: Trust = None) -> None:
    if not is_free(out):
        raise InputError(f"{out} exists and is not an empty folder. Give --out a new name.")
    stored = load_checkpoint(checkpoint)
    kind, engine, settings = restore_predictor(stored, checkpoint, trust).portable()
    if not isinstance(engine, Traceable):
        raise InputError(f"The model of {checkpoint} has no graphs to export.")

    files = {f"{name}.onnx": trace(graph) for name, graph in engine.graphs().items()}
    files |= bundle(_HERE / "script.py", f"{_SCRIPTS[kind]}.py")
    files["README.md"] = (_HERE / f"{_SCRIPTS[kind]}.md").read_bytes()
    notices = notices_of(stored)
    if checkpoint == BUNDLED:  # its notice is a file, which gives its terms in full
        notices = [BUNDLED.with_name("NOTICE.md").read_text("utf-8")]
    if notices:
        files["NOTICE.md"] = "\n".join(f"{notice.strip()}\n" for notice in notices).encode()
    model = {
        "format_version": FORMAT_VERSION,
        "kind": kind,
        **settings,
        "notices": notices_of(stored),
    }
    files[MODEL] = json.dumps(model, indent=2, ensure_ascii=False).encode()
    write_folder(out, files)
