"""Translates a function into the fields of a graph file."""

import contextlib
import dataclasses
import hashlib
import json
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np
from numpy.typing import NDArray

from .._core import Error
from .._trees import Path, as_array, flatten, key_of
from .document import encode_nodes, encode_shape, encode_values
from .function import Arrays, Function
from .interpreter import Interpreter, as_node, first_refusal
from .nodes import EXACT, BatchError, Node, Shape, Size, UnsupportedError, make
from .patterns import find_layers
from .rules import is_whole

VERSION = 1
# Of an output's largest magnitude. The second is for a function that rounds to 16 bits as it goes.
TOLERANCE = 1e-3
NARROW_TOLERANCE = 5e-2
MANY_CAPTURED = 4096


@dataclasses.dataclass(frozen=True)
class Graph:
    fields: dict[str, Any]
    batched: list[str]  # the inputs that have a free batch axis
    digest: dict[str, Any]  # of the weights that it uses
    tolerance: float
    notes: list[str]

    def text(self, inputs: Arrays, outputs: Arrays) -> str:
        """The file, with JAX's outputs for these inputs as its proof, and a line for each item."""

        def encode(arrays: Arrays) -> dict[str, Any]:
            return {
                name: {"shape": x.shape, "values": encode_values(x)} for name, x in arrays.items()
            }

        proof = {"weights": self.digest, "tolerance": self.tolerance}
        proof |= {"inputs": encode(inputs), "outputs": encode(outputs)}
        compact = json.JSONEncoder(separators=(",", ":"), allow_nan=False).encode
        sections = [
            f'"{key}": [\n' + ",\n".join(map(compact, value)) + "\n]"
            if isinstance(value, list)
            else f'"{key}": {compact(value)}'
            for key, value in {**self.fields, "proof": proof}.items()
        ]
        return "{\n" + ",\n".join(sections) + "\n}\n"


def _describe_input(
    name: str, example: NDArray[Any], shape: list[Any], is_state: bool
) -> dict[str, Any]:
    kind = "bool" if example.dtype == np.bool_ else "int" if is_whole(example.dtype) else "float32"
    if example.dtype == np.uint8 and not is_state:
        kind = "uint8"
    role = "state" if is_state else "noise" if (name, kind) == ("noise", "float32") else "data"
    return {"name": name, "shape": shape, "type": kind, "role": role}


def _find_states(
    shapes: dict[str, Shape], outputs: dict[str, Node], batched: list[str]
) -> list[str]:
    states = [name for name in shapes if f"next_{name}" in outputs]
    for name in states:
        if batched and name not in batched:
            raise BatchError(f"the state '{name}' does not have the batch as its first axis")
        if (shape := outputs[f"next_{name}"].shape) != shapes[name]:
            raise UnsupportedError(
                f"the output 'next_{name}' has shape {shape}, but it is carried to the input "
                f"'{name}' of shape {shapes[name]}; give them one shape, or rename it"
            )
    return states


def _weight_nodes(params: Any, paths: Sequence[Path]) -> list[Node]:
    """In the order in which JAX flattens the tree."""
    numbers = {path: index for index, path in enumerate(paths)}
    return [
        make("weight", (), np.shape(leaf), numbers[tuple(map(key_of, path))])
        for path, leaf in jax.tree.leaves_with_path(params)
    ]


def _digest(arrays: list[tuple[Path, NDArray[Any]]], used: list[int]) -> dict[str, Any]:
    digest = hashlib.sha256()
    for path, array in (arrays[index] for index in used):
        values = np.ravel(array).astype(np.float32)
        if not np.isfinite(values).all() or (
            is_whole(array.dtype) and np.abs(values).max() > EXACT
        ):
            raise Error(
                f"the weight {'/'.join(map(str, path))} is not finite, or is a whole number above "
                "2²⁴; if that is meant, make it a constant within the function"
            )
        digest.update(values.data)
    return {"used": used, "sha256": digest.hexdigest()}


def _list_notes(jaxpr: Any, interpreter: Interpreter) -> list[str]:
    notes = []
    if (captured := sum(np.size(x) for x in jaxpr.consts)) >= MANY_CAPTURED:
        notes.append(
            f"the function holds {captured:,} values that are not in `params`; they become part of "
            "the graph, and later checkpoints cannot change them"
        )
    if types := " and ".join(sorted(interpreter.other_floats)):
        notes.append(f"the function computes in {types}, and motoric does so in float32")
    return notes


def _make_jaxpr(function: Function, shapes: dict[str, Shape], batched: list[str]) -> Any:
    try:
        return function.jaxpr(shapes)
    except Exception as error:
        if not batched or isinstance(error, Error):
            raise
        with contextlib.suppress(Exception):
            if function.keeps_rows_apart(batched):
                return function.jaxpr_by_rows(shapes, batched)
        raise BatchError(str(error).partition("\n")[0]) from error


def translate(function: Function, batched: list[str]) -> Graph:
    batch: Size = jax.export.symbolic_shape("batch")[0]
    shapes = {
        name: (batch, *x.shape[1:]) if name in batched else x.shape
        for name, x in function.examples.items()
    }
    jaxpr = _make_jaxpr(function, shapes, batched)
    arrays = {
        path: x for path, leaf in flatten(function.params) if (x := as_array(leaf)) is not None
    }
    inputs = [make("input", (), shape, name) for name, shape in shapes.items()]
    interpreter = Interpreter()
    values = interpreter.evaluate(jaxpr, [*_weight_nodes(function.params, [*arrays]), *inputs])
    if refusal := first_refusal(values):
        raise UnsupportedError(refusal.message)
    outputs = dict(zip(function.output_names, map(as_node, values), strict=True))
    states = _find_states(shapes, outputs, batched)
    if any("*" in str(n) for x in outputs.values() for n in encode_shape(x.shape, batch)):
        raise BatchError("an output joins the batch with another axis")
    nodes, numbers = encode_nodes(find_layers([*outputs.values()]), batch)

    used = sorted({node["index"] for node in nodes if node["op"] == "weight"})
    for name in states:
        result = jaxpr.out_avals[function.output_names.index(f"next_{name}")]
        if is_whole(function.examples[name].dtype) and not is_whole(np.dtype(result.dtype)):
            raise Error(
                f"the state '{name}' is whole numbers, but 'next_{name}' is not; "
                "give an example of floats"
            )
    ports = [
        _describe_input(name, x, encode_shape(shapes[name], batch), name in states)
        for name, x in function.examples.items()
    ]
    fields = {
        "format": "motoric graph",
        "version": VERSION,
        "inputs": sorted(ports, key=lambda port: port["role"] != "data"),
        "outputs": [{"name": name, "node": n} for name, n in zip(outputs, numbers, strict=True)],
        "weights": [
            {"path": [*map(str, path)], "shape": x.shape, "whole": is_whole(x.dtype)}
            for path, x in arrays.items()
        ],
        "nodes": nodes,
    }
    tolerance = NARROW_TOLERANCE if interpreter.other_floats - {"float64"} else TOLERANCE
    return Graph(
        fields,
        batched,
        _digest([*arrays.items()], used),
        tolerance,
        _list_notes(jaxpr, interpreter),
    )
