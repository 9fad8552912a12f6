"""One file of an export, ready to run."""

import os
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from hmer_pll.core.errors import InputError

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # it is read when the library loads

import onnxruntime


class OnnxGraph:
    def __init__(self, folder: Path, name: str) -> None:
        options = onnxruntime.SessionOptions()
        threads = os.environ.get("OMP_NUM_THREADS", "")  # as PyTorch heeds it
        options.intra_op_num_threads = int(threads) if threads.isdecimal() else 0
        # Graphs take turns, so the threads of one must not spin while the next one works.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        options.add_session_config_entry("session.set_denormal_as_zero", "1")
        options.enable_mem_pattern = False  # it would keep a plan for each size of image
        options.log_severity_level = 3
        path = folder / f"{name}.onnx"
        try:
            self._session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
        except Exception as error:  # its own errors share no narrower class
            raise InputError(f"{path} is missing or damaged. Copy or export it again.") from error
        self.inputs = {given.name: given.shape for given in self._session.get_inputs()}
        self._outputs = [output.name for output in self._session.get_outputs()]

    def __call__(self, **given: NDArray[Any] | None) -> dict[str, NDArray[Any]]:
        """Run the graph on those of the named arrays that it needs."""
        values = self._session.run(None, {name: given[name] for name in self.inputs})
        return dict(zip(self._outputs, values, strict=True))
