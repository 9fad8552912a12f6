"""From a module to an ONNX graph that takes inputs of any size."""

import logging
import warnings

import torch
from torch.export import Dim, ShapesCollection

from hmer_pll.core.errors import RunError
from hmer_pll.core.export import Graph


@torch.no_grad()
def trace(graph: Graph) -> bytes:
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
