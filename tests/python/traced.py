"""Traces a function, and judges the result, and its export, against JAX."""

import json
import pathlib
import tempfile

import jax
import numpy as np
import onnx
import onnxruntime
from judge import jit

import motoric


def assert_close(found, expected, tolerance=2e-5):
    assert found.keys() == expected.keys()
    for name, array in expected.items():
        want = np.asarray(array, np.float32)
        atol = tolerance * max(1, np.abs(want).max())
        np.testing.assert_allclose(found[name], want, 0, atol, strict=True, err_msg=name)


def run_onnx(path, inputs):
    onnx.checker.check_model(str(path), full_check=True)
    options = onnxruntime.SessionOptions()
    options.log_severity_level, options.intra_op_num_threads = 3, 1
    session = onnxruntime.InferenceSession(path, options)
    arrays = {k: np.asarray(x, x.dtype if x.dtype == np.uint8 else np.float32) for k, x in inputs.items()}
    names = [output.name for output in session.get_outputs()]
    return dict(zip(names, session.run(names, arrays), strict=True))


def operations(folder):
    """The nodes of a traced policy, but for those that take no time."""
    nodes = json.loads((folder / "motoric_graph.json").read_text())["nodes"]
    free = ("input", "weight", "constant", "reshape", "broadcast", "transpose", "slice")
    return [node["op"] for node in nodes if node["op"] not in free]


def check_traced(command, function, params, examples, *others, tolerance=2e-5):
    """Traces on `examples`, and compares there and on the others. Returns the operations."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = pathlib.Path(scratch, "traced")
        motoric.trace(function, params, **examples).save(folder)
        command("export", folder, f"{scratch}/traced.onnx")
        policy = motoric.open(folder)
        for inputs in (examples, *others):
            expected = jax.device_get(jit(function)(params, **inputs))
            assert_close(policy.run(**inputs), expected, tolerance)
            assert_close(run_onnx(f"{scratch}/traced.onnx", inputs), expected, tolerance)
        return operations(folder)
