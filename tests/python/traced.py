"""Traces a function, and judges the result, and its export, against JAX."""

import json
import pathlib
import tempfile

import jax
import numpy as np
from judge import jit

import motoric
from reference.exported import run_onnx


def assert_close(found, expected, tolerance=2e-5):
    assert found.keys() == expected.keys()
    for name, array in expected.items():
        want = np.asarray(array, np.float32)
        atol = tolerance * max(1, np.abs(want).max())
        np.testing.assert_allclose(found[name], want, 0, atol, strict=True, err_msg=name)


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
