"""Runs an export in ONNX Runtime, once ONNX's checker has accepted it."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np
import onnx
import onnxruntime


def run_onnx(path: str | os.PathLike[str], given: Mapping[str, Any]) -> dict[str, Any]:
    """Inputs that the model lacks are left out, and a state that is not given is zero."""
    onnx.checker.check_model(os.fspath(path), full_check=True)
    options = onnxruntime.SessionOptions()
    options.log_severity_level, options.intra_op_num_threads = 3, 1
    session = onnxruntime.InferenceSession(path, options)
    names = [port.name for port in session.get_outputs()]
    inputs, sizes = {}, dict[int | str, int]()
    for port in session.get_inputs() + session.get_overridable_initializers():
        if port.name in given:
            is_image = port.type == "tensor(uint8)"
            inputs[port.name] = np.asarray(given[port.name], np.uint8 if is_image else np.float32)
            sizes.update(zip(port.shape, inputs[port.name].shape, strict=True))
        elif f"next_{port.name}" in names:
            inputs[port.name] = np.zeros([sizes.get(size, size) for size in port.shape], np.float32)
    return dict(zip(names, session.run(names, inputs), strict=True))
