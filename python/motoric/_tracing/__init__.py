"""Turns a JAX function into a graph file, and checks that against JAX. Only this needs JAX."""

import pathlib
import tempfile
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import jax
import numpy as np

from .. import _core, _policy, _trees
from .._core import Error
from .._notes import log
from .function import Arrays, Function, stirred, take_rows
from .graph import Graph, translate
from .nodes import BatchError, UnsupportedError

MOST_PROOF_ROWS = 4
LEAST_SCALE = 0.01  # as the engine has it for a proof


def _batch_candidates(examples: Arrays) -> Iterator[list[str]]:
    """Inputs whose first axes may be the batch, and at last none. A vector may match by chance."""
    arrays = sorted((x for x in examples.values() if x.ndim > 0), key=lambda x: x.ndim == 1)
    for rows in dict.fromkeys(
        x.shape[:1] for x in arrays if min(x.ndim, 2) == min(arrays[0].ndim, 2)
    ):
        alike = [name for name, x in examples.items() if x.shape[:1] == rows]
        matrices = [name for name in alike if examples[name].ndim > 1]
        yield from map(list, dict.fromkeys(tuple(x) for x in (alike, matrices, matrices[:1]) if x))
    yield []


def _find_mismatch(found: Arrays, expected: Arrays, tolerance: float) -> str | None:
    for name, wanted in expected.items():
        if found[name].shape != wanted.shape:
            return f"the shape of '{name}' differs"
        error = np.abs(found[name] - wanted).max()
        if not error <= tolerance * max(np.abs(wanted).max(), LEAST_SCALE):
            return f"'{name}' differs by {error:.3g}"
    return None


def _check_other_inputs(function: Function, graph: Graph, policy: _policy.Policy) -> None:
    plain = take_rows(function.examples, graph.batched, [0, 1, 2])
    for inputs in (stirred(plain, -0.5), stirred(plain, 0), plain):
        try:
            expected = function(inputs)
        except Exception as error:  # It has run on the example, so only the batch can be at fault.
            raise BatchError(str(error).partition("\n")[0]) from error
        if all(np.isfinite(x).all() for x in expected.values()):
            break
    if mismatch := _find_mismatch(policy.run(**inputs), expected, graph.tolerance):
        raise UnsupportedError(
            f"near the example inputs, {mismatch} between JAX and motoric; the function may "
            "magnify rounding there, so try a real observation as the example"
        )
    if not graph.batched:
        return
    ports = policy.entries["act"].outputs
    for name, alone in policy.run(**take_rows(inputs, graph.batched, [1])).items():
        axes = [axis for axis, size in enumerate(ports[name].shape) if size == "batch"]
        together = expected[name].take([1], axes[0]) if axes else expected[name]
        if _find_mismatch({name: alone}, {name: together}, 10 * graph.tolerance):
            raise BatchError("one row of the batch affects another")


def _prove(function: Function, graph: Graph, weights: Any) -> str:
    """The text of the graph file, once the engine has run it."""
    count = len(function.examples[graph.batched[0]]) if graph.batched else 0
    inputs = take_rows(function.examples, graph.batched, [*range(min(count, MOST_PROOF_ROWS))])
    outputs = function(inputs)
    for name, array in {**inputs, **outputs}.items():
        if not np.isfinite(array.astype(np.float32)).all():
            raise Error(
                f"'{name}' holds NaN or infinity for the example inputs, and a policy may not"
            )
    text = graph.text(inputs, outputs)
    with tempfile.TemporaryDirectory() as folder:
        path = pathlib.Path(folder, "traced")
        _trees.write(path, weights, {_core.graph_file_name: text}, overwrite=False)
        _check_other_inputs(function, graph, _policy.open(path))
    return text


def trace_and_check(
    user_function: Callable[..., Any], params: Any, examples: Mapping[str, Any]
) -> tuple[Any, str]:
    """The tree to save, and the text of its graph file."""
    if not jax.tree.leaves(params):
        weights = {"params": None}
    elif jax.tree_util.all_leaves([params]):
        raise Error("`params` is one array; put it in a dict, as Orbax needs")
    else:
        weights = params = jax.tree.map(
            lambda x: x.copy() if isinstance(x, np.ndarray) else x, params
        )
    function = Function(user_function, params, examples)
    why_fixed = []
    for batched in _batch_candidates(function.examples):
        try:
            graph = translate(function, batched)
            text = _prove(function, graph, weights)
            break
        except UnsupportedError as error:
            if not batched:
                raise Error(str(error)) from None
            why_fixed.append(str(error))
    if not batched and any(x.ndim > 1 for x in function.examples.values()):
        log.warning(
            "the inputs keep the examples' sizes, with no free batch axis: %s", why_fixed[0]
        )
    for note in graph.notes:
        log.warning("%s", note)
    return weights, text
