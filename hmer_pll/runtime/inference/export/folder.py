"""An export's folder: the graphs, `model.json`, a script with the code that it runs, a README."""

import json
import logging
import warnings
from pathlib import Path

import torch
from torch.export import Dim, ShapesCollection

from hmer_pll.core.checkpoint import load_checkpoint, notices_of
from hmer_pll.core.errors import InputError, RunError
from hmer_pll.core.io.files import require_new, write_folder
from hmer_pll.core.parts import Trust
from hmer_pll.core.predictor import Graph, Traceable
from hmer_pll.runtime.inference.export.bundling import bundle
from hmer_pll.runtime.inference.loading import restore_predictor
from hmer_pll.runtime.inference.onnx.folder import FORMAT_VERSION, MODEL
from hmer_pll.weights import BUNDLED

_HERE = Path(__file__).parent
# By the model's kind: the name of its script, and that of its README here.
_SCRIPTS = {"pointer": "read", "can": "read", "classifier": "classify"}


def export(checkpoint: Path, out: Path, trust: Trust = None) -> None:
    require_new(out, folder=True)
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
    model = {"format_version": FORMAT_VERSION, "kind": kind, **settings}
    model["notices"] = notices_of(stored)
    files[MODEL] = json.dumps(model, indent=2, ensure_ascii=False).encode()
    write_folder(out, files)


@torch.no_grad()
def trace(graph: Graph) -> bytes:
    """Turn a module into an ONNX graph that takes inputs of any size."""
    for library in ("torch.onnx", "onnxscript", "onnx_ir"):
        logging.getLogger(library).setLevel(logging.ERROR)
    shapes = ShapesCollection()
    for example, axes in graph.inputs.values():
        shapes[example] = {
            axis: Dim.AUTO if axis in graph.may_fix else Dim.DYNAMIC for axis in axes
        }
    examples = tuple(example for example, _ in graph.inputs.values())
    try:
        with warnings.catch_warnings(action="ignore"):  # PyTorch's notes on its own internals
            program = torch.onnx.export(
                graph.module.eval(),
                examples,
                dynamic_shapes=shapes.dynamic_shapes(graph.module, examples),
                input_names=list(graph.inputs),
                output_names=graph.outputs,
                verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:
        cause = str(error.__cause__ or error).strip().partition("\n")[0]
        raise RunError(f"PyTorch cannot write this network as ONNX: {cause}") from error
    assert program is not None
    for node in program.model.graph.all_nodes():
        node.metadata_props.clear()  # stack traces, with this machine's paths
    return program.model_proto.SerializeToString()
